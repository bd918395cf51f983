"""Mean-variance and length normalisation, two-dimensional warping, and PCA."""

from itertools import pairwise

import numpy as np
import scipy.linalg
from scipy.special import ndtri

from training.estimators.base import Matrix, Transformer

SMALLEST_LENGTH = 1e-12
_CONSTANT_BELOW = 1e-6  # As a share of the mean: what rounding to float32 leaves of a constant.
_TIE_BREAK = 1e-7


class Standardise(Transformer):
    """Zero mean and unit variance, cut off at `limit`, so that one wild value cannot decide.

    With `together`, all columns get the widest one's gain, and so keep their relative weights.
    """

    def __init__(self, limit: float = 5.0, together: bool = False) -> None:
        self.limit = limit
        self.together = together

    def _fit(self, table: Matrix) -> None:
        self.mean_, deviation = table.mean(axis=0), table.std(axis=0)
        varies = deviation > _CONSTANT_BELOW * np.abs(self.mean_)
        scale = deviation.max() if self.together else deviation
        self.gain_ = np.divide(1, scale, out=np.zeros_like(deviation), where=varies)

    def _transform(self, table: Matrix) -> Matrix:
        scaled = table - self.mean_
        scaled *= self.gain_
        return np.clip(scaled, -self.limit, self.limit, out=scaled)


class UnitLength(Transformer):
    def _transform(self, table: Matrix) -> Matrix:
        return table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), SMALLEST_LENGTH)


class Warping(Transformer):
    """Two-dimensional feature warping.

    First each value becomes its rank among the training recordings, read off frozen quantiles,
    since one live word has no corpus to be ranked in. Then those are ranked within the row, and
    each rank becomes a normal score. Normal scores after the first step would not change that.
    """

    def __init__(self, quantiles: int = 13) -> None:
        self.quantiles = quantiles

    def _fit(self, table: Matrix) -> None:
        ranked = np.sort(table.astype(np.float32), axis=0)
        knots = ranked[np.linspace(0, len(table) - 1, self.quantiles).round().astype(int)]
        for below, knot in pairwise(knots):
            least_step = np.maximum(np.abs(below) * np.float32(_CONSTANT_BELOW), 1e-20)
            np.maximum(knot, below + least_step, out=knot)
        self.knots_ = knots

    def tie_breaks(self) -> Matrix:
        """Equal ranks keep their columns' order, here and in ONNX alike."""
        return np.linspace(0, _TIE_BREAK, self.n_features_in_)

    def normal_scores(self) -> Matrix:
        count = self.n_features_in_
        return ndtri((np.arange(count) + 0.5) / count).astype(np.float32)

    def _transform(self, table: Matrix) -> Matrix:
        steps = np.arange(self.quantiles, dtype=float)
        columns = zip(np.ascontiguousarray(table.T), self.knots_.T, strict=True)
        ranks = np.array([np.interp(column, knots, steps) for column, knots in columns])
        ranks = np.ascontiguousarray(ranks.T) + self.tie_breaks()
        np.put_along_axis(ranks, ranks.argsort(axis=1), self.normal_scores()[None], axis=1)
        return ranks


class Pca(Transformer):
    """Keeps `variance` of the centred rows' variance, in at most `most` dimensions.

    The basis is held in float16, since it is most of a bundle's size. The outputs' mean variance is
    1, which suits sigmoid units.
    """

    most_rows = 3000

    def __init__(self, variance: float = 0.8, most: int | None = None) -> None:
        self.variance = variance
        self.most = most

    def _fit(self, table: Matrix) -> None:
        self.mean_ = table.mean(axis=0)
        centred = table - self.mean_
        size = float(np.abs(centred).max()) or 1.0
        centred = (centred / size).astype(np.float32)
        wide = table.shape[1] > len(table)
        gram = centred @ centred.T if wide else centred.T @ centred
        largest = (max(0, len(gram) - self.most), len(gram) - 1) if self.most else None
        powers, vectors = scipy.linalg.eigh(gram, subset_by_index=largest, check_finite=False)
        powers, vectors = np.maximum(powers[::-1], SMALLEST_LENGTH), vectors[:, ::-1]
        count = np.searchsorted(np.cumsum(powers), self.variance * np.trace(gram) * (1 - 1e-5)) + 1
        powers, vectors = powers[:count], np.ascontiguousarray(vectors[:, :count])
        basis = centred.T @ vectors / np.sqrt(powers) if wide else vectors
        self.basis_ = basis.astype(np.float16)
        self.gain_ = 1 / (size * np.sqrt(float(powers.mean()) / len(table)))

    def _transform(self, table: Matrix) -> Matrix:
        return (table - self.mean_) @ self.basis_.astype(np.float64) * self.gain_
