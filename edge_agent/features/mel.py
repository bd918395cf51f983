"""Mel filterbanks and the cosine transform that turns their log energies into a cepstrum."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_agent.audio import SAMPLE_RATE

MelScale = Literal["htk", "slaney"]

# Slaney's scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
_KNEE_HZ = 1000.0
_KNEE_MEL = 15.0
_LOG_STEP = np.log(6.4) / 27


def hz_to_mel(hz: ArrayLike, scale: MelScale = "htk") -> NDArray[np.float64]:
    hz = np.asarray(hz, np.float64)
    if scale == "htk":
        return 2595 * np.log10(1 + hz / 700)
    above = _KNEE_MEL + np.log(np.maximum(hz, _KNEE_HZ) / _KNEE_HZ) / _LOG_STEP
    return np.where(hz < _KNEE_HZ, hz * _KNEE_MEL / _KNEE_HZ, above)


def mel_to_hz(mel: ArrayLike, scale: MelScale = "htk") -> NDArray[np.float64]:
    mel = np.asarray(mel, np.float64)
    if scale == "htk":
        return 700 * (10 ** (mel / 2595) - 1)
    above = _KNEE_HZ * np.exp(_LOG_STEP * (mel - _KNEE_MEL))
    return np.where(mel < _KNEE_MEL, mel * _KNEE_HZ / _KNEE_MEL, above)


def mel_edges_hz(
    filters: int, low_hz: float, high_hz: float, scale: MelScale = "htk"
) -> NDArray[np.float64]:
    """`filters` + 2 frequencies: filter i rises from edge i, peaks at i + 1 and ends at i + 2."""
    low, high = hz_to_mel([low_hz, high_hz], scale)
    return mel_to_hz(np.linspace(low, high, filters + 2), scale)


def mel_filterbank(
    filters: int,
    fft_size: int,
    low_hz: float = 0.0,
    high_hz: float = SAMPLE_RATE / 2,
    scale: MelScale = "htk",
) -> NDArray[np.float32]:
    """Triangles as a (fft_size // 2 + 1, filters) matrix, to be used as `power @ matrix`.

    HTK's triangles peak at 1. Slaney's have equal areas, as in librosa's default and Whisper.
    """
    edges = mel_edges_hz(filters, low_hz, high_hz, scale)
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    hz = np.linspace(0, SAMPLE_RATE / 2, fft_size // 2 + 1)[:, None]
    weights = np.minimum((hz - left) / (centre - left), (right - hz) / (right - centre)).clip(0)
    if scale == "slaney":
        weights *= 2 / (right - left)
    return weights.astype(np.float32)


def cepstrum_matrix(filters: int, coefficients: int, lifter: int) -> NDArray[np.float32]:
    """The orthonormal DCT-II from c0 on, with HTK's sine lifter, as (filters, coefficients)."""
    order = np.arange(coefficients)
    basis = np.cos(np.pi / filters * (np.arange(filters)[:, None] + 0.5) * order)
    basis *= np.sqrt(np.where(order == 0, 1, 2) / filters)
    if lifter:
        basis *= 1 + lifter / 2 * np.sin(np.pi * order / lifter)
    return basis.astype(np.float32)
