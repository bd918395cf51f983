"""Jitter, shimmer and harmonics-to-noise ratio, by matching each glottal cycle with the next."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.contours import extended
from edge_agent.features.framing import Floats, frame_view
from edge_agent.features.paralinguistic import HOP
from edge_agent.features.paralinguistic.pitch import LOWEST_HZ, PITCH_FRAME
from edge_agent.features.periodicity import refined_peaks

Indices = NDArray[np.intp]

_ALONE_PERIODS = 0.7  # A pulse is the highest point this far around.
_LEAD_PERIODS = 0.25  # A cycle starts this long before its pulse.
_SEARCH_PERIODS = 0.12
_CYCLES_AT_ONCE = 512
_MARGIN = 3 * SAMPLE_RATE // LOWEST_HZ
_LIKENESS_LIMITS = (0.01, 0.9999)  # An HNR from -20 to 40 dB.


class VoiceQuality(NamedTuple):
    """Means over the 60 ms around each frame. They say nothing of an unvoiced frame."""

    jitter: Floats
    """The change in period from one cycle to the next, as a share of the period."""
    delta_jitter: Floats
    """The change in that change, which a steady glide in pitch does not have."""
    shimmer: Floats
    """The change in RMS amplitude from one cycle to the next, as a share of it."""
    hnr_db: Floats


def voice_quality(samples: Samples, f0_hz: Floats) -> VoiceQuality:
    """`f0_hz` is the clip's `Pitch.f0_hz`."""
    pulses, expected = _pulses(samples, f0_hz)
    if not len(pulses):
        return VoiceQuality(*np.zeros((4, len(f0_hz))))
    period, likeness, growth = _match_cycles(samples, pulses, expected)
    # A cycle is measured only if the next pulse is where it ends.
    whole = np.abs(np.diff(pulses, append=-_MARGIN) - period) < period / 2
    pairs = whole[1:] & whole[:-1]
    step = 2 * np.diff(period) / (period[1:] + period[:-1])
    centres = np.arange(len(f0_hz)) * HOP
    likeness = _frame_means(centres, pulses, likeness, whole).clip(*_LIKENESS_LIMITS)
    return VoiceQuality(
        _frame_means(centres, pulses[1:], np.abs(step), pairs),
        _frame_means(centres, pulses[1:-1], np.abs(np.diff(step)), pairs[1:] & pairs[:-1]),
        _frame_means(centres, pulses, 2 * np.abs(growth - 1) / (growth + 1), whole),
        10 * np.log10(likeness / (1 - likeness)),
    )


def _pulses(samples: Samples, f0_hz: Floats) -> tuple[Indices, Floats]:
    """The highest sample of each voiced cycle, and the period in samples expected there."""
    # Whichever way up the microphone is wired.
    upright = samples if np.dot(samples * samples, samples) >= 0 else -samples
    middle = upright[1:-1]
    crests = 1 + np.flatnonzero((middle > np.maximum(upright[:-2], 0)) & (middle >= upright[2:]))
    hz = f0_hz.take((crests + HOP // 2) // HOP, mode="clip")
    crests, period = crests[hz > 0], SAMPLE_RATE / hz[hz > 0]
    reach = (_ALONE_PERIODS * period).astype(np.intp)
    spans = np.searchsorted(crests, np.stack((crests - reach, crests + reach))).T.ravel()
    heights = np.append(upright[crests], np.float32(0))
    highest = heights[:-1] >= np.maximum.reduceat(heights, spans)[::2]
    crests, period, reach = crests[highest], period[highest], reach[highest]
    alone = np.diff(crests, prepend=-_MARGIN) > reach  # Clipping gives crests of equal height.
    return crests[alone], period[alone]


def _match_cycles(samples: Samples, pulses: Indices, expected: Floats) -> Floats:
    """(3, cycles): the period, the correlation with the next cycle, and the next one's gain."""
    padded = extended(samples, _MARGIN, _MARGIN, fill=0.0)
    matched = np.empty((3, len(pulses)))
    # Cycles of like length are matched together, since each is padded to the longest.
    octave = np.log2(expected).astype(int)
    for each in range(octave.min(), octave.max() + 1):
        members = np.flatnonzero(octave == each)
        for start in range(0, len(members), _CYCLES_AT_ONCE):
            some = members[start : start + _CYCLES_AT_ONCE]
            matched[:, some] = _match(padded, pulses[some] + _MARGIN, expected[some])
    return matched


def _match(samples: Floats, pulses: Indices, expected: Floats) -> tuple[Floats, Floats, Floats]:
    length = math.ceil(expected.max())
    reach = math.ceil(_SEARCH_PERIODS * length) + 1
    lags = 2 * reach + 1
    inside = (np.arange(length) < expected[:, None]).astype(np.float32)
    starts = pulses - (_LEAD_PERIODS * expected).astype(np.intp)
    first_lag = expected.round().astype(np.intp) - reach
    cycle = frame_view(samples, length, 1)[starts] * inside
    ahead = frame_view(samples, length + lags - 1, 1)[starts + first_lag]

    def slid(stretches: Floats, pattern: Floats) -> Floats:
        strides = (*stretches.strides, stretches.itemsize)
        shifted = np.ndarray((len(pulses), lags, length), np.float32, stretches, strides=strides)
        return np.vecdot(shifted, pattern[:, None]).astype(np.float64)

    energy = np.vecdot(cycle, cycle)[:, None].astype(np.float64) + 1e-20
    energy_ahead = slid(ahead * ahead, inside) + 1e-20
    likeness = slid(ahead, cycle) / np.sqrt(energy * energy_ahead)
    allowed = np.abs(np.arange(1 - reach, reach)) <= _SEARCH_PERIODS * expected[:, None]
    rows, best = np.arange(len(pulses)), 1 + np.where(allowed, likeness[:, 1:-1], -2).argmax(axis=1)
    lag, height = refined_peaks(likeness, rows, best)
    return first_lag + lag, height, np.sqrt(energy_ahead[rows, best] / energy[:, 0])


def _frame_means(
    centres: Indices, times: Indices, values: Floats, valid: NDArray[np.bool_]
) -> Floats:
    """The mean of the valid values in each frame. A frame with none follows its neighbours."""
    times = times[valid]
    first, last = (np.searchsorted(times, centres + side * PITCH_FRAME // 2) for side in (-1, 1))
    filled = last > first
    if not filled.any():
        return np.zeros(len(centres))
    running = np.concatenate(([0], np.cumsum(values[valid])))
    means = (running[last] - running[first])[filled] / (last - first)[filled]
    return np.interp(centres, centres[filled], means)
