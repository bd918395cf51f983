"""What the three papers' studies share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_agent.inference.bundle import Metrics
from training.comparison.content import Row, Section
from training.job import Job
from training.material import Material
from training.metrics import summarise
from training.pipeline import Dataset
from training.results import class_figures
from training.validation import Predictions, Validation

_RESAMPLES = 500


@dataclass(frozen=True)
class Context:
    job: Job
    material: Material
    """Its first view has the features that `train` would use, and the study's own follow."""
    validation: Validation
    """What `train` would do on these rows."""
    runs: int


@dataclass(frozen=True)
class Study:
    settings: Callable[[Job], list[dict[str, Any]]]
    """The further feature sets that it needs."""
    sections: Callable[[Context], list[Section]]


def score_row(predictions: Predictions, data: Dataset, classes: Sequence[str]) -> Row:
    verdicts = predictions.by_speaker(data).verdicts(data, classes)
    row = metrics_row(summarise(verdicts, _RESAMPLES))
    row["accuracy"] = float(np.mean(verdicts.flagged == verdicts.concern))
    if len(classes) > 2:
        among = class_figures(predictions, data, classes)
        row |= with_bounds("uar_all_classes", among["uar"], among["interval"])
    return row


def variant_rows(
    validation: Validation,
    variants: dict[str, list[int]],
    column: str,
    classes: Sequence[str],
    job: Job,
) -> list[Row]:
    """A row for each variant, which is tuned among its own candidates inside the folds."""
    return [
        {
            column: name,
            **score_row(validation.predict(among, job.sensitivity)[0], validation.data, classes),
        }
        for name, among in variants.items()
    ]


def metrics_row(metrics: Metrics) -> Row:
    row: Row = {}
    for name, bounds in metrics.intervals.items():
        row |= with_bounds(name, getattr(metrics, name), bounds)
    return row


def with_bounds(name: str, value: float | None, bounds: Sequence[float | None]) -> Row:
    return {name: value, f"{name}_low": bounds[0], f"{name}_high": bounds[1]}
