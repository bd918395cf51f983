"""What our classifiers and transformers share: checked input, classes, and float64 arithmetic."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Matrix = NDArray[Any]
"""Floats, as (rows, columns)."""

Classes = NDArray[np.intp]
"""Each row's class, counted from 0."""

Weights = NDArray[np.float64]


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Gives each class a score. `predict_proba` is their softmax, and is not calibrated."""

    most_rows: int | None = None
    """The most that it should be given, where cost grows with the square of the rows."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`groups` names each row's person, for a model that sets some people aside."""
        table, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier cannot learn from one class")
        weights = np.ones(len(table)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != classes.shape or not (weights > 0).all():
            raise ValueError("sample_weight needs one weight above zero for each row")
        people = np.arange(len(table)) if groups is None else np.asarray(groups)
        self._fit(table, classes, weights, people)
        return self

    def class_scores(self, X: ArrayLike) -> Matrix:
        """As (rows, classes), with two classes too."""
        check_is_fitted(self)
        return self._scores(validate_data(self, X, reset=False, dtype=np.float64))

    def predict_proba(self, X: ArrayLike) -> Matrix:
        return softmax(self.class_scores(X), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    @abstractmethod
    def _fit(
        self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]
    ) -> None: ...

    @abstractmethod
    def _scores(self, table: Matrix) -> Matrix: ...


class Transformer(TransformerMixin, BaseEstimator, ABC):
    most_rows: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self._fit(validate_data(self, X, dtype=np.float64))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return self._transform(validate_data(self, X, reset=False, dtype=np.float64))

    def _fit(self, table: Matrix) -> None:
        """Some transformers learn nothing."""

    @abstractmethod
    def _transform(self, table: Matrix) -> Matrix: ...


def one_hot(classes: Classes) -> Matrix:
    return np.eye(classes.max() + 1)[classes]


def squared_distances(rows: Matrix, centres: Matrix) -> Matrix:
    centres = centres.astype(np.float64)
    distances = rows @ (-2 * centres.T)
    distances += np.square(centres).sum(axis=1)
    distances += np.square(rows).sum(axis=1, keepdims=True)
    return distances
