"""Runs a recipe's study on a corpus."""

import pkgutil
from collections import Counter
from itertools import compress

import numpy as np

from edge_agent import __version__
from training.comparison.content import Report, Section, Table
from training.comparison.overview import overview, telling_features
from training.comparison.study import Context, Study
from training.corpus import load_corpus
from training.export.card import by_class
from training.folds import thin_out
from training.job import Job
from training.material import gather
from training.recipes.base import candidates_for, recipe_of
from training.summary import audit_text, figures_text
from training.validation import Validation, cross_validation


def make_comparison(job: Job, most_recordings: int, runs: int) -> Report:
    recipe = recipe_of(job)
    settings = recipe.features(job.preset, job.features)
    candidates = candidates_for(job, settings)
    study: Study = pkgutil.resolve_name(recipe.study)
    rows = [row for row in load_corpus(job) if row.split != "test"]
    used = list(compress(rows, thin_out(np.array([row.speaker for row in rows]), most_recordings)))
    material = gather(used, [settings, *study.settings(job)], job)
    data = material.views[0].data
    trials = cross_validation(data, recipe.repeats, job.seed)
    context = Context(job, material, Validation(data, candidates, trials, "Folds"), runs)
    metrics, sections = overview(context)
    lost = by_class(Counter(row.label for row, _ in material.left_out))
    headline = figures_text("Cross-validation", metrics)
    if unheard := by_class(Counter(row.label for row in material.not_screened)):
        headline.append(
            f"Speakers with too few usable recordings to be screened: {unheard}. These tables use "
            "what recordings they have; `train` counts each as a wrong answer."
        )
    method = (
        f"{recipe.summary} This report uses the {job.preset} preset and {len(material.rows)} of "
        f"the {len(rows)} rows outside the test split (--recordings sets how many). Left out as "
        f"unusable: {lost or 'none'}. Folds hold "
        "whole people, and every selection, setting, calibration and threshold is chosen inside "
        "them. A speaker's risk is the mean over their recordings. UAR is the mean of sensitivity "
        f"and specificity, for any class against {job.negative}. Small figures are 95% intervals, "
        f"from resampling people. Made by speechscreen {__version__}, with seed {job.seed}."
    )
    findings = [
        {
            "check": each["check"],
            "passed": each["passed"],
            "auc": each["auc"],
            "finding": each["text"],
        }
        for each in material.audit.findings
    ]
    return Report(
        f"The {job.recipe} recipe on {job.manifest.resolve().parent.name}/{job.manifest.name}",
        [*headline, *audit_text(material.audit)],
        material.audit,
        [
            *sections,
            *study.sections(context),
            telling_features(context),
            Section(
                "Audit",
                "Could a model score well here without listening?",
                [Table("audit", findings, "Checks")],
            ),
            Section("Method", method),
        ],
    )
