"""Instants at which several of bands 2 to 6 change abruptly (after Liu, 1996)."""

from typing import NamedTuple

import numpy as np

from edge_agent.features.contours import moving_max, window_sums
from edge_agent.features.framing import Floats
from edge_agent.features.landmarks.bands import BandLevels

_COARSE_MS = 50
_FINE_MS = 13  # On each side, so 26 ms in all.
_TOGETHER_MS = 20
_LEAST_DB = 6.0
_SHARE_OF_LARGEST = 0.2
_APART_MS = 20
_SEARCH_MS = 20
_SPEECH_RANGE_DB = 30.0
_BANDS_NEEDED = 3
_LOW_BANDS = (0, 1)  # Of bands 2 to 6, counted from 0.


class Change(NamedTuple):
    time_ms: int
    rising: bool
    """Of the high bands, where the low ones go the other way."""
    opposed: bool
    """The low bands move against the high ones, as at the edge of a fricative."""
    size_db: float
    """The change in the third fastest band."""


class _Step(NamedTuple):
    """A change in one band."""

    time_ms: int
    band: int
    rising: bool
    size_db: float


def abrupt_changes(bands: BandLevels) -> list[Change]:
    steps = _band_steps(bands)
    changes: list[Change] = []
    used: set[_Step] = set()
    for index, first in enumerate(steps):
        if first in used:
            continue
        end = index + 1
        while end < len(steps) and steps[end].time_ms - first.time_ms <= _TOGETHER_MS:
            end += 1
        if end - index < _BANDS_NEEDED:
            continue
        together = [step for step in steps[index:end] if step not in used]
        rising = first.rising != (first.band in _LOW_BANDS)
        crossed = [s for s in together if (s.rising != (s.band in _LOW_BANDS)) == rising]
        alike = [step for step in together if step.rising == first.rising]
        low_bands = sum(step.band in _LOW_BANDS for step in crossed)
        if _bands_in(crossed) >= _BANDS_NEEDED and 0 < low_bands < len(crossed):
            changes.append(_change(crossed, rising, opposed=True))
            used.update(crossed)
        elif _bands_in(alike) >= _BANDS_NEEDED:
            changes.append(_change(alike, first.rising, opposed=False))
            used.update(alike)
    return changes


def _bands_in(steps: list[_Step]) -> int:
    return len({step.band for step in steps})


def _change(steps: list[_Step], rising: bool, opposed: bool) -> Change:
    size_db = sorted(step.size_db for step in steps)[-_BANDS_NEEDED]
    return Change(steps[(len(steps) - 1) // 2].time_ms, rising, opposed, size_db)


def _beyond(end_db: Floats, bands: BandLevels) -> Floats:
    """What lies past one end of the clip: more of its quiet or, past speech, the background.

    So a tightly trimmed word has its first and last marks, and the start of a file is no burst.
    """
    level_db = end_db.mean(axis=1, keepdims=True)
    is_speech = level_db.max() > -_SPEECH_RANGE_DB
    return (bands.background_db if is_speech else level_db)[1:].repeat(_COARSE_MS, axis=1)


def _rise_db(surrounded_db: Floats, span_ms: int) -> Floats:
    """The mean level just after each instant, less that just before. Rises, then falls."""
    spare = _COARSE_MS - span_ms
    sums = window_sums(surrounded_db[:, spare : -spare - 1], span_ms)
    rise = (sums[:, span_ms:] - sums[:, :-span_ms]) / span_ms
    return np.concatenate((rise, -rise))


def _band_steps(bands: BandLevels) -> list[_Step]:
    """In order of time. The coarse pass finds each step, and the fine pass times it."""
    first, last = bands.level_db[:, :_TOGETHER_MS], bands.level_db[:, -_TOGETHER_MS:]
    surrounded = np.hstack((_beyond(first, bands), bands.level_db[1:], _beyond(last, bands)))
    coarse = _rise_db(surrounded, _COARSE_MS)
    band_count, length = len(coarse) // 2, coarse.shape[1]
    largest = coarse.max(axis=1).reshape(2, band_count).max(axis=0)
    threshold = np.tile(np.maximum(largest * _SHARE_OF_LARGEST, _LEAST_DB), 2)[:, None]
    peaks = np.flatnonzero(coarse >= np.maximum(moving_max(coarse, _APART_MS), threshold))
    rows, found = np.divmod(peaks, length)
    around = (found[:, None] + np.arange(-_SEARCH_MS, _SEARCH_MS + 1)).clip(0, length - 1)
    sharpest = _rise_db(surrounded, _FINE_MS)[rows[:, None], around].argmax(axis=1)
    times = around[np.arange(len(rows)), sharpest]
    columns = (times, rows % band_count, rows < band_count, coarse[rows, found])
    return sorted(map(_Step, *(column.tolist() for column in columns)))
