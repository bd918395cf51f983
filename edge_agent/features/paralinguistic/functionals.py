"""Statistics that each turn a contour into one number, for many contours at once.

Contours are (contours, frames), with three frames or more. Times are in seconds, and positions
are shares of the contour's length. A statistic that is undefined, as for a flat contour, is 0.
"""

import numpy as np
from numpy.typing import NDArray

from edge_agent.features.framing import Floats
from edge_agent.features.paralinguistic import HOP_S
from edge_agent.features.prediction import autocorrelation, levinson

Statistics = dict[str, Floats]

_PERCENTILES = np.array([1, 25, 50, 75, 99])
_LEVELS = (25, 50, 75, 90)
_LP_ORDER = 5
_ROUNDING = 1e-9  # Differences smaller than this, beside the contour's values, are not real.

COMMON = (
    *("range", "max_position", "min_position"),
    *("quartile1", "quartile2", "quartile3", "quartiles_1_2", "quartiles_2_3", "quartiles_1_3"),
    *("percentile1", "percentile99", "percentiles_1_99"),
    *("sd", "skewness", "kurtosis"),
    *(f"time_above_{level}" for level in _LEVELS),
    *("time_rising", "time_curving_left"),
    *("lp_gain", *(f"lp{n + 1}" for n in range(_LP_ORDER))),
)
REGRESSION = (
    *("linear_slope", "linear_offset", "linear_error"),
    *("quadratic_a", "quadratic_b", "quadratic_c", "quadratic_error", "centroid"),
)
SEGMENTS = ("segment_mean", "segment_max", "segment_min", "segment_sd")


def divided(above: Floats, below: NDArray[np.number]) -> Floats:
    """0 where `below`, which is never negative, is 0."""
    return above / np.where(below > 0, below, np.inf)


class Contours:
    """Contours, with what several groups of statistics need to know of them."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.length = values.shape[1]
        self.ranked = np.sort(values)
        self.lowest = self.ranked[:, 0]
        self.rounding = _ROUNDING * np.maximum(self.ranked[:, -1], -self.lowest)
        span = self.ranked[:, -1] - self.lowest
        self.range = span * (span > self.rounding)
        self.mean = values.mean(axis=1)
        self.size = np.abs(values)
        self.mean_size = self.size.mean(axis=1)
        self.steps = values[:, 1:] - values[:, :-1]
        self.rising = self.steps > self.rounding[:, None]
        self.above = {
            level: values > (self.lowest + level / 100 * self.range + self.rounding)[:, None]
            for level in _LEVELS
        }


def general_statistics(contours: Contours) -> Statistics:
    """`COMMON` and `REGRESSION`, and the mean, positive mean, RMS and flatness."""
    centred = contours.values - contours.mean[:, None]
    centred[contours.range == 0] = 0
    variance = np.vecdot(centred, centred) / contours.length
    return (
        _levels(contours)
        | _moments(contours, centred, variance)
        | _timing(contours)
        | _prediction(centred)
        | _regression(contours, centred, variance)
    )


def _levels(contours: Contours) -> Statistics:
    below, share = np.divmod(_PERCENTILES * (contours.length - 1), 100)
    lower, upper = contours.ranked[:, below], contours.ranked[:, below + 1]
    p1, q1, q2, q3, p99 = (lower + share / 100 * (upper - lower)).T
    return {
        "range": contours.range,
        "quartile1": q1,
        "quartile2": q2,
        "quartile3": q3,
        "quartiles_1_2": q2 - q1,
        "quartiles_2_3": q3 - q2,
        "quartiles_1_3": q3 - q1,
        "percentile1": p1,
        "percentile99": p99,
        "percentiles_1_99": p99 - p1,
    }


def _moments(contours: Contours, centred: Floats, variance: Floats) -> Statistics:
    length, squares = contours.length, centred * centred
    # Exact zeros would make every flatness 0.
    sizes = np.maximum(contours.size, 1e-6 * contours.mean_size[:, None] + 1e-100)
    positives = (contours.values > contours.rounding[:, None]).sum(axis=1)
    return {
        "mean": contours.mean,
        "positive_mean": divided((contours.mean + contours.mean_size) / 2 * length, positives),
        "rms": np.sqrt(variance + contours.mean**2),
        "flatness": divided(np.exp(np.log(sizes, out=sizes).mean(axis=1)), contours.mean_size),
        "sd": np.sqrt(variance),
        "skewness": divided(np.vecdot(squares, centred) / length, variance**1.5),
        "kurtosis": divided(np.vecdot(squares, squares) / length, variance**2),
    }


def _timing(contours: Contours) -> Statistics:
    last, varies = contours.length - 1, contours.range > 0
    bends = contours.steps[:, 1:] - contours.steps[:, :-1]
    masks = {f"time_above_{level}": above for level, above in contours.above.items()}
    masks["time_rising"] = contours.rising
    masks["time_curving_left"] = bends > contours.rounding[:, None]
    return {
        "max_position": contours.values.argmax(axis=1) / last * varies,
        "min_position": contours.values.argmin(axis=1) / last * varies,
        **{name: mask.sum(axis=1, dtype=np.int32) / mask.shape[1] for name, mask in masks.items()},
    }


def _prediction(centred: Floats) -> Statistics:
    predictor, error = levinson(autocorrelation(centred, _LP_ORDER) / centred.shape[1])
    return {"lp_gain": error, **{f"lp{n + 1}": predictor[n] for n in range(_LP_ORDER)}}


def _regression(contours: Contours, centred: Floats, variance: Floats) -> Statistics:
    """Least-squares fits against position, t, through polynomials that are orthogonal on it."""
    position = np.linspace(0, 1, contours.length)
    line = position - 0.5
    line_power = line @ line / contours.length
    bowl = line * line - line_power
    bowl_power = bowl @ bowl / contours.length
    slope = centred @ line / (line_power * contours.length)
    curve = centred @ bowl / (bowl_power * contours.length)
    offset = contours.mean - slope / 2
    linear_error = np.maximum(variance - slope**2 * line_power, 0)
    return {
        "linear_slope": slope,
        "linear_offset": offset,
        "linear_error": linear_error,
        "quadratic_a": curve,
        "quadratic_b": slope - curve,
        "quadratic_c": offset + curve * (0.25 - line_power),
        "quadratic_error": np.maximum(linear_error - curve**2 * bowl_power, 0),
        "centroid": divided(contours.size @ position / contours.length, contours.mean_size),
    }


def segment_statistics(contours: Contours) -> Statistics:
    """A segment lasts while the contour stays in its lowest quarter, highest quarter or middle."""
    zone = contours.above[25].view(np.int8) + contours.above[75]
    opens = np.ones(zone.shape, bool)
    np.not_equal(zone[:, 1:], zone[:, :-1], out=opens[:, 1:])
    starts = np.flatnonzero(opens)
    frames = np.diff(starts, append=opens.size)
    bounds = np.searchsorted(starts, np.arange(len(opens) + 1) * contours.length)
    first, count = bounds[:-1], np.diff(bounds)
    mean = contours.length / count
    variance = np.add.reduceat(frames * frames, first) / count - mean**2
    return {
        "segment_mean": HOP_S * mean,
        "segment_max": HOP_S * np.maximum.reduceat(frames, first),
        "segment_min": HOP_S * np.minimum.reduceat(frames, first),
        "segment_sd": HOP_S * np.sqrt(np.maximum(variance, 0)),
    }
