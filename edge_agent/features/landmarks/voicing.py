"""Where the voice is on: the stretches between +g and -g."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.contours import Mask, moving_max, moving_mean, true_runs
from edge_agent.features.framing import Floats, batches, centred_frames, ms_to_samples, window
from edge_agent.features.landmarks.bands import BandLevels
from edge_agent.features.periodicity import Periodicity

SHORTEST_RUN_MS = 30

_FRAME = ms_to_samples(35)
_HOP_MS = 5
_LOWEST_HZ, _HIGHEST_HZ = 70, 620

_CLEARLY_PERIODIC = 0.7  # Every run must reach this. Broadband noise does not.
_WEAKEST_BAND_1_DB = 25.0
_ABOVE_BACKGROUND_DB = 6.0
_NARROWEST_RANGE_DB = 10.0  # A held vowel has no background to measure.
_NEARBY_MS = 100
_NEARBY_SHARE = 0.4
_RANGE_DB = 18.5
_TILT_LIMIT_DB = 20.0
_TILT_WEIGHT = 0.2
_APERIODIC = 0.4  # Low, or a creaky or hoarse vowel would break into pieces.
_SMOOTHING_MS = 25
_SHORTEST_GAP_MS = 20


class VoicedRun(NamedTuple):
    start_ms: int
    end_ms: int
    start_voicing: float
    """How periodic its first moments are, from 0 to 1."""
    end_voicing: float


@cache
def _periodicity() -> Periodicity:
    lags = np.arange(SAMPLE_RATE / _HIGHEST_HZ, SAMPLE_RATE / _LOWEST_HZ, 1.5)
    return Periodicity(window("hann", _FRAME), 800, (100, 1500), lags)


def degree_of_voicing(samples: Samples, milliseconds: int) -> Floats:
    """The periodicity of the lowest harmonics at each millisecond, from 0 to 1."""
    frames = centred_frames(samples, _FRAME, ms_to_samples(_HOP_MS))
    best = np.concatenate([_periodicity()(some)[0].max(axis=1) for some in batches(frames)])
    every_ms = np.interp(np.arange(milliseconds) / _HOP_MS, np.arange(len(best)), best.clip(0, 1))
    return every_ms.astype(np.float32)


def voiced_runs(samples: Samples, bands: BandLevels) -> list[VoicedRun]:
    voicing = degree_of_voicing(samples, len(bands.audible)) * bands.audible
    sustained = moving_mean(voicing, SHORTEST_RUN_MS) > _CLEARLY_PERIODIC
    # The lower skirt of a hiss is a narrow band of noise, which also looks periodic.
    sustained &= bands.level_db[0] > bands.level_db.max(axis=0) - _WEAKEST_BAND_1_DB
    if not sustained.any():
        return []
    spans: list[list[int]] = []
    for start, end in true_runs(_is_sonorant(bands, voicing, sustained)).tolist():
        if spans and start - spans[-1][1] < _SHORTEST_GAP_MS:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    edge = SHORTEST_RUN_MS
    return [
        VoicedRun(
            start,
            end,
            float(voicing[start : start + edge].sum()) / edge,
            float(voicing[end - edge : end].sum()) / edge,
        )
        for start, end in spans
        if end - start >= SHORTEST_RUN_MS and sustained[start:end].any()
    ]


def _is_sonorant(bands: BandLevels, voicing: Floats, sustained: Mask) -> Mask:
    """Periodicity alone would run on through the murmur of a /b/ or /z/, so level decides too.

    Band 1 must be near its level in the loud vowels and in the nearest one. It must be nearer
    still where the two highest bands rival it, as they do in a fricative.
    """
    low = bands.level_db[0]
    loudest = np.sort(low[sustained])[np.count_nonzero(sustained) * 9 // 10]  # Not a bang or beep.
    nearby = np.minimum(moving_max(low, _NEARBY_MS), loudest)
    reference = _NEARBY_SHARE * nearby + (1 - _NEARBY_SHARE) * loudest
    tilt = low - np.maximum(bands.level_db[4], bands.level_db[5])
    margin_db = np.minimum(low - reference, 0) + _RANGE_DB
    margin_db += _TILT_WEIGHT * np.minimum(tilt - _TILT_LIMIT_DB, 0)
    quietest = min(bands.background_db[0, 0] + _ABOVE_BACKGROUND_DB, loudest - _NARROWEST_RANGE_DB)
    margin_db, low, voicing = moving_mean(np.stack((margin_db, low, voicing)), _SMOOTHING_MS)
    return (margin_db > 0) & (low > quietest) & (voicing > _APERIODIC)
