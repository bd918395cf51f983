"""Figures with 95% intervals from resampling whoever spoke."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from training.metrics import interval, resample_people


@dataclass(frozen=True)
class Figure:
    measure: str
    value: str
    basis: str


def _resampled_weights(people):
    return np.concatenate(list(resample_people(np.zeros(len(people)), np.array(people))))


def share(measure, hits, people, unit):
    """The wider of the bootstrap's interval and Wilson's, which few speakers cannot shrink to 0."""
    hits = np.array(hits, bool)
    weights = _resampled_weights(people)
    low, high = interval(weights @ hits / weights.sum(axis=1))
    wilson = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    low, high = min(low, wilson.low), max(high, wilson.high)
    value = f"{hits.mean():.1%} ({100 * low:.1f} to {100 * high:.1f})"
    return Figure(measure, value, f"{hits.sum()} of {len(hits)} {unit}")


def correlation(measure, ours, theirs, people, unit):
    def pearson(weights=None):
        covariance = np.cov(ours, theirs, aweights=weights)
        return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])

    low, high = interval(np.array([pearson(w) for w in _resampled_weights(people)[:500]]))
    basis = f"{len(ours)} {unit}, {len(set(people))} speakers"
    return Figure(measure, f"{pearson():.3f} ({low:.3f} to {high:.3f})", basis)


def recalls(measure, metrics, screenings):
    value = " / ".join(
        "{:.2f} ({:.2f} to {:.2f})".format(getattr(metrics, name), *metrics.intervals[name])
        for name in ("sensitivity", "specificity")
    )
    return Figure(
        measure, value, f"{screenings} screenings, {max(metrics.speakers.values())} children"
    )
