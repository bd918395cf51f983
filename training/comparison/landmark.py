"""Tables 3 to 6 and Figure 2 of Suthar et al. (2022)."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from training.comparison import plots
from training.comparison.content import Row, Section, Table
from training.comparison.study import Context, Study, score_row, variant_rows
from training.estimators.calibration import Calibration
from training.estimators.discriminant import LinearDiscriminant
from training.estimators.normalisation import Standardise
from training.estimators.selection import RecursiveElimination, Smote
from training.job import Job
from training.pipeline import Candidate, Dataset, fit_candidates
from training.recipes.base import behind, families, of_families
from training.recipes.landmark import classifiers, correlation_filter
from training.validation import Choice, Trial, Validation, cross_validation, monte_carlo

PRIORS = (0.5, 0.7, 0.9)
_MONTE_CARLO_FOLDS = {"default": 3, "paper": 10}
_MOST_FEATURES_SHOWN = 25


def _settings(job: Job) -> list[dict[str, Any]]:
    return [{"set": "landmark-raw", "bands": job.features.get("bands", "child")}]


def _sections(context: Context) -> list[Section]:
    job, views = context.job, context.material.views
    data = views[0].data
    filtered = correlation_filter(job.preset)
    selected = (filtered, RecursiveElimination(), Smote(), Standardise())
    fronts: dict[str, tuple[Dataset, tuple[Any, ...]]] = {
        "filtered": (data, (filtered, Smote(), Standardise())),
        "selected": (data, selected),
    }
    if len(views) > 1:
        fronts = {"raw": (views[1].data, (Smote(), Standardise())), **fronts}
    folds = cross_validation(data, seed=job.seed)
    rows = [
        {"features": name, **row}
        for name, (table, front) in fronts.items()
        for row in _classifier_rows(context, table, front, folds, f"{name.capitalize()} features")
    ]
    with_priors = behind(selected, {"lda": [LinearDiscriminant(0.3, prior) for prior in PRIORS]})
    lda = Validation(data, with_priors, folds, "Priors")
    tables = [
        Table(
            "feature-sets",
            rows,
            "Classifiers by feature set (the paper's Tables 4 and 5)",
            "Raw: the 21 counts and strengths. Filtered: all features that pass the correlation "
            "filter. Selected: those that recursive elimination then keeps.",
        ),
        Table(
            "priors",
            _prior_rows(context, lda),
            "LDA's priors (the paper's Table 6)",
            "Here a speaker is flagged if LDA's own mean probability reaches a half, with no "
            "calibration or chosen threshold, which would undo the prior.",
        ),
    ]
    if context.runs:
        tuning = _MONTE_CARLO_FOLDS[job.preset]
        runs = monte_carlo(data, context.runs, tuning, job.seed)
        tables.append(
            Table(
                "monte-carlo",
                _classifier_rows(context, data, selected, runs, "Monte Carlo"),
                "Monte Carlo validation and testing, on the selected features",
                f"Each of {context.runs} runs tests one person of each class, drawn at random, "
                f"after selecting, oversampling and tuning on up to {tuning} folds "
                "of the others.",
            )
        )
    return [Section("The paper's tables", "", tables), _selection(context, lda)]


def _classifier_rows(
    context: Context, data: Dataset, front: tuple[Any, ...], trials: list[Trial], title: str
) -> list[Row]:
    job = context.job
    candidates = of_families(behind(front, classifiers(job.preset)), job.classifiers)
    validation = Validation(data, candidates, trials, title)
    return variant_rows(
        validation, families(candidates), "classifier", context.material.classes, job
    )


def _prior_rows(context: Context, lda: Validation) -> list[Row]:
    classes = context.material.classes
    as_it_is = Choice(0, Calibration(1.0, np.zeros(len(classes))), 0.5)
    return [
        {
            "prior_of_a_concern": prior,
            **score_row(
                lda.apply([replace(as_it_is, candidate=n)] * len(lda.trials)), lda.data, classes
            ),
        }
        for n, prior in enumerate(PRIORS)
    ]


def _selection(context: Context, lda: Validation) -> Section:
    names, data = context.material.views[0].names, lda.data
    kept = [columns.tolist() for columns in lda.selections(0) if columns is not None]
    counts = Counter(column for columns in kept for column in columns)
    rows = [{"feature": names[column], "folds": count} for column, count in counts.most_common()]
    candidate: Candidate = lda.candidates[0]
    ((_, fit),) = fit_candidates([candidate], data, data.table[:0])
    elimination = next(step for step in fit.steps if isinstance(step, RecursiveElimination))
    curve = [
        {"features": size, "auc": float(score)}
        for size, score in zip(elimination.sizes_, elimination.scores_, strict=True)
    ]
    return Section(
        "Selected features",
        f"Of {len(names)} features, the {len(kept)} folds kept "
        f"{', '.join(str(len(columns)) for columns in kept)}. A feature that few folds agree on "
        "was probably kept by luck.",
        [
            Table("selected-features", rows),
            Table(
                "most-selected",
                rows[:_MOST_FEATURES_SHOWN],
                "Kept most often (the paper's Table 3)",
            ),
            Table("elimination", curve),
        ],
        [plots.elimination(curve)],
    )


STUDY = Study(_settings, _sections)
