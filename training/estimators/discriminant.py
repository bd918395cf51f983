"""Linear discriminant analysis with shrinkage, priors and row weights."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray

from training.estimators.base import Classes, Classifier, Matrix, Transformer, Weights, one_hot

_LEAST_SHRINKAGE = 1e-6  # Keeps the covariance invertible with more features than rows.


@dataclass(frozen=True)
class Scatter:
    """The classes' means and their shared covariance, from which any subset's LDA follows."""

    means: Matrix
    within: Matrix

    @classmethod
    def of(cls, table: Matrix, classes: Classes, weights: Weights) -> "Scatter":
        shares = one_hot(classes) * weights[:, None]
        means = shares.T @ table / shares.sum(axis=0)[:, None]
        residuals = (table - means[classes]) * np.sqrt(weights / weights.sum())[:, None]
        return cls(means, residuals.T @ residuals)

    def of_columns(self, columns: NDArray[np.intp]) -> "Scatter":
        return Scatter(self.means[:, columns], self.within[np.ix_(columns, columns)])

    def shrunk(self, shrinkage: float) -> Matrix:
        """The covariance, drawn towards a sphere of the same size."""
        share = max(shrinkage, _LEAST_SHRINKAGE)
        covariance = (1 - share) * self.within
        sphere = float(self.within.diagonal().mean()) or 1.0
        covariance[np.diag_indices_from(covariance)] += share * sphere
        return covariance

    def discriminants(self, shrinkage: float) -> tuple[Matrix, Matrix]:
        """Weights as (features, classes) and intercepts, for equal priors."""
        centre = self.means.mean(axis=0)
        factor = scipy.linalg.cho_factor(self.shrunk(shrinkage), check_finite=False)
        coef = scipy.linalg.cho_solve(factor, (self.means - centre).T, check_finite=False)
        return coef, -np.einsum("kf,fk->k", self.means + centre, coef) / 2


class LinearDiscriminant(Classifier):
    """`concern_prior` is shared by all classes but the first. By default priors are equal."""

    def __init__(self, shrinkage: float = 0.1, concern_prior: float | None = None) -> None:
        self.shrinkage = shrinkage
        self.concern_prior = concern_prior

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        self.coef_, self.intercept_ = Scatter.of(table, classes, weights).discriminants(
            self.shrinkage
        )
        if self.concern_prior is not None:
            self.intercept_[0] += np.log(1 - self.concern_prior)
            self.intercept_[1:] += np.log(self.concern_prior / (len(self.classes_) - 1))

    def _scores(self, table: Matrix) -> Matrix:
        return table @ self.coef_ + self.intercept_


class DiscriminantProjection(Transformer):
    """Onto the directions that best part the classes: one fewer than there are classes."""

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: Weights | None = None
    ) -> Self:
        super().fit(X)
        table = np.asarray(X, float)
        _, classes = np.unique(np.asarray(y), return_inverse=True)
        weights = np.ones(len(table)) if sample_weight is None else sample_weight
        scatter = Scatter.of(table, classes, weights)
        self.mean_ = scatter.means.mean(axis=0)
        offsets = scatter.means - self.mean_
        _, directions = scipy.linalg.eigh(offsets.T @ offsets, scatter.shrunk(self.shrinkage))
        self.basis_ = directions[:, ::-1][:, : len(offsets) - 1].copy()
        return self

    def _transform(self, table: Matrix) -> Matrix:
        return (table - self.mean_) @ self.basis_
