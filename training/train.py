"""`train` for the papers' recipes: validate, fit, test, export."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from edge_agent.errors import InputError
from edge_agent.inference.bundle import FORMAT_VERSION, Audit, Bundle, Evaluation
from edge_agent.inference.classifier import MODEL_FILE
from training.corpus import load_corpus
from training.export.bundles import EVALUATION_FILE, training_output, write_bundle
from training.export.folders import replacing
from training.export.paper_card import paper_card
from training.folds import thin_out
from training.job import Job
from training.material import Material, gather
from training.pipeline import Model, selected_columns
from training.recipes.base import candidates_for, recipe_of
from training.results import claims, class_figures, metrics_by_task, metrics_of
from training.validation import Predictions, Validation, cross_validation

_PARITY_ROWS = 1000


@dataclass(frozen=True)
class Evaluated:
    """The figures of a table of ready-made features, which gives no bundle."""

    metrics: Evaluation
    audit: Audit
    threshold: float
    parameters: dict[str, Any]


def train(job: Job) -> Bundle | Evaluated:
    recipe = recipe_of(job)
    settings = recipe.features(job.preset, job.features)
    candidates = candidates_for(job, settings)
    material = gather(load_corpus(job), [settings], job)
    (view,) = material.views
    data = view.data.where(~material.is_test)
    trials = cross_validation(data, recipe.repeats, job.seed)
    validation = Validation(data, candidates, trials, "Folds")
    predictions, choices = validation.predict(sensitivity=job.sensitivity)
    model, choice = validation.final_model(job.sensitivity)

    tasks = list(compress(material.tasks, ~material.is_test))
    lost = [row for row in material.not_screened if row.split != "test"]
    by_task = metrics_by_task(predictions, data, material.classes, tasks, lost)
    figures = {
        "speaker": metrics_of(predictions, data, material.classes, lost),
        "tasks": by_task if len(set(tasks)) > 1 else {},
        **_test_figures(material, model, choice.threshold),
    }
    if len(material.classes) > 2:
        figures["classes"] = class_figures(predictions, data, material.classes)
    parameters = {
        "preset": job.preset,
        "label_column": job.label_column,
        "classifier": candidates[choice.candidate].family,
        "pipeline": str(candidates[choice.candidate]),
        "candidates": len(candidates),
        "chosen_in_folds": dict(
            Counter(candidates[c.candidate].family for c in choices).most_common()
        ),
        "folds": len(trials) // recipe.repeats,
        "repeats": recipe.repeats,
        "seed": job.seed,
        "wanted_sensitivity": job.sensitivity,
        "recordings": len(data.table),
        "left_out": dict(Counter(row.label for row, _ in material.left_out)),
        "not_screened": dict(Counter(row.label for row in material.not_screened)),
    }
    if (columns := selected_columns(model.fitted)) is not None:
        parameters["selected_features"] = [view.names[column] for column in columns]
    evaluated = Evaluated(Evaluation(**figures), material.audit, choice.threshold, parameters)
    if view.settings is None:
        _write_evaluation(job, material, evaluated)
        return evaluated
    if not by_task:
        raise InputError(f"{job.manifest}: the classes did different speech tasks; see --task")

    from training.export.converters import export_model

    real_rows = view.data.table[thin_out(view.data.speakers, _PARITY_ROWS)]
    exported, error = export_model(model, real_rows)
    fitted = list(zip(compress(material.rows, ~material.is_test), tasks, strict=True))
    claimed, ages = claims({task: [row for row, its in fitted if its == task] for task in by_task})
    fields = {
        "recipe": job.recipe,
        "features": view.settings,
        "classes": material.classes,
        "negative": job.negative,
        "threshold": choice.threshold,
        "ages": ages,
        "tasks": claimed,
        "evidence": job.evidence,
        "metrics": evaluated.metrics,
        "audit": material.audit,
        "parameters": parameters | {"parity": {"rows": len(real_rows), "largest_error": error}},
    }
    return write_bundle(
        job.out,
        fields,
        {MODEL_FILE: exported},
        lambda info: paper_card(info, recipe.summary, job.about),
    )


def _test_figures(material: Material, model: Model, threshold: float) -> dict[str, Any]:
    data = material.views[0].data.where(material.is_test)
    rows = np.arange(len(data.table))
    if not len(rows):
        return {}
    predictions = Predictions(
        rows, np.zeros_like(rows), model.predict_proba(data.table), np.full(len(rows), threshold)
    )
    figures: dict[str, Any] = {}
    lost = [row for row in material.not_screened if row.split == "test"]
    if metrics := metrics_of(predictions, data, material.classes, lost):
        figures["test"] = metrics
    else:
        flagged = predictions.by_speaker(data).verdicts(data, material.classes).flagged
        figures["test_one_sided"] = {"speakers": len(flagged), "flagged": int(flagged.sum())}
    if len(material.classes) > 2:
        figures["test_classes"] = class_figures(predictions, data, material.classes)
    return figures


def _write_evaluation(job: Job, material: Material, evaluated: Evaluated) -> None:
    content = {
        "format_version": FORMAT_VERSION,
        "recipe": job.recipe,
        "features": material.views[0].names,
        "classes": material.classes,
        "threshold": evaluated.threshold,
        "metrics": evaluated.metrics.model_dump(mode="json"),
        "audit": evaluated.audit.model_dump(mode="json"),
        "parameters": evaluated.parameters,
    }
    with replacing(job.out, training_output) as folder:
        (folder / EVALUATION_FILE).write_text(
            json.dumps(content, indent=2) + "\n", encoding="utf-8"
        )
