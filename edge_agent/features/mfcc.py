"""Mel-frequency cepstral coefficients (Davis and Mermelstein, 1980), in HTK's conventions."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from edge_agent.audio import SAMPLE_RATE
from edge_agent.features.base import Row
from edge_agent.features.framewise import Count, FrameOptions, FramewiseSet, Number
from edge_agent.features.framing import Floats, ms_to_samples, next_power_of_two, power_spectrum
from edge_agent.features.mel import cepstrum_matrix, mel_filterbank

ENERGY_FLOOR = np.float32(1e-12)
"""Keeps the logarithm of digital silence finite. It is below the noise of 16-bit audio."""


class MfccOptions(FrameOptions):
    coefficients: Count = Field(13, ge=1, le=128)
    """How many to keep, counting c0."""
    filters: Count = Field(20, ge=1, le=128)
    lifter: Count = Field(22, ge=0, le=1000)
    low_hz: Number = Field(20.0, ge=0)
    high_hz: Number = Field(SAMPLE_RATE / 2, le=SAMPLE_RATE / 2)
    normalise_level: bool = True
    """Pool c0 relative to the speech's own level, so that it ignores the microphone's gain."""

    @property
    def fft_size(self) -> int:
        return next_power_of_two(ms_to_samples(self.frame_ms))

    def filterbank(self) -> Floats:
        return mel_filterbank(self.filters, self.fft_size, self.low_hz, self.high_hz)

    @model_validator(mode="after")
    def _check_filters(self) -> Self:
        if self.coefficients > self.filters:
            raise ValueError(f"{self.coefficients} coefficients need at least as many filters")
        if self.low_hz >= self.high_hz:
            raise ValueError("low_hz must be below high_hz")
        if not self.filterbank().any(axis=0).all():
            raise ValueError(
                f"{self.filters} filters are too narrow for frames of {self.frame_ms:g} ms"
            )
        return self


class Mfcc(FramewiseSet):
    options_type = MfccOptions
    _options: MfccOptions

    def __init__(self, options: MfccOptions) -> None:
        super().__init__(options, tuple(f"mfcc{n}" for n in range(options.coefficients)))
        self._fft_size = options.fft_size
        self._filterbank = options.filterbank() * np.float32(self._fft_size**2)
        self._cepstrum = cepstrum_matrix(options.filters, options.coefficients, options.lifter)

    def _analyse(self, frames: Floats) -> Floats:
        energies = power_spectrum(frames, self._window, self._fft_size).dot(self._filterbank)
        np.maximum(energies, ENERGY_FLOOR, out=energies)
        return np.log(energies, out=energies).dot(self._cepstrum)

    def _without_level(self, row: Row, log_energy: float) -> Row:
        if self._options.normalise_level:
            # A gain moves every log energy alike, so it shows in the mean of c0 and nowhere else.
            row[0] -= log_energy * np.sqrt(self._options.filters)
        return row
