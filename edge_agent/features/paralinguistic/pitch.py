"""F0 by autocorrelation, along the best path through each frame's candidates (Boersma, 1993)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.framing import Floats, batches, centred_frames, ms_to_samples, window
from edge_agent.features.paralinguistic import HOP
from edge_agent.features.periodicity import Periodicity, refined_peaks

LOWEST_HZ, HIGHEST_HZ = 52, 620
PITCH_FRAME = ms_to_samples(60)

_LAGS = np.arange(SAMPLE_RATE // HIGHEST_HZ - 1, SAMPLE_RATE // LOWEST_HZ + 3, dtype=float)
_BAND_HZ = (40, 2500)  # Higher harmonics are mostly breath, and too sharp for whole-sample lags.
_CANDIDATES = 5
_WEAKEST_CANDIDATE = 0.25
_VOICING_THRESHOLD = 0.5
_SILENCE_DB = 27.0
_OCTAVE_COST = 0.02
_JUMP_COST = 0.35
_VOICING_CHANGE_COST = 0.2
_FRAMES_AT_ONCE = 1000


class Pitch(NamedTuple):
    """Frame n is centred on sample n * HOP."""

    f0_hz: Floats
    """0 where unvoiced."""
    voicing: Floats
    """The best correlation at any period, from 0 to 1."""


@cache
def _periodicity() -> Periodicity:
    return Periodicity(window("gaussian", PITCH_FRAME), 1280, _BAND_HZ, _LAGS)


def track_pitch(samples: Samples) -> Pitch:
    parts = [_candidates(some) for some in batches(centred_frames(samples, PITCH_FRAME, HOP))]
    f0_hz, merit, voicing, energy = (np.concatenate(part) for part in zip(*parts, strict=True))
    # The loudest voiced frame sets the scale, so that a bang cannot turn speech into silence.
    loudest = energy[voicing >= min(0.7, voicing.max())].max()
    below_db = 10 * np.log10((loudest + 1e-30) / (energy + 1e-30))
    merit[:, 0] = _VOICING_THRESHOLD + np.maximum(0, below_db - _SILENCE_DB) / 10
    return Pitch(f0_hz[np.arange(len(f0_hz)), _best_path(f0_hz, merit)], voicing)


def _candidates(frames: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each frame's likeliest F0s and their merits, then its voicing and its energy.

    The first column is left for the case that the frame is unvoiced.
    """
    correlation, energy = _periodicity()(frames)
    middle = correlation[:, 1:-1]
    is_peak = middle > np.maximum(correlation[:, :-2], _WEAKEST_CANDIDATE)
    is_peak &= middle >= correlation[:, 2:]
    frame, column = np.divmod(np.flatnonzero(is_peak), middle.shape[1])
    lag, height = refined_peaks(correlation, frame, column + 1)
    hz = (SAMPLE_RATE / (_LAGS[0] + lag)).clip(LOWEST_HZ, HIGHEST_HZ)
    # A sound that repeats after one period also does after two: the shorter must win.
    worth = np.minimum(height, 1) - _OCTAVE_COST * np.log2(HIGHEST_HZ / hz)
    order = np.argsort(frame - worth / 2)
    rank = np.arange(len(frame)) - np.searchsorted(frame, frame)
    kept = rank < _CANDIDATES
    f0_hz = np.zeros((len(frames), 1 + _CANDIDATES))
    merit = np.full_like(f0_hz, -np.inf)
    places = frame[kept], 1 + rank[kept]
    f0_hz[places], merit[places] = hz[order[kept]], worth[order[kept]]
    return f0_hz, merit, (middle * is_peak).max(axis=1).clip(0, 1), energy


def _best_path(f0_hz: Floats, merit: Floats) -> list[int]:
    """Viterbi's choice of one column for each frame."""
    octaves = np.log2(np.maximum(f0_hz, 1))
    best, came_from = merit[0], []
    for start in range(1, len(merit), _FRAMES_AT_ONCE):
        span = octaves[start - 1 : start + _FRAMES_AT_ONCE]
        gain = -_JUMP_COST * np.abs(span[1:, :, None] - span[:-1, None, :])  # (frame, to, from)
        gain[:, 0, 1:] = gain[:, 1:, 0] = -_VOICING_CHANGE_COST
        gain += merit[start : start + _FRAMES_AT_ONCE, :, None]
        for step in gain:
            step += best
            best = np.maximum.reduce(step, axis=1)
        came_from += gain.argmax(axis=2).tolist()
    path = [int(best.argmax())]
    for sources in reversed(came_from):
        path.append(sources[path[-1]])
    return path[::-1]
