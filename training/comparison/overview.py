"""The sections that every recipe's report has. All are about what `train` would do."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from edge_agent.inference.bundle import Metrics
from training.audit.checks import sex_of
from training.comparison import plots
from training.comparison.content import Row, Section, Table
from training.comparison.study import Context, metrics_row, score_row, variant_rows, with_bounds
from training.folds import balanced_weights, speaker_means
from training.metrics import Verdicts, auc, referrals, summarise, wilson
from training.recipes.base import families
from training.results import confusion
from training.validation import Predictions

WANTED_SENSITIVITIES = (0.8, 0.9, 0.95)
_AGE_BANDS = {
    0: "under 5",
    5: "5 to 6",
    7: "7 to 8",
    9: "9 to 12",
    13: "13 to 17",
    18: "18 and over",
}
_NOT_GIVEN = "not given"
_BINS = 5
_TELLING_FEATURES = 15


def overview(context: Context) -> tuple[Metrics, list[Section]]:
    job, material, validation = context.job, context.material, context.validation
    data, classes = validation.data, material.classes
    predictions, _ = validation.predict(sensitivity=job.sensitivity)
    speakers = predictions.by_speaker(data)
    verdicts = speakers.verdicts(data, classes)
    metrics = summarise(verdicts)
    whole = {
        "classifier": "chosen in each fold",
        **score_row(predictions, data, classes),
        **metrics_row(metrics),
    }
    each = variant_rows(validation, families(validation.candidates), "classifier", classes, job)
    curve = _roc(verdicts)
    bins = _reliability("recordings", predictions.verdicts(data, classes)) + _reliability(
        "speakers", verdicts
    )
    return metrics, [
        Section(
            "Results per speaker",
            "The first row is the figure to quote. Picking the best row or cell of any table here, "
            "and quoting that, would flatter: some are high by luck.",
            [
                Table("classifiers", [whole, *each], "Classifiers"),
                *_confusions(context, speakers, verdicts),
                Table("speakers", _speaker_rows(context, speakers, verdicts)),
                Table("roc", curve),
                Table("calibration", bins),
            ],
            [plots.roc(curve, metrics), plots.calibration(bins)],
        ),
        Section(
            "In a school of 400",
            "If 1 child in 12 is affected, and these figures hold there. Each threshold was set on "
            "other speakers than it was tested on, so the wanted sensitivity is not guaranteed.",
            [Table("referrals", _referral_rows(context), "Expected referrals")],
        ),
        Section(
            "By age and sex",
            "The same answers, split by who the speaker is. A model that flags a whole age group "
            "is hearing age.",
            _group_tables(context, speakers, verdicts),
        ),
    ]


def telling_features(context: Context) -> Section:
    view = context.material.views[0]
    first, means = speaker_means(view.data.speakers, view.data.table)
    areas = np.array([auc(view.data.classes[first] > 0, column) for column in means.T])
    rows = [
        {
            "feature": view.names[column],
            "auc": float(max(areas[column], 1 - areas[column])),
            "with_a_concern": "higher" if areas[column] > 0.5 else "lower",
        }
        for column in np.argsort(-np.abs(areas - 0.5))[:_TELLING_FEATURES]
    ]
    text = (
        f"The best of {len(view.names)} features, each alone, on all speakers. They were picked by "
        "these very figures, so this describes the corpus and predicts nothing."
    )
    return Section("Features that differ most", text, [Table("features", rows, "Single features")])


def _confusions(context: Context, speakers: Predictions, verdicts: Verdicts) -> list[Table]:
    data, classes = context.validation.data, context.material.classes
    names = data.speakers[speakers.rows]

    def table(name: str, title: str, guesses: NDArray[np.generic], answers: Sequence[str]) -> Table:
        matrix = confusion(data.classes[speakers.rows], guesses, len(classes), names).round(1)
        rows = [
            {"true_class": label, **dict(zip(answers, map(float, counts), strict=False))}
            for label, counts in zip(classes, matrix, strict=True)
        ]
        return Table(name, rows, title, "Speakers, averaged over each dealing of the folds.")

    tables = [table("confusion", "Confusion matrix", verdicts.flagged, ["not_flagged", "flagged"])]
    if len(classes) > 2:
        guesses, answers = speakers.probabilities.argmax(axis=1), [f"as {name}" for name in classes]
        tables.append(table("confusion-all-classes", "Among all classes", guesses, answers))
    return tables


def _speaker_rows(context: Context, speakers: Predictions, verdicts: Verdicts) -> list[Row]:
    rows = [context.material.rows[n] for n in speakers.rows]
    first, means = speaker_means(
        np.array([row.speaker for row in rows]), np.column_stack([verdicts.risk, verdicts.flagged])
    )
    return [
        {"speaker": rows[n].speaker, "label": rows[n].label, "risk": risk, "share_flagged": flagged}
        for n, (risk, flagged) in zip(first, means.tolist(), strict=True)
    ]


def _roc(verdicts: Verdicts) -> list[Row]:
    false, true, thresholds = roc_curve(verdicts.concern, verdicts.risk)
    points = np.column_stack([np.minimum(thresholds, 1), false, true]).tolist()
    return [
        dict(zip(("threshold", "false_positive_rate", "sensitivity"), p, strict=True))
        for p in points
    ]


def _reliability(unit: str, verdicts: Verdicts) -> list[Row]:
    weights = balanced_weights(verdicts.labels, verdicts.people)
    order = np.argsort(verdicts.risk)
    bins = np.minimum((np.cumsum(weights[order]) / weights.sum() * _BINS).astype(int), _BINS - 1)
    return [
        {
            "of": unit,
            "mean_risk": float(np.average(verdicts.risk[members], weights=weights[members])),
            "share_with_a_concern": float(
                np.average(verdicts.concern[members], weights=weights[members])
            ),
        }
        for members in (order[bins == each] for each in np.unique(bins))
    ]


def _referral_rows(context: Context) -> list[Row]:
    validation, rows = context.validation, []
    for wanted in (None, *sorted({*WANTED_SENSITIVITIES, context.job.sensitivity or 0.8})):
        speakers = validation.predict(sensitivity=wanted)[0].by_speaker(validation.data)
        metrics = summarise(speakers.verdicts(validation.data, context.material.classes))
        row: Row = {"threshold_for": f"sensitivity {wanted:g}" if wanted else "best UAR"}
        for name in ("sensitivity", "specificity"):
            row |= with_bounds(name, getattr(metrics, name), metrics.intervals[name])
        ends = [
            referrals(
                metrics.model_copy(
                    update={name: both[end] for name, both in metrics.intervals.items()}
                )
            )
            for end in (0, 1)
        ]
        for name, count in referrals(metrics).items():
            row |= with_bounds(name, round(count), sorted(round(end[name]) for end in ends))
        rows.append(row)
    return rows


def _group_tables(context: Context, speakers: Predictions, verdicts: Verdicts) -> list[Table]:
    rows = [context.material.rows[n] for n in speakers.rows]
    starts, bands = list(_AGE_BANDS), list(_AGE_BANDS.values())
    ages = [bands[bisect_right(starts, row.age) - 1] if row.age else _NOT_GIVEN for row in rows]
    sexes = [sex_of(row) or _NOT_GIVEN for row in rows]
    return [
        Table(
            f"by-{column}",
            [
                {column: group, **_group_row(verdicts.where(np.array(groups) == group))}
                for group in order
                if group in groups
            ],
            f"By {column}",
        )
        for column, groups, order in (
            ("age", ages, [*bands, _NOT_GIVEN]),
            ("sex", sexes, sorted(set(sexes))),
        )
    ]


def _group_row(verdicts: Verdicts) -> Row:
    """A group may lack one class altogether, so each side gets its own Wilson interval."""
    row: Row = {}
    for people, figure, concern in (
        ("with_a_concern", "sensitivity", True),
        ("without", "specificity", False),
    ):
        side = verdicts.where(verdicts.concern == concern)
        row[people] = count = len(set(side.people))
        recall = float(np.mean(side.flagged == concern)) if count else None
        row |= with_bounds(
            figure, recall, (None, None) if recall is None else wilson(recall, count)
        )
    return row
