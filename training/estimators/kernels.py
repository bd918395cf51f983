"""Classifiers that weigh a row's likeness to stored rows: k-NN, both SVMs, the RBF network."""

import warnings
from typing import Any, Literal

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from training.estimators.base import (
    Classes,
    Classifier,
    Matrix,
    Weights,
    one_hot,
    squared_distances,
)

Kernel = Literal["linear", "poly", "rbf", "sigmoid"]

POLYNOMIAL_DEGREE = 3
TIE_MARGIN = 1 + 1e-9
TIE_FLOOR = 1e-9
_MOST_ROWS = 4000
_MOST_SVM_STEPS = 200_000


class NearestNeighbours(Classifier):
    """Rows as near as the k-th also vote, so the answer never rests on how a tie is broken."""

    most_rows = _MOST_ROWS

    def __init__(self, k: int = 5) -> None:
        self.k = k

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        self.centres_ = table.astype(np.float32)
        self.votes_ = one_hot(classes) * weights[:, None]
        self.k_ = min(self.k, len(table))

    def _scores(self, table: Matrix) -> Matrix:
        distances = squared_distances(table, self.centres_)
        farthest = np.partition(distances, self.k_ - 1, axis=1)[:, [self.k_ - 1]]
        votes = (distances <= farthest * TIE_MARGIN + TIE_FLOOR) @ self.votes_
        return votes / votes.sum(axis=1, keepdims=True)


class KernelMachine(Classifier):
    """Scores are kernel(row, centres_) @ coef_ + intercept_. A linear one keeps no centres.

    `width` is a multiple of the training rows' total variance, so it suits any number of features.
    """

    most_rows: int | None = _MOST_ROWS
    centres_: Matrix | None
    coef_: Matrix
    intercept_: Matrix

    def __init__(self, kernel: Kernel = "rbf", C: float = 1.0, width: float = 1.0) -> None:
        self.kernel = kernel
        self.C = C
        self.width = width

    def _scores(self, table: Matrix) -> Matrix:
        inputs = table if self.centres_ is None else self._likeness(table, self.centres_)
        return inputs @ self.coef_ + self.intercept_

    def _likeness(self, rows: Matrix, centres: Matrix) -> Matrix:
        if self.kernel == "rbf":
            exponents = squared_distances(rows, centres)
            exponents *= -self.gamma_
            return np.exp(exponents, out=exponents)
        products = rows @ centres.T
        products *= self.gamma_
        if self.kernel == "poly":
            products += 1
            return products * products * products
        return np.tanh(products) if self.kernel == "sigmoid" else products

    def _set_width(self, table: Matrix) -> None:
        self.gamma_ = 1 / (self.width * (float(table.var(axis=0).sum()) or 1.0))

    def _keep(self, rows: Matrix, dual: Matrix) -> None:
        """Store the rows that have any weight; for a linear kernel, only their weighted sum."""
        if self.kernel == "linear":
            self.centres_, self.coef_ = None, self.gamma_ * rows.T @ dual
        else:
            used = dual.any(axis=1)
            self.centres_, self.coef_ = rows[used].astype(np.float32), dual[used]


class SupportVectorMachine(KernelMachine):
    """scikit-learn's SVC, each class against the rest, on a Gram matrix that BLAS computes."""

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        self._set_width(table)
        gram = self._likeness(table, table)
        count = len(self.classes_)
        dual, self.intercept_ = np.zeros((len(table), count)), np.zeros(count)
        for each in range(1 if count == 2 else 0, count):
            inside = classes == each
            machine = SVC(C=self.C, kernel="precomputed", max_iter=_MOST_SVM_STEPS)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                machine.fit(gram, inside, weights * np.where(inside, count - 1, 1))
            dual[machine.support_, each] = machine.dual_coef_[0]
            self.intercept_[each] = machine.intercept_[0]
        self._keep(table, dual)


class LeastSquaresSvm(KernelMachine):
    """Kernel ridge regression on ±1, with a bias (Suykens and Vandewalle, 1999)."""

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        self._set_width(table)
        targets = 2 * one_hot(classes) - 1
        if self.kernel == "linear" and table.shape[1] < len(table):
            self.centres_ = None
            self.coef_, self.intercept_ = _ridge(
                table, targets, weights, 1 / (self.C * self.gamma_)
            )
            return
        system = self._likeness(table, table)
        system[np.diag_indices_from(system)] += 1 / (self.C * weights)
        solved = _solve(system, np.column_stack([np.ones(len(table)), targets]))
        self.intercept_ = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
        self._keep(table, solved[:, 1:] - solved[:, :1] * self.intercept_)


class RbfNetwork(KernelMachine):
    """Gaussian units at k-means centres, with ridge outputs.

    A unit is exp(-|x - centre|² / (width · d²)), where d is the largest distance between two
    centres: Eq. 22 of Aggarwal and Singh (2020).
    """

    most_rows = None
    kernel: Kernel = "rbf"

    def __init__(
        self, units: int = 40, width: float = 0.5, ridge: float = 1.0, random_state: int = 0
    ) -> None:
        self.units = units
        self.width = width
        self.ridge = ridge
        self.random_state = random_state

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        means = KMeans(
            min(self.units, len(table)),
            init="random",
            n_init=1,
            max_iter=20,
            random_state=self.random_state,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            centres = means.fit(table, sample_weight=weights).cluster_centers_
        widest = float(squared_distances(centres, centres).max())
        self.gamma_ = 1 / (self.width * (widest if widest > TIE_FLOOR else 1.0))
        self.centres_ = centres = centres.astype(np.float32)
        units = self._likeness(table, centres)
        self.coef_, self.intercept_ = _ridge(units, 2 * one_hot(classes) - 1, weights, self.ridge)


def _ridge(
    table: Matrix, targets: Matrix, weights: Weights, penalty: float
) -> tuple[Matrix, Matrix]:
    centre, target_centre = (np.average(each, 0, weights) for each in (table, targets))
    roots = np.sqrt(weights)[:, None]
    centred = (table - centre) * roots
    system = centred.T @ centred
    system[np.diag_indices_from(system)] += penalty
    coef = _solve(system, centred.T @ ((targets - target_centre) * roots))
    return coef, target_centre - centre @ coef


def _solve(positive_definite: Matrix, right: Matrix) -> Matrix:
    factor = scipy.linalg.cho_factor(positive_definite.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, right, check_finite=False)
