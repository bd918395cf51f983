"""From class scores to probabilities, and from speakers' risks to a threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import bdtrc, log_softmax, ndtr, softmax

from training.estimators.base import Classes, Matrix, Weights, one_hot

_LEAST_GAIN = 0.05
_GAIN_PENALTY = 1e-3  # Keeps the gain finite when the classes do not overlap.
_THRESHOLD_STEPS = 400
_CONFIDENCE = 0.75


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


def threshold_for_sensitivity(
    concern: NDArray[np.bool_], risk: NDArray[np.floating], people: int, wanted: float
) -> float:
    """A threshold that should reach `wanted` on new speakers, at least three times in four.

    So many `people` have a concern; each may have been tested several times.
    """
    # The j-th lowest of n risks is low enough if at least j of them fell in the share to be missed.
    sure_enough = bdtrc(np.arange(people), people, 1 - wanted) >= _CONFIDENCE
    may_miss = max(0, int(sure_enough.sum()) - 1)
    ranked = np.sort(risk[concern])
    highest = ranked[may_miss * len(ranked) // people]
    # Going halfway down to the next speaker without a concern costs no known false referral.
    below = risk[~concern & (risk < highest)]
    return float((highest + below.max()) / 2 if len(below) else highest)


def threshold_for_uar(concern: NDArray[np.bool_], risk: NDArray[np.floating]) -> float:
    # With a few dozen speakers the exact best is mostly luck, so each one is smoothed into a
    # Gaussian as wide as Silverman's (1986) rule says.
    sides = risk[concern], risk[~concern]
    spread = np.sqrt(np.mean([side.var() for side in sides]))
    fewest = min(len(side) for side in sides)
    width = max(1.06 * float(spread) * fewest**-0.2, 1e-9)
    grid = np.linspace(*sorted(side.mean() for side in sides), _THRESHOLD_STEPS)  # type: ignore[call-overload]
    found, false = (ndtr((side - grid[:, None]) / width).mean(axis=1) for side in sides)
    gain = found - false
    return float(np.median(grid[gain >= gain.max() - 1e-6]))
