"""The landmark paper's front end: the correlation filter, RFECV and SMOTE."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from training.estimators.base import Classes, Matrix, Transformer
from training.estimators.discriminant import Scatter
from training.estimators.normalisation import Standardise
from training.folds import balanced_weights, deal_folds, fewest_people, speaker_means
from training.metrics import separation

_ONE_AT_A_TIME_BELOW = 16
_KEPT_EACH_STEP = 0.75


class Selector(Transformer):
    columns_: NDArray[np.intp]

    def _transform(self, table: Matrix) -> Matrix:
        return table[:, self.columns_]


class CorrelationFilter(Selector):
    """Drops constant columns, and each that correlates at `limit` or more with an earlier kept one.

    It also drops those that are zero in all but `rarest` of the rows.
    """

    def __init__(self, limit: float = 0.99, rarest: float = 0.0) -> None:
        self.limit = limit
        self.rarest = rarest

    def _fit(self, table: Matrix) -> None:
        useful = (np.ptp(table, axis=0) > 0) & ((table != 0).mean(axis=0) > self.rarest)
        varying = np.flatnonzero(useful)
        units = table[:, varying] - table[:, varying].mean(axis=0)
        units = (units / np.linalg.norm(units, axis=0)).astype(np.float32)
        repeats = np.triu(np.abs(units.T @ units) >= self.limit, 1)
        kept = np.ones(len(varying), bool)
        for column in np.flatnonzero(repeats.any(axis=1)):
            if kept[column]:
                kept &= ~repeats[column]
        self.columns_ = varying[kept] if len(varying) else np.zeros(1, np.intp)


class RecursiveElimination(Selector):
    """RFECV with LDA, on folds of whole people.

    scikit-learn's RFECV refits from the rows at each step and drops a fixed number of columns. This
    takes each step's LDA from one covariance, and drops a quarter until few columns are left.
    """

    def __init__(self, folds: int = 5, shrinkage: float = 0.3, random_state: int = 0) -> None:
        self.folds = folds
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        super().fit(X)
        table = np.asarray(X, float)
        _, classes = np.unique(np.asarray(y), return_inverse=True)
        people = np.arange(len(table)) if groups is None else np.asarray(groups)
        self.sizes_ = _sizes(table.shape[1])
        self.scores_ = np.zeros(len(self.sizes_))
        folds = min(self.folds, fewest_people(classes, people))
        fold = deal_folds(classes, people, folds, self.random_state)
        for each in range(folds if folds > 1 else 0):
            self.scores_ += self._validate(table, classes, people, fold == each) / folds
        # The most columns win a tie: with too few people to validate on, nothing is dropped.
        size = self.sizes_[int(self.scores_.argmax())]
        path = self._path(Standardise().fit_transform(table), classes, people)
        self.columns_ = next(columns for columns, _ in path if len(columns) == size)
        return self

    def _validate(
        self, table: Matrix, classes: Classes, people: NDArray[Any], held: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        scaled = Standardise().fit(table[~held]).transform(table)
        rows, speakers = (
            scaled[held],
            np.char.add(people[held].astype(str), classes[held].astype(str)),
        )
        first, means = speaker_means(speakers, rows)
        weights = balanced_weights(classes[held], speakers)
        return np.array(
            [
                separation(classes[held], rows[:, columns] @ coef, weights) / 2
                + separation(classes[held][first], means[:, columns] @ coef) / 2
                for columns, coef in self._path(scaled[~held], classes[~held], people[~held])
            ]
        )

    def _path(
        self, scaled: Matrix, classes: Classes, people: NDArray[Any]
    ) -> Iterator[tuple[NDArray[np.intp], Matrix]]:
        """The columns left at each step, with their LDA weights."""
        scatter = Scatter.of(scaled, classes, balanced_weights(classes, people))
        ranked = np.arange(scaled.shape[1])
        for size in self.sizes_:
            columns = np.sort(ranked[:size])
            coef, _ = scatter.of_columns(columns).discriminants(self.shrinkage)
            yield columns, coef
            ranked = columns[np.argsort(-np.square(coef).sum(axis=1), kind="stable")]


class Smote(BaseEstimator):
    """imbalanced-learn's SMOTE. Neighbours are found in standard units; counts stay whole."""

    def __init__(self, neighbours: int = 5, random_state: int = 0) -> None:
        self.neighbours = neighbours
        self.random_state = random_state

    def fit_resample(
        self, table: Matrix, classes: Classes, counts: NDArray[np.bool_]
    ) -> tuple[Matrix, Classes]:
        """The real rows, and after them as many made-up ones as balance the classes."""
        from imblearn.over_sampling import SMOTE

        neighbours = min(self.neighbours, int(np.bincount(classes).min()) - 1)
        if not neighbours:
            return table, classes
        deviation = table.std(axis=0)
        deviation[deviation == 0] = 1
        sampler = SMOTE(k_neighbors=neighbours, random_state=self.random_state)
        scaled, all_classes = sampler.fit_resample(table / deviation, classes)
        made_up = scaled[len(table) :] * deviation
        made_up[:, counts] = made_up[:, counts].round()
        return np.vstack([table, made_up]), all_classes


def _sizes(columns: int) -> list[int]:
    sizes = [columns]
    while (last := sizes[-1]) > 1:
        sizes.append(last - 1 if last <= _ONE_AT_A_TIME_BELOW else int(last * _KEPT_EACH_STEP))
    return sizes
