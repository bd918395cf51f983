"""Linear prediction of many signals at once. Lags and coefficients run down the first axis.

All of it is in float64: in float32 the coefficients of real speech move by as much as 0.1.
"""

import numpy as np
from numpy.typing import NDArray

from edge_agent.features.framing import Floats

Doubles = NDArray[np.float64]

_WHITE_NOISE = 1e-12  # Keeps the recursion stable on a pure tone.
_SILENCE = 1e-100  # Gives digital silence coefficients of 0.


def autocorrelation(signals: Floats, order: int, taper: Floats | float = 1.0) -> Doubles:
    """Lags 0 to `order` of each tapered row of `signals`, as (order + 1, rows)."""
    rows, length = signals.shape
    padded = np.zeros((rows, length + order))
    np.multiply(signals, taper, out=padded[:, :length])
    step = padded.itemsize
    strides = (padded.strides[0], step, step)
    lagged = np.ndarray((rows, order + 1, length), np.float64, padded, strides=strides)
    return np.ascontiguousarray(np.vecdot(lagged, lagged[:, :1]).T)


def levinson(lags: Doubles) -> tuple[Doubles, Doubles]:
    """The predictors, as (order, signals), and the energy of each one's error.

    The sign is that of x[n] ≈ a1 x[n - 1] + ... + ap x[n - p]; librosa's is the opposite.
    """
    order = len(lags) - 1
    predictor = np.empty((order, lags.shape[1]))
    error = lags[0] * (1 + _WHITE_NOISE) + _SILENCE
    for known in range(order):
        earlier = predictor[:known]
        residue = lags[known + 1] - np.einsum("ij,ij->j", earlier, lags[known:0:-1])
        reflection = np.divide(residue, error, out=predictor[known])
        earlier -= reflection * earlier[::-1]
        error -= reflection * residue
    return predictor, error


def predictor_cepstrum(predictor: Floats, count: int) -> Doubles:
    """c1 to c`count` of the all-pole filter (Rabiner and Juang, 1993), as (count, signals)."""
    order = len(predictor)
    index = np.arange(1, count + 1)[:, None]
    # In terms of m * c[m] the recursion is a plain convolution with the predictor.
    scaled = np.zeros((count, predictor.shape[1]))
    scaled[:order] = predictor[:count] * index[:order]
    for known in range(1, count):
        terms = min(known, order)
        earlier = scaled[known - terms : known]
        scaled[known] += np.einsum("ij,ij->j", earlier[::-1], predictor[:terms])
    return scaled / index
