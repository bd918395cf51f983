"""Tables 2 and 3 of Aggarwal and Singh (2020): frame length by filter count, and by LPC order."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from training.comparison.content import Row, Section, Table
from training.comparison.study import Context, Study, variant_rows
from training.job import Job
from training.material import View
from training.parallel import run_all
from training.recipes.base import candidates_for, families
from training.recipes.cepstral import PREDICTION_SETS, features
from training.validation import Validation, cross_validation

FRAMES_MS = (10, 20, 30, 40, 50)
COEFFICIENTS = (13, 15, 17, 24)
ORDERS = (2, 8, 10, 14)
_IN_EVERY_SET = ("hop_ms", "pre_emphasis", "window", "deltas", "speech_range_db")


def _settings(job: Job) -> list[dict[str, Any]]:
    grid = [
        {"set": "mfcc", "coefficients": n, "frame_ms": ms}
        for n, ms in product(COEFFICIENTS, FRAMES_MS)
    ]
    grid += [
        {"set": name, "order": order, "frame_ms": ms}
        for ms, order, name in product(FRAMES_MS, ORDERS, PREDICTION_SETS)
    ]
    given = {key: value for key, value in job.features.items() if key in _IN_EVERY_SET}
    return [features(job.preset, given | cell) for cell in grid]


def _sections(context: Context) -> list[Section]:
    views = context.material.views[1:]
    if not views:
        return []
    work = partial(_classifier_rows, context.job, context.material.classes)
    mfcc, prediction = [], []
    for view, rows in zip(views, run_all(work, views, "Grid"), strict=True):
        settings = view.settings or {}
        if settings["set"] == "mfcc":
            cell = {key: int(settings[key]) for key in ("coefficients", "filters", "frame_ms")}
            mfcc += [cell | row for row in rows]
        else:
            cell = {key: int(settings[key]) for key in ("frame_ms", "order")}
            prediction += [{**cell, "set": settings["set"].upper(), **row} for row in rows]
    tables = [
        Table(
            "mfcc-grid",
            mfcc,
            "MFCC: filter count by frame length (the paper's Table 2)",
            "The paper's filter count is read as coefficients, from at least 20 filters.",
            across=("frame_ms",),
            down=("coefficients", "filters", "classifier"),
        ),
        Table(
            "lpc-grid",
            prediction,
            "Linear prediction: order by frame length (the paper's Table 3)",
            across=("order", "set"),
            down=("frame_ms", "classifier"),
        ),
    ]
    return [
        Section("The paper's grids", "Each cell is a UAR per speaker, with its interval.", tables)
    ]


def _classifier_rows(job: Job, classes: Sequence[str], view: View) -> list[Row]:
    data, candidates = view.data, candidates_for(job, view.settings or {})
    validation = Validation(data, candidates, cross_validation(data, seed=job.seed))
    return variant_rows(validation, families(candidates), "classifier", classes, job)


STUDY = Study(_settings, _sections)
