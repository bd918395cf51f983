"""Statistics of a contour's peaks, and of the slopes that lead to and from them."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.features.framing import Floats
from edge_agent.features.paralinguistic import HOP_S
from edge_agent.features.paralinguistic.functionals import Contours, Statistics, divided

PEAKS = (
    *("peak_spacing_mean", "peak_spacing_sd", "peak_range", "peak_range_relative"),
    *("peak_mean", "peak_mean_above_mean", "peak_mean_relative", "trough_range_relative"),
    *("rising_slope_mean", "rising_slope_sd", "falling_slope_mean", "falling_slope_sd"),
)

_LEAST_SWING = 0.1  # Of the contour's range. Anything less is ripple.


class _Groups:
    """Unequal numbers of values for each contour, in order of contour."""

    def __init__(self, owners: NDArray[np.intp], values: Floats, contours: int) -> None:
        bounds = np.searchsorted(owners, np.arange(contours + 1))
        self.count = bounds[1:] - bounds[:-1]
        self._filled = self.count > 0
        self._first = bounds[:-1][self._filled]
        self._values = values

    def _reduced(self, operation: np.ufunc, values: Floats) -> Floats:
        result = np.zeros(len(self.count))
        result[self._filled] = operation.reduceat(values, self._first)
        return result

    def mean(self) -> Floats:
        return self._reduced(np.add, self._values) / np.maximum(self.count, 1)

    def mean_and_sd(self) -> tuple[Floats, Floats]:
        mean = self.mean()
        squares = self._reduced(np.add, np.square(self._values - mean.repeat(self.count)))
        return mean, np.sqrt(squares / np.maximum(self.count, 1))

    def range(self) -> Floats:
        return self._reduced(np.maximum, self._values) - self._reduced(np.minimum, self._values)


def peak_statistics(contours: Contours) -> Statistics:
    """A swing runs from one turning point or end to the next. Peaks and troughs end large ones."""
    count = len(contours.values)
    turns = np.ones(contours.values.shape, bool)
    np.not_equal(contours.rising[:, 1:], contours.rising[:, :-1], out=turns[:, 1:-1])
    places = np.flatnonzero(turns)
    owner = places // contours.length
    height = contours.values.take(places)

    swing, within = np.diff(height), owner[1:] == owner[:-1]
    large = within & (
        np.abs(swing) > (_LEAST_SWING * contours.range + contours.rounding)[owner[1:]]
    )
    slope = swing / (HOP_S * np.diff(places))
    up, down = np.flatnonzero(large & (swing > 0)), np.flatnonzero(large & (swing < 0))
    prominent = within[:-1] & within[1:] & (large[:-1] | large[1:])
    tops = swing[:-1] > swing[1:]
    peaks, troughs = 1 + np.flatnonzero(prominent & tops), 1 + np.flatnonzero(prominent & ~tops)

    peak_owner = owner[peaks]
    neighbours = peak_owner[1:] == peak_owner[:-1]
    spacings = _Groups(
        peak_owner[1:][neighbours], HOP_S * np.diff(places[peaks])[neighbours], count
    )
    heights = _Groups(peak_owner, height[peaks], count)
    peak_mean, peak_range = heights.mean(), heights.range()
    values = (
        *spacings.mean_and_sd(),
        peak_range,
        divided(peak_range, contours.range),
        peak_mean,
        (peak_mean - contours.mean) * (heights.count > 0),
        # To the mean size, not the mean, which is next to 0 in a delta.
        divided(peak_mean, contours.mean_size),
        divided(_Groups(owner[troughs], height[troughs], count).range(), contours.range),
        *_Groups(owner[up], slope[up], count).mean_and_sd(),
        *_Groups(owner[down], -slope[down], count).mean_and_sd(),
    )
    return dict(zip(PEAKS, values, strict=True))
