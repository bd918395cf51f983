"""How alike a frame is to itself one period later (Boersma, 1993)."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE
from edge_agent.features.framing import Floats, power_spectrum


class Periodicity:
    """The normalised autocorrelation of one band of each frame, at chosen lags.

    It is divided by the window's own autocorrelation, so a periodic sound reaches 1 at its period.
    Lags need not be whole samples. `fft_size` must exceed the window by the longest lag.
    """

    def __init__(
        self, taper: Floats, fft_size: int, band_hz: tuple[float, float], lags: Floats
    ) -> None:
        self._taper = taper
        self._fft_size = fft_size
        low, high = (round(hz * fft_size / SAMPLE_RATE) for hz in band_hz)
        self._band = slice(low, high)
        cosines = np.cos(2 * np.pi / fft_size * np.outer(np.arange(fft_size // 2 + 1), lags))
        own = power_spectrum(taper[None], np.ones_like(taper), fft_size)[0]
        own[0] /= 2  # Every other bin also stands for its mirror image.
        self._to_lags = (cosines[self._band] * own.sum() / (own @ cosines)).astype(np.float32)

    def __call__(self, frames: Floats) -> tuple[Floats, Floats]:
        """The correlation as (frames, lags), and each frame's energy in the band."""
        power = power_spectrum(frames, self._taper, self._fft_size)[:, self._band]
        energy = power.sum(axis=1)
        correlation = power @ self._to_lags
        correlation /= energy[:, None] + np.float32(1e-30)
        return correlation, energy


def refined_peaks(
    correlation: Floats, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """The place between columns, and the height, of these peaks. None may be in an outer column.

    A cosine is fitted to each three points. A parabola would fall short of a sharp peak's height.
    """
    left, top, right = correlation[rows, columns + np.array([[-1], [0], [1]])].astype(np.float64)
    scale = 2 * np.maximum(top, 1e-9)
    frequency = np.arccos(((left + right) / scale).clip(-0.9, 1 - 1e-9))
    phase = np.arctan((right - left) / (scale * np.sin(frequency)))
    phase = phase.clip(-frequency / 2, frequency / 2)
    return columns + phase / frequency, top / np.cos(phase)
