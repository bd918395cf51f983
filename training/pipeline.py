"""Candidates: chains of steps that end in a classifier, and how they are fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import has_fit_parameter

from training.estimators.base import Classes, Matrix, Weights
from training.estimators.calibration import Calibration
from training.estimators.selection import Selector, Smote
from training.folds import balanced_weights, thin_out

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Dataset:
    table: Matrix
    classes: Classes
    """0 is the negative class."""
    speakers: NDArray[np.str_]
    people: NDArray[np.str_]
    counts: NDArray[np.bool_]
    """Which columns hold whole numbers."""

    def where(self, rows: NDArray[Any]) -> "Dataset":
        return Dataset(
            self.table[rows],
            self.classes[rows],
            self.speakers[rows],
            self.people[rows],
            self.counts,
        )

    @property
    def weights(self) -> Weights:
        return balanced_weights(self.classes, self.speakers)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One classifier with one setting. Those that begin with the same objects share fits."""

    family: str
    """What `--classifier` calls it."""
    steps: tuple[BaseEstimator, ...]

    def __str__(self) -> str:
        return " → ".join(" ".join(step.__repr__(10_000).split()) for step in self.steps)


class Model(ClassifierMixin, BaseEstimator):
    """A candidate's fitted steps, less its sampler, and their calibration."""

    def __init__(self, fitted: tuple[Any, ...], calibration: Calibration) -> None:
        self.fitted = fitted
        self.calibration = calibration

    @property
    def classes_(self) -> Classes:
        return self.fitted[-1].classes_

    def predict_proba(self, X: ArrayLike) -> Matrix:
        def score(rows: Matrix) -> Matrix:
            for step in self.fitted[:-1]:
                rows = step.transform(rows)
            return self.fitted[-1].class_scores(rows)

        return self.calibration.probabilities(_in_blocks(score, np.asarray(X)))


@dataclass(frozen=True)
class Fit:
    steps: tuple[Any, ...]
    scores: Matrix
    """Of the rows that were held out."""


def fit_candidates(
    candidates: Sequence[Candidate], taught: Dataset, held_out: Matrix
) -> Iterator[tuple[Candidate, Fit]]:
    """Every step sees only `taught`. A step that candidates share is fitted once."""
    return _fit_from(0, candidates, (), taught, held_out)


def selected_columns(steps: Sequence[Any]) -> NDArray[np.intp] | None:
    """Which of the original columns get past the fitted selectors, if there are any."""
    columns = None
    for step in steps:
        if isinstance(step, Selector):
            columns = step.columns_ if columns is None else columns[step.columns_]
    return columns


def _fit_from(
    depth: int,
    candidates: Sequence[Candidate],
    fitted: tuple[Any, ...],
    taught: Dataset,
    held_out: Matrix,
) -> Iterator[tuple[Candidate, Fit]]:
    branches: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        branches.setdefault(id(candidate.steps[depth]), []).append(candidate)
    for branch in branches.values():
        step = branch[0].steps[depth]
        if isinstance(step, Smote):
            yield from _fit_from(depth + 1, branch, fitted, _oversample(step, taught), held_out)
            continue
        step = _fit(clone(step), taught)
        if depth + 1 == len(branch[0].steps):
            fit = Fit((*fitted, step), _in_blocks(step.class_scores, held_out))
            yield from ((candidate, fit) for candidate in branch)
            continue
        table = step.transform(np.concatenate([taught.table, held_out]))
        keeps_columns = isinstance(step, Selector)
        counts = taught.counts[step.columns_] if keeps_columns else np.zeros(table.shape[1], bool)
        passed_on = replace(taught, table=table[: len(taught.table)], counts=counts)
        yield from _fit_from(
            depth + 1, branch, (*fitted, step), passed_on, table[len(taught.table) :]
        )


def _fit(step: Any, taught: Dataset) -> Any:
    if step.most_rows and len(taught.table) > step.most_rows:
        taught = taught.where(thin_out(taught.speakers, step.most_rows))
    offered = {"sample_weight": taught.weights, "groups": taught.people}
    wanted = {name: value for name, value in offered.items() if has_fit_parameter(step, name)}
    return step.fit(taught.table, taught.classes, **wanted)


def _oversample(sampler: Smote, taught: Dataset) -> Dataset:
    table, classes = sampler.fit_resample(taught.table.astype(float), taught.classes, taught.counts)
    # Made-up rows are dealt among their class's speakers, who so keep their equal weights.
    donors = np.arange(len(table))
    for each in np.unique(classes):
        made_up = np.flatnonzero(classes[len(taught.table) :] == each) + len(taught.table)
        donors[made_up] = np.resize(np.flatnonzero(taught.classes == each), len(made_up))
    return Dataset(table, classes, taught.speakers[donors], taught.people[donors], taught.counts)


def _in_blocks(score: Any, table: Matrix) -> Matrix:
    """A kernel's memory grows with the rows scored at once."""
    starts = range(0, len(table), _ROWS_AT_ONCE)
    blocks = [score(table[start : start + _ROWS_AT_ONCE]) for start in starts]
    return np.concatenate(blocks) if blocks else np.empty((0, 0))
