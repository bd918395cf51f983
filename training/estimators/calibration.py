"""From class scores to probabilities, and from speakers' risks to a threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, ndtr, softmax

from training.estimators.base import Classes, Matrix, Weights, one_hot

_LEAST_GAIN = 0.05
_GAIN_PENALTY = 1e-3  # Keeps the gain finite when the classes do not overlap.
_THRESHOLD_STEPS = 400


@dataclass(frozen=True)
class Calibration:
    """softmax(gain · scores + offsets). The gain is positive: no model is ever flipped."""

    gain: float
    offsets: NDArray[np.float64]

    def probabilities(self, scores: Matrix) -> Matrix:
        return softmax(self.gain * scores + self.offsets, axis=1)


def calibrate(scores: Matrix, classes: Classes, weights: Weights) -> Calibration:
    """The scores must be of people whom the model had not heard."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    middle = centred.mean(axis=0)
    spread = float((centred - middle).std())
    spread = spread if spread > 1e-9 else 1.0
    units, targets = (centred - middle) / spread, one_hot(classes)
    shares = (weights / weights.sum())[:, None]

    def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        gain = values[0]
        logs = log_softmax(gain * units + values[1:], axis=1)
        errors = (np.exp(logs) - targets) * shares
        slope = [(errors * units).sum() + 2 * _GAIN_PENALTY * gain, *errors.sum(axis=0)]
        return _GAIN_PENALTY * gain**2 - (logs * targets * shares).sum(), np.array(slope)

    count = scores.shape[1]
    bounds = [(_LEAST_GAIN, None), *[(None, None)] * count]
    best = minimize(loss, np.r_[0.5, np.zeros(count)], jac=True, bounds=bounds).x
    return Calibration(float(best[0] / spread), best[1:] - best[0] * middle / spread)


def choose_threshold(
    concern: NDArray[np.bool_], risk: NDArray[np.floating], sensitivity: float | None = None
) -> float:
    """The threshold with the best UAR, or the highest one with the wanted sensitivity."""
    if sensitivity is not None:
        # A new speaker falls below the j-th lowest of n with a chance of j / (n + 1).
        ranked = np.sort(risk[concern])
        rank = int((1 - sensitivity) * (len(ranked) + 1) + 1e-9)
        return float(ranked[np.clip(rank, 1, len(ranked)) - 1])
    # With a few dozen speakers the exact best is mostly luck, so each one is smoothed into a
    # Gaussian as wide as Silverman's (1986) rule says.
    sides = risk[concern], risk[~concern]
    spread = np.sqrt(np.mean([side.var() for side in sides]))
    width = max(1.06 * spread * min(map(len, sides)) ** -0.2, 1e-9)
    grid = np.linspace(*sorted(side.mean() for side in sides), _THRESHOLD_STEPS)  # type: ignore[call-overload]
    found, false = (ndtr((side - grid[:, None]) / width).mean(axis=1) for side in sides)
    gain = found - false
    return float(np.median(grid[gain >= gain.max() - 1e-6]))
