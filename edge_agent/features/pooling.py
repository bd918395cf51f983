"""From one row per frame to one row per recording."""

import math

import numpy as np
from numpy.typing import NDArray

from edge_agent.features.framing import Floats

_LOUD_MS = 50  # The speech's level is the highest that is held this long: a click is briefer.
_AUDIBLE_RANGE_DB = 80.0
_ABOVE_BACKGROUND_DB = 6.0
_NARROWEST_RANGE_DB = 15.0  # A held vowel has no background frames to measure.


def audible_frames(energy: Floats) -> NDArray[np.bool_]:
    """All but digital silence, which is not quite zero once a clip's offset has been removed."""
    return energy > energy.max(initial=0) * 10 ** (-_AUDIBLE_RANGE_DB / 10)


def speech_frames(energy: Floats, range_db: float, hop_ms: float) -> NDArray[np.bool_]:
    """Which frames hold speech: those near the loudest in level, and above the background."""
    ranked = np.sort(energy[audible_frames(energy)])
    if not len(ranked):
        return np.zeros(len(energy), bool)
    loud = ranked[-min(math.ceil(_LOUD_MS / hop_ms), len(ranked))]
    background = ranked[len(ranked) // 20]
    above_background = min(
        background * 10 ** (_ABOVE_BACKGROUND_DB / 10), loud * 10 ** (-_NARROWEST_RANGE_DB / 10)
    )
    return energy > max(loud * 10 ** (-range_db / 10), above_background)


def pooled_names(frame_names: tuple[str, ...], deltas: bool) -> tuple[str, ...]:
    statistics = ("mean", "sd", "delta_rms") if deltas else ("mean", "sd")
    return tuple(f"{name}_{statistic}" for statistic in statistics for name in frame_names)


def pool(frames: Floats, kept: NDArray[np.bool_], deltas: bool) -> NDArray[np.float64]:
    """Each column's mean and deviation over the kept frames, then how fast it moves in them."""
    speech = frames[kept].astype(np.float64)
    statistics = [speech.mean(axis=0), speech.std(axis=0)]
    if deltas:
        # A step across a pause is no movement of the vocal tract.
        steps = np.diff(speech, axis=0)[np.diff(np.flatnonzero(kept)) == 1]
        statistics.append(np.sqrt(np.square(steps).sum(axis=0) / max(1, len(steps))))
    return np.concatenate(statistics)
