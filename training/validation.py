"""Nested validation by person. Every choice is made without the people whom it is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray

from edge_agent.errors import InputError
from training.corpus import FEWEST_SPEAKERS
from training.estimators.base import Classes, Matrix
from training.estimators.calibration import (
    Calibration,
    calibrate,
    threshold_for_sensitivity,
    threshold_for_uar,
)
from training.folds import balanced_weights, deal_folds, fewest_people, speaker_means
from training.metrics import Verdicts, separation, strata
from training.parallel import run_all
from training.pipeline import Candidate, Dataset, Model, fit_candidates, selected_columns

Mask = NDArray[np.bool_]

FOLDS = 5


@dataclass(frozen=True)
class Trial:
    """Rows to test on, and the folds of the other rows on which all choices are made."""

    test: Mask
    tuning: tuple[Mask, ...]


@dataclass(frozen=True)
class Choice:
    candidate: int
    calibration: Calibration
    threshold: float


@dataclass(frozen=True)
class Predictions:
    """One entry for each row in each trial that tested it."""

    rows: NDArray[np.intp]
    trials: NDArray[np.intp]
    probabilities: Matrix
    thresholds: NDArray[np.float64]

    def of_rows(self, kept: Mask) -> "Predictions":
        at = kept[self.rows]
        return Predictions(
            self.rows[at], self.trials[at], self.probabilities[at], self.thresholds[at]
        )

    def by_speaker(self, data: Dataset) -> "Predictions":
        """As the agent does it: the mean over a speaker's recordings. `rows` holds their first."""
        first, means = speaker_means(_screenings(data, self.rows, self.trials), self.probabilities)
        return Predictions(self.rows[first], self.trials[first], means, self.thresholds[first])

    def verdicts(self, data: Dataset, class_names: Sequence[str]) -> Verdicts:
        risk = 1 - self.probabilities[:, 0]
        labels = np.array(class_names)[data.classes[self.rows]]
        return Verdicts(
            labels, risk, risk >= self.thresholds, data.people[self.rows], class_names[0]
        )


def cross_validation(data: Dataset, repeats: int = 1, seed: int = 0) -> list[Trial]:
    """Each fold is tested in turn, and the other folds do the tuning.

    The fit without folds a and b then tunes for both, so five folds take 15 fits instead of 30.
    """
    count = min(FOLDS, fewest_people(data.classes, data.people))
    trials = []
    for repeat in range(repeats):
        fold = deal_folds(data.classes, data.people, count, seed * repeats + repeat)
        if fewest_people(data.classes, fold) < FEWEST_SPEAKERS:
            raise InputError("too few speakers: a class must be spread over three folds of people")
        masks = [fold == each for each in range(count)]
        trials += [Trial(test, tuple(mask for mask in masks if mask is not test)) for test in masks]
    return trials


def monte_carlo(data: Dataset, runs: int, folds: int, seed: int = 0) -> list[Trial]:
    """Each run tests one person of each class, drawn at random (Suthar et al., 2022)."""
    person, groups = strata(data.classes, data.people)
    random = np.random.default_rng(seed)
    trials = []
    for run in range(runs):
        test = np.isin(person, [random.choice(members) for members in groups])
        classes, people = data.classes[~test], data.people[~test]
        count = min(folds, fewest_people(classes, people))
        fold = np.full(len(test), -1)
        fold[~test] = deal_folds(classes, people, count, seed * runs + run)
        trials.append(Trial(test, tuple(fold == each for each in range(count))))
    return trials


class Validation:
    """Every candidate's scores for the people left out of every fit that the trials need."""

    def __init__(
        self,
        data: Dataset,
        candidates: Sequence[Candidate],
        trials: Sequence[Trial],
        title: str | None = None,
    ) -> None:
        """With a `title` the fits run in parallel, under a progress bar."""
        self.data, self.candidates, self.trials = data, candidates, trials
        masks = [trial.test | fold for trial in trials for fold in (trial.test, *trial.tuning)]
        left_out = {mask.tobytes(): mask for mask in masks}
        work = partial(_fit_without, data, candidates)
        needed = list(left_out.values())
        fits = run_all(work, needed, title) if title else map(work, needed)
        self._fits = dict(zip(left_out, fits, strict=True))

    def predict(
        self, among: Sequence[int] | None = None, sensitivity: float | None = None
    ) -> tuple[Predictions, list[Choice]]:
        """What the whole procedure gives for each trial's test rows, and what it chose there."""
        choices = [self.choose(trial, among, sensitivity) for trial in self.trials]
        return self.apply(choices), choices

    def apply(self, choices: Sequence[Choice]) -> Predictions:
        rows, trials = _entries([trial.test for trial in self.trials])
        probabilities = [
            choice.calibration.probabilities(self._scores(trial.test, trial.test)[choice.candidate])
            for trial, choice in zip(self.trials, choices, strict=True)
        ]
        thresholds = np.array([choice.threshold for choice in choices])[trials]
        return Predictions(rows, trials, np.concatenate(probabilities), thresholds)

    def choose(
        self, trial: Trial, among: Sequence[int] | None = None, sensitivity: float | None = None
    ) -> Choice:
        rows, folds = _entries(trial.tuning)
        scores = np.concatenate([self._scores(trial.test | f, f) for f in trial.tuning], axis=1)
        classes, screenings = self.data.classes[rows], _screenings(self.data, rows, folds)
        weights = balanced_weights(classes, screenings)
        among = range(len(self.candidates)) if among is None else among
        best = among[0]
        if len(among) > 1:
            best = max(among, key=lambda each: _merit(scores[each], classes, screenings, weights))
        calibration = calibrate(scores[best], classes, weights)
        first, risk = speaker_means(screenings, 1 - calibration.probabilities(scores[best])[:, 0])
        concern = classes[first] > 0
        if sensitivity is None:
            return Choice(best, calibration, threshold_for_uar(concern, risk))
        people = len(set(self.data.people[rows][classes > 0]))
        return Choice(
            best, calibration, threshold_for_sensitivity(concern, risk, people, sensitivity)
        )

    def final_model(self, sensitivity: float | None = None) -> tuple[Model, Choice]:
        """The same procedure with nobody left to test: all folds tune, and all rows are fitted."""
        nobody = np.zeros(len(self.data.table), bool)
        choice = self.choose(Trial(nobody, tuple(t.test for t in self.trials)), None, sensitivity)
        chosen = [self.candidates[choice.candidate]]
        ((_, fit),) = fit_candidates(chosen, self.data, self.data.table[nobody])
        return Model(fit.steps, choice.calibration), choice

    def selections(self, candidate: int) -> list[NDArray[np.intp] | None]:
        """The columns that a candidate kept in each trial."""
        return [self._fits[trial.test.tobytes()][1][candidate] for trial in self.trials]

    def _scores(self, left_out: Mask, wanted: Mask) -> NDArray[np.float64]:
        """As (candidates, wanted rows, classes)."""
        return self._fits[left_out.tobytes()][0][:, wanted[left_out]]


def _fit_without(
    data: Dataset, candidates: Sequence[Candidate], left_out: Mask
) -> tuple[NDArray[np.float64], list[Any]]:
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        found = {
            candidate: (fit.scores, selected_columns(fit.steps))
            for candidate, fit in fit_candidates(
                candidates, data.where(~left_out), data.table[left_out]
            )
        }
    return np.array([found[each][0] for each in candidates]), [
        found[each][1] for each in candidates
    ]


def _merit(scores: Matrix, classes: Classes, screenings: NDArray[Any], weights: Any) -> float:
    """The AUC of speakers, steadied by that of recordings, which also ranks two perfect ones."""
    first, means = speaker_means(screenings, scores)
    return separation(classes[first], means) + separation(classes, scores, weights)


def _entries(masks: Sequence[Mask]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of each mask in turn, and which mask each came from."""
    which, rows = np.nonzero(np.array(masks))
    return rows, which


def _screenings(
    data: Dataset, rows: NDArray[np.intp], trials: NDArray[np.intp]
) -> NDArray[np.intp]:
    """A number for each speaker in each trial."""
    _, speaker = np.unique(data.speakers, return_inverse=True)
    return trials * (speaker.max() + 1) + speaker[rows]
