"""Finds one recording filed under two people, even if it was re-encoded, padded or made louder."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.signal import correlate

from edge_agent.audio import Samples
from edge_agent.audio.files import read_audio
from edge_agent.manifest import ManifestRow

_ALIKE_SIGNATURES = 0.85
_SAME_WAVEFORM = 0.8
_ROWS_AT_ONCE = 512
MOST_LISTED = 50

Pair = tuple[ManifestRow, ManifestRow]


def copied_recordings(rows: Sequence[ManifestRow], signatures: NDArray[np.float32]) -> list[Pair]:
    """Up to `MOST_LISTED` pairs. Spectra pick the suspects, and their waveforms decide."""
    _, person = np.unique([row.child for row in rows], return_inverse=True)
    suspects: dict[tuple[int, int], float] = {}
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        likeness = signatures[block] @ signatures.T
        likeness[person[block, None] == person] = 0
        for row, other in enumerate(likeness.argmax(axis=1).tolist()):
            if likeness[row, other] >= _ALIKE_SIGNATURES:
                suspects[min(start + row, other), max(start + row, other)] = likeness[row, other]
    samples = lru_cache(maxsize=64)(lambda file: read_audio(file).samples)
    found: list[Pair] = []
    for first, second in sorted(suspects, key=suspects.__getitem__, reverse=True):
        if (
            waveform_likeness(samples(rows[first].file), samples(rows[second].file))
            >= _SAME_WAVEFORM
        ):
            found.append((rows[first], rows[second]))
            if len(found) == MOST_LISTED:
                break
    return found


def copied_rows(rows: Sequence[ManifestRow], table: NDArray[np.floating]) -> list[Pair]:
    """The same, for ready-made features. Rows that are mostly zero stand for silence."""
    first_with: dict[bytes, ManifestRow] = {}
    found = []
    for row, values in zip(rows, table, strict=True):
        if len(set(values.tolist())) > max(4, len(values) / 2):
            first = first_with.setdefault(values.tobytes(), row)
            if first.child != row.child:
                found.append((first, row))
    return found[:MOST_LISTED]


def waveform_likeness(first: Samples, second: Samples) -> float:
    """The correlation at the best lag, from 0 to 1."""
    scale = float(np.linalg.norm(first) * np.linalg.norm(second))
    return float(np.abs(correlate(first, second, method="fft")).max()) / scale if scale else 0.0
