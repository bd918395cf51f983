"""Figures per speaker, with intervals from resampling real people."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_agent.inference.bundle import Ages, Metrics

RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 2_000_000
_AGE_RANK = 3
_Z_95 = 1.959964


@dataclass(frozen=True)
class Verdicts:
    """One entry for each screening of someone whom the model had not heard."""

    labels: NDArray[np.str_]
    risk: NDArray[np.floating]
    flagged: NDArray[np.bool_]
    people: NDArray[np.str_]
    """The real person. One can have several entries, and they are resampled together."""
    negative: str = "typical"

    @property
    def concern(self) -> NDArray[np.bool_]:
        return self.labels != self.negative

    def where(self, kept: NDArray[np.bool_]) -> "Verdicts":
        columns = (self.labels, self.risk, self.flagged, self.people)
        labels, risk, flagged, people = (column[kept] for column in columns)
        return Verdicts(labels, risk, flagged, people, self.negative)  # type: ignore[arg-type]

    @property
    def has_both_sides(self) -> bool:
        return bool(self.concern.any() and not self.concern.all())


def speaker_metrics(
    labels: ArrayLike,
    risk: ArrayLike,
    flagged: ArrayLike,
    people: ArrayLike,
    negative: str = "typical",
) -> Metrics:
    """Each argument has one entry for each screening; see `Verdicts`."""
    return summarise(
        Verdicts(
            np.asarray(labels, str),
            np.asarray(risk, float),
            np.asarray(flagged, bool),
            np.asarray(people, str),
            negative,
        )
    )


def summarise(verdicts: Verdicts, resamples: int = RESAMPLES) -> Metrics:
    if not verdicts.has_both_sides:
        raise ValueError("metrics need speakers with and without a concern")
    found = _figures(verdicts, np.ones((1, len(verdicts.risk))))
    values = {name: float(value[0]) for name, value in found.items()}
    batches = [
        _figures(verdicts, weights)
        for weights in resample_people(verdicts.labels, verdicts.people, resamples)
    ]
    intervals = {name: interval(np.concatenate([b[name] for b in batches])) for name in values}
    _widen_perfect_scores(verdicts, values, intervals)
    classes = np.unique(verdicts.labels).tolist()
    right = verdicts.flagged == verdicts.concern
    # A large class that is found would hide a small one that is always missed.
    recalls = {name: float(right[verdicts.labels == name].mean()) for name in classes}
    return Metrics(
        **values,
        recalls=recalls if len(classes) > 2 else {},
        speakers={name: len(set(verdicts.people[verdicts.labels == name])) for name in classes},
        intervals=intervals,
    )


def interval(resampled: NDArray[np.floating]) -> tuple[float, float]:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share of so many people (Wilson, 1927)."""
    pull = _Z_95**2 / count
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1).round(12)
    return float(low), float(high)


def strata(labels: NDArray[Any], people: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Each entry's person, as a number, and those numbers grouped by the labels they have."""
    _, person = np.unique(people, return_inverse=True)
    _, label = np.unique(labels, return_inverse=True)
    has_label = np.zeros((person.max() + 1, label.max() + 1), bool)
    has_label[person, label] = True
    _, stratum = np.unique(has_label, axis=0, return_inverse=True)
    return person, [np.flatnonzero(stratum == each) for each in range(stratum.max() + 1)]


def resample_people(
    labels: NDArray[Any], people: NDArray[Any], resamples: int = RESAMPLES
) -> Iterator[NDArray[np.floating]]:
    """Batches of bootstrap weights, as (resamples, entries). Each class keeps its size."""
    person, groups = strata(labels, people)
    random = np.random.default_rng(0)
    step = max(1, _WEIGHTS_AT_ONCE // len(person))
    for done in range(0, resamples, step):
        counts = np.empty((min(step, resamples - done), person.max() + 1))
        for members in groups:
            even = np.full(len(members), 1 / len(members))
            counts[:, members] = random.multinomial(len(members), even, len(counts))
        yield counts[:, person]


def auc(concern: ArrayLike, score: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The chance that a speaker with a concern outscores one without; ties count half."""
    concern = np.asarray(concern, bool)
    row = np.ones(len(concern)) if weights is None else np.asarray(weights, float)
    return float(_weighted_auc(concern, np.asarray(score, float), row[None])[0])


def separation(
    classes: NDArray[np.intp], scores: NDArray[np.floating], weights: ArrayLike | None = None
) -> float:
    """The mean AUC of each class against the rest, given scores as (rows, classes)."""
    margins = scores - scores.mean(axis=1, keepdims=True)
    judged = np.unique(classes)[1:] if scores.shape[1] == 2 else np.unique(classes)
    return float(np.mean([auc(classes == each, margins[:, each], weights) for each in judged]))


def age_range(ages: Iterable[float | None]) -> Ages | None:
    """The third youngest and third oldest, given one age for each real person evaluated."""
    known = sorted(int(age) for age in ages if age is not None and np.isfinite(age))
    if len(known) < 2 * _AGE_RANK - 1:
        return None
    return Ages(min=known[_AGE_RANK - 1], max=known[-_AGE_RANK])


def referrals(
    metrics: Metrics, children: int = 400, prevalence: float = 1 / 12
) -> dict[str, float]:
    """What a school of this size can expect."""
    affected = children * prevalence
    return {
        "true_referrals": affected * metrics.sensitivity,
        "missed": affected * (1 - metrics.sensitivity),
        "false_referrals": (children - affected) * (1 - metrics.specificity),
    }


def _figures(verdicts: Verdicts, weights: NDArray[np.floating]) -> dict[str, NDArray[np.floating]]:
    concern, flagged = verdicts.concern, verdicts.flagged
    sensitivity = weights @ (concern & flagged) / (weights @ concern)
    specificity = weights @ (~concern & ~flagged) / (weights @ ~concern)
    return {
        "uar": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "auc": _weighted_auc(concern, verdicts.risk, weights),
    }


def _weighted_auc(
    concern: NDArray[np.bool_], score: NDArray[np.floating], weights: NDArray[np.floating]
) -> NDArray[np.floating]:
    negatives = np.flatnonzero(~concern)
    negatives = negatives[np.argsort(score[negatives])]
    below = np.pad(np.cumsum(weights[:, negatives], axis=1), ((0, 0), (1, 0)))
    beaten = sum(
        below[:, np.searchsorted(score[negatives], score[concern], side)]
        for side in ("left", "right")
    )
    positive = weights[:, concern]
    return np.clip(
        (positive * beaten).sum(axis=1) / (2 * positive.sum(axis=1) * below[:, -1]), 0, 1
    )


def _widen_perfect_scores(
    verdicts: Verdicts, values: dict[str, float], intervals: dict[str, tuple[float, float]]
) -> None:
    """Resampling ten right answers gives 1.00 to 1.00. Wilson's interval is honest there."""
    below, above = [], []
    for name, side in (("sensitivity", verdicts.concern), ("specificity", ~verdicts.concern)):
        if values[name] in (0, 1):
            intervals[name] = wilson(values[name], len(set(verdicts.people[side])))
        below.append(values[name] - intervals[name][0])
        above.append(intervals[name][1] - values[name])
    if {values["sensitivity"], values["specificity"]} & {0, 1}:
        uar = values["uar"]
        intervals["uar"] = (
            float(uar - math.hypot(*below) / 2),
            float(uar + math.hypot(*above) / 2),
        )
    if values["auc"] == 1:
        fewest = min(len(set(verdicts.people[s])) for s in (verdicts.concern, ~verdicts.concern))
        intervals["auc"] = wilson(1, fewest)
