"""Where in some audio somebody speaks. Every measure is relative, so level does not matter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from edge_agent.audio import SAMPLE_RATE, Samples

FRAME = SAMPLE_RATE // 100
FRAMES_PER_SECOND = SAMPLE_RATE // FRAME
SILENT_DB = -110.0
"""The level given to digital silence."""
VOICED = 0.52
"""The least periodicity of a voiced frame."""

Levels = NDArray[np.floating]

_WINDOW = np.hanning(FRAME + 2)[1:-1]
_POWER_SCALE = 2 / (FRAME * np.sum(_WINDOW**2))
_ABOVE_HUM = slice(2, None)  # in bins of 100 Hz
_PITCH_FRAME = 640
PITCH_LAGS = slice(SAMPLE_RATE // 700, SAMPLE_RATE // 65)
_PITCH_BAND = slice(8, 161)  # 125 to 2500 Hz, in bins of a 1024-point transform
_PEAK_FRAMES = 5  # a click is shorter than this, so it does not set the peak


def decibels(power: ArrayLike) -> Levels:
    return 10 * np.log10(np.maximum(power, 10 ** (SILENT_DB / 10)))


def frame_spectra(samples: Samples) -> Levels:
    """Power in bins of 100 Hz for each whole 10 ms frame; a row sums to the frame's mean square."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=np.float64)
    spectra = np.fft.rfft(centred * _WINDOW)
    return (spectra.real**2 + spectra.imag**2) * _POWER_SCALE


def frame_power(spectra: Levels) -> Levels:
    return spectra[:, _ABOVE_HUM].sum(axis=1)


def low_percentile(values: Levels, percent: int = 10) -> Levels:
    """Of each column: what is there even when nobody speaks."""
    rank = len(values) * percent // 100
    return np.partition(values, rank, axis=0)[rank]


def peak_db(levels: Levels) -> float:
    rank = max(len(levels) - _PEAK_FRAMES, 0)
    return float(np.partition(levels, rank)[rank])


def active_frames(
    levels: Levels, floor_db: float, share: float, range_db: float
) -> NDArray[np.intp]:
    """The frames that belong with the loudest sound, rather than with the background.

    They lie within `range_db` of the peak, and over `share` of the way up to it from the floor.
    """
    peak = peak_db(levels)
    above = levels > max(floor_db + share * (peak - floor_db), peak - range_db)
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
    corrected = correlation[:, PITCH_LAGS] * (of_taper[0] / of_taper[PITCH_LAGS])
    return corrected.max(axis=1, initial=0) / np.maximum(correlation[:, 0], 1e-20)


def voiced_seconds(samples: Samples, frames: NDArray[np.intp]) -> float:
    """How long the voice sounds in these frames, estimated from at most 60 of them."""
    if not len(frames):
        return 0.0
    sample = frames[:: -(-len(frames) // 60)]
    return float(np.mean(periodicity(samples, sample) > VOICED)) * len(frames) / FRAMES_PER_SECOND
