"""Builds the shipped bundle around an acoustic model, and evaluates it on the `test` children."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_agent.inference.articulation import scorer
from edge_agent.inference.articulation.acoustic import AcousticModel
from edge_agent.inference.bundle import DEFAULT_BUNDLE, Bundle, Evaluation, Metrics
from edge_agent.manifest import read_manifest
from edge_agent.mqtt.schemas.results import SpeechTask
from edge_agent.screening.panel import Panel
from training.articulation import trials
from training.articulation.estimators import fit_estimators
from training.articulation.examples import ExampleMaker
from training.export.bundles import write_bundle
from training.export.card import render_card
from training.extraction import audit_corpus
from training.job import Job
from training.metrics import age_range

TEXTS = Path(__file__).parent / "texts"
NOTICE_FILE = "NOTICE.md"
THRESHOLDS = scorer.Thresholds(
    speech_from=4, attempt_from=0.35, uncertain_from=0.65, error_from=0.8, treble_hz=6500
)
"""Set on `train`. The test for speech loses one isolated word in 500, in a room. The verdicts give
a specificity of 0.90 on the words of children, each of whom was kept from every stage."""
SELF_TEST_TOLERANCE = 0.15
"""Rounding to int8 magnifies the last bit of another processor's floats. A fault does far more."""

FIELDS = {
    "name": DEFAULT_BUNDLE,
    "recipe": "articulation",
    "features": scorer.FEATURES,
    "classes": ["typical", "affected"],
    "threshold": 0.5,
    "tasks": ["words", "sentences"],
    "evidence": "simulated",
}


def fit_models(corpora: Path, work: Path, acoustic: Path) -> dict[str, bytes]:
    examples = list(ExampleMaker(corpora, work, AcousticModel(acoustic)))
    return {scorer.ACOUSTIC_FILE: acoustic.read_bytes(), **fit_estimators(examples)}


def draft_bundle(files: Mapping[str, bytes], folder: Path) -> Bundle:
    """Enough to score with. It has no figures yet, so the gate is shut."""
    unknown = Metrics(uar=0, sensitivity=0, specificity=0, auc=0, speakers={})
    fields = FIELDS | {
        "metrics": Evaluation(speaker=unknown),
        "parameters": THRESHOLDS.model_dump(),
    }
    return write_bundle(folder, fields, files, lambda _: "", SELF_TEST_TOLERANCE)


def ship(files: Mapping[str, bytes], corpora: Path, work: Path, out: Path) -> Bundle:
    sentences = trials.learner_rows(corpora, "screenings.csv", "test")
    by_task: dict[SpeechTask, list[trials.Row]] = {
        "sentences": sentences,
        "words": trials.word_screenings(sentences, work / "cut-words"),
    }
    tasks = {}
    with tempfile.TemporaryDirectory() as folder:
        panel = Panel([trials.on_trial(draft_bundle(files, Path(folder, "draft")))])
        for task, rows in by_task.items():
            manifest = trials.write_manifest(Path(folder, f"{task}.csv"), rows)
            _, assessments = trials.screen(panel, manifest)
            tasks[task] = trials.screening_metrics(read_manifest(manifest), assessments)
    manifest = corpora / "speechocean762" / "screenings.csv"
    everyone = read_manifest(manifest)
    ages = {row.child: row.age for row in everyone if row.split == "test"}
    fields: dict[str, Any] = FIELDS | {
        "parameters": THRESHOLDS.model_dump(),
        "metrics": Evaluation(speaker=tasks["sentences"], tasks=tasks),
        "ages": age_range(ages.values()),
        "audit": audit_corpus(everyone, Job(manifest, "articulation", out, jobs=1)),
    }
    summary, *parts = (TEXTS / "card.md").read_text("utf-8").split("\n## ")
    sections = dict(part.split("\n", 1) for part in parts)
    titles = {f"Screenings of {task}, simulated errors": found for task, found in tasks.items()}
    return write_bundle(
        out,
        fields,
        {**files, NOTICE_FILE: (TEXTS / NOTICE_FILE).read_bytes()},
        lambda info: render_card(info, summary, sections, titles),
        SELF_TEST_TOLERANCE,
    )
