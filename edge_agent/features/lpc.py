"""Linear predictive coefficients, their cepstrum, and the weighted cepstrum."""

import math

import numpy as np
from pydantic import Field

from edge_agent.features.framewise import Count, FrameOptions, FramewiseSet
from edge_agent.features.framing import Floats
from edge_agent.features.prediction import autocorrelation, levinson, predictor_cepstrum


class LpcOptions(FrameOptions):
    order: Count = Field(14, ge=1, le=40)


class Lpc(FramewiseSet):
    options_type = LpcOptions
    columns_per_order = 1.0

    def __init__(self, options: LpcOptions) -> None:
        columns = math.ceil(self.columns_per_order * options.order)
        super().__init__(options, tuple(f"{options.set}{n + 1}" for n in range(columns)))
        self._order = options.order

    def _analyse(self, frames: Floats) -> Floats:
        predictor, _ = levinson(autocorrelation(frames, self._order, self._window))
        return predictor.T


class Lpcc(Lpc):
    columns_per_order = 1.5

    def _analyse(self, frames: Floats) -> Floats:
        return predictor_cepstrum(super()._analyse(frames).T, len(self.frame_names)).T


class WeightedLpcc(Lpcc):
    """The cepstrum under a raised sine, which plays down spectral tilt and fine detail."""

    def _analyse(self, frames: Floats) -> Floats:
        count = len(self.frame_names)
        weights = 1 + count / 2 * np.sin(np.pi * np.arange(1, count + 1) / count)
        return super()._analyse(frames) * weights
