"""Where in a stretch of audio somebody speaks. Every measure is relative, so level does not matter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples

FRAME = SAMPLE_RATE // 100
FRAMES_PER_SECOND = SAMPLE_RATE // FRAME
SILENT_DB = -110.0
"""The level given to digital silence."""
VOICED = 0.6
"""The least periodicity of a voiced frame."""

Levels = NDArray[np.float64]

_WINDOW = np.hanning(FRAME + 2)[1:-1]
_POWER_SCALE = 2 / (FRAME * np.sum(_WINDOW**2))
_BAND_STARTS = [2, 25]  # in bins of 100 Hz: the voice above any hum, and the hiss of /s/ or /f/
_PITCH_FRAME = 640
_PITCH_LAGS = slice(SAMPLE_RATE // 700, SAMPLE_RATE // 65)
_PITCH_BAND = slice(8, 161)  # 125 to 2500 Hz, in bins of a 1024-point transform
_PEAK_FRAMES = 5  # a click is shorter than this, so it does not set the peak
_SUSTAIN_SHARE = 0.4
_SUSTAIN_RANGE_DB = 35.0
_MIN_BAND_RISE_DB = 14.0


def decibels(power: NDArray[np.floating] | float) -> Levels:
    return 10 * np.log10(np.maximum(power, 10 ** (SILENT_DB / 10)))


def frame_spectra(samples: Samples) -> Levels:
    """Power in bins of 100 Hz for each whole 10 ms frame; a row sums to the frame's mean square."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=np.float64)
    spectra = np.fft.rfft(centred * _WINDOW)
    return (spectra.real**2 + spectra.imag**2) * _POWER_SCALE


def band_levels(spectra: Levels) -> Levels:
    """Each frame's level in dB, in a low and a high band."""
    return decibels(np.add.reduceat(spectra, _BAND_STARTS, axis=1))


def low_percentile(values: Levels) -> Levels:
    """The tenth percentile of each column: what is there even when nobody speaks."""
    rank = len(values) // 10
    return np.partition(values, rank, axis=0)[rank]


def peak_levels(levels: Levels) -> Levels:
    rank = max(len(levels) - _PEAK_FRAMES, 0)
    return np.partition(levels, rank, axis=0)[rank]


def active_frames(levels: Levels, floor: Levels) -> NDArray[np.intp]:
    """The frames that belong with the loudest sound, rather than with the background."""
    peak = peak_levels(levels)
    limit = np.maximum(floor + _SUSTAIN_SHARE * (peak - floor), peak - _SUSTAIN_RANGE_DB)
    limit[peak - floor < _MIN_BAND_RISE_DB] = np.inf
    above = (levels > limit).any(axis=1)
    return np.flatnonzero(above[:-2] & above[1:-1] & above[2:]) + 1


def periodicity(samples: Samples, frames: NDArray[np.intp]) -> Levels:
    """For 40 ms around each given frame, the height of the pitch peak of the autocorrelation.

    It is near 1 for a vowel and under 0.4 for a hiss. After Boersma (1993).
    """
    padded = np.pad(samples, _PITCH_FRAME // 2)
    stretches = sliding_window_view(padded, _PITCH_FRAME)[frames * FRAME + FRAME // 2]
    taper = np.hanning(_PITCH_FRAME)
    power = np.zeros((len(frames), 513))
    power[:, _PITCH_BAND] = np.abs(np.fft.rfft(stretches * taper, 1024)[:, _PITCH_BAND]) ** 2
    correlation = np.fft.irfft(power)
    of_taper = np.fft.irfft(np.abs(np.fft.rfft(taper, 1024)) ** 2)
    corrected = correlation[:, _PITCH_LAGS] * (of_taper[0] / of_taper[_PITCH_LAGS])
    return corrected.max(axis=1, initial=0) / np.maximum(correlation[:, 0], 1e-20)


def voiced_seconds(samples: Samples, frames: NDArray[np.intp]) -> float:
    """How long the voice sounds in these frames, estimated from at most 60 of them."""
    if not len(frames):
        return 0.0
    sample = frames[:: -(-len(frames) // 60)]
    return float(np.mean(periodicity(samples, sample) > VOICED)) * len(frames) / FRAMES_PER_SECOND
