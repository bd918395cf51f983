"""Sliding statistics of values over time. Time runs along the last axis."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.features.framing import Floats

Mask = NDArray[np.bool_]


def extended(values: Floats, before: int, after: int, fill: float | None = None) -> Floats:
    """Lengthened at both ends with `fill`, or else with the first and last values."""
    length = values.shape[-1]
    longer = np.empty((*values.shape[:-1], before + length + after), values.dtype)
    longer[..., :before] = values[..., :1] if fill is None else fill
    longer[..., before : before + length] = values
    longer[..., before + length :] = values[..., -1:] if fill is None else fill
    return longer


def window_sums(values: Floats, width: int) -> Floats:
    """The sum of each `width` values in a row. The result is `width` - 1 shorter."""
    # By doubling. A running total would lose quiet stretches in the rounding of loud ones.
    if width == 1:
        return values
    half = width // 2
    halves = window_sums(values, half)
    sums = halves[..., :-half] + halves[..., half:]
    return sums[..., :-1] + values[..., width - 1 :] if width % 2 else sums


def moving_mean(values: Floats, width: int) -> Floats:
    return window_sums(extended(values, width // 2, (width - 1) // 2), width) / width


def moving_max(values: Floats, reach: int) -> Floats:
    """The largest value within `reach` steps on either side."""
    largest, covered = extended(values, reach, reach), 1
    while step := min(covered, 2 * reach + 1 - covered):
        largest = np.maximum(largest[..., :-step], largest[..., step:])
        covered += step
    return largest


def true_runs(mask: Mask) -> NDArray[np.intp]:
    """The start and the end, exclusive, of each run of true values, as (runs, 2)."""
    fenced = np.concatenate(([False], mask, [False]))
    return np.flatnonzero(fenced[1:] != fenced[:-1]).reshape(-1, 2)
