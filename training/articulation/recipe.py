"""`train --recipe articulation`: the shipped model, measured and refitted on a site's children."""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from edge_agent.audio.files import read_audio
from edge_agent.audio.quality import Clip, prepare
from edge_agent.errors import InputError
from edge_agent.inference.articulation.evidence import Evidence
from edge_agent.inference.articulation.scorer import VERDICT_FILE, ArticulationScorer, Estimator
from edge_agent.inference.bundle import CARD_FILE, Bundle, Evaluation, Metrics
from edge_agent.inference.scoring import load_scorer
from edge_agent.manifest import MAX_AGE, ManifestRow
from edge_agent.screening import batch
from edge_agent.screening.panel import Panel
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.responses import Response
from edge_agent.screening.wordlist import load_word_list
from training.articulation import trials
from training.articulation.calibration import Marks, marks_of, refit
from training.articulation.rebuild import rebuild
from training.articulation.site_card import site_card
from training.corpus import class_names, load_corpus
from training.export.bundles import write_bundle
from training.extraction import audit_corpus
from training.folds import deal_folds
from training.job import Job
from training.metrics import age_range

FOLDS = 5
TASK_SHARE = 0.2
"""A screening counts towards each speech task that makes up this much of it."""


@dataclass(frozen=True)
class Recording:
    row: ManifestRow
    take: batch.Take
    prompt: Prompt
    scores: tuple[float | None, ...]


Heard = list[tuple[Recording, Response]]


def train(job: Job) -> Bundle:
    _refuse_other_recipes_options(job)
    if job.pretraining:
        return rebuild(job, job.pretraining)
    rows = load_corpus(job, keep_unlabelled=True)
    recordings = [_recording(row) for row in rows]
    fitted = [recording for recording in recordings if recording.row.split != "test"]
    held_back = [recording for recording in recordings if recording.row.split == "test"]
    audit = audit_corpus([row for row in rows if row.label], job)
    shipped = load_scorer().bundle
    base = trials.on_trial(shipped)

    files = {n: shipped.file(n).read_bytes() for n in shipped.info.files if n != CARD_FILE}
    heard = _hear(base, fitted, "The shipped model")
    evaluations = {"The shipped model": _metrics(base, heard, job)}
    marks = [_marks(base, recording) for recording in tqdm(fitted, "Marks", disable=None)]
    marked = sum(int(np.isfinite(mark.wrong).sum()) for mark in marks if mark)
    refitted = False
    if marked:
        crossed = _cross_validate(base, fitted, marks, job.seed)
        figures = evaluations["Refitted, on children left out of the fit"] = _metrics(
            base, crossed, job
        )
        if refitted := figures.uar >= evaluations["The shipped model"].uar:
            heard = crossed
            files[VERDICT_FILE] = refit(base, [mark for mark in marks if mark])

    by_task = {
        task: _metrics(base, part, job)
        for task in ("words", "sentences")
        if _has_both_sides(part := _screenings_of(task, heard), job)
    }
    if not by_task:
        raise InputError(f"{job.manifest}: the classes did different speech tasks")
    metrics: dict[str, Any] = {"speaker": _metrics(base, heard, job)}
    metrics["tasks"] = by_task if len(by_task) > 1 else {}
    tested = _hear(_with_verdict(base, files[VERDICT_FILE]), held_back, "The test split")
    if _has_both_sides(tested, job):
        evaluations["This bundle, on the `test` split"] = figures = _metrics(base, tested, job)
        metrics["test"] = figures.model_dump(mode="json")
    ages = {r.row.child: r.row.age for r in fitted if r.row.age and r.row.label}
    fields = {
        "recipe": job.recipe,
        "features": shipped.info.features,
        "classes": class_names(rows, job.negative),
        "negative": job.negative,
        "threshold": shipped.info.threshold,
        "ages": age_range(ages.values()),
        "tasks": list(by_task),
        "evidence": job.evidence,
        "metrics": Evaluation(**metrics),
        "audit": audit,
        "parameters": shipped.info.parameters
        | {"base_version": shipped.info.version, "marks": marked, "refitted": refitted},
    }
    judged = [(recording.scores, response.answer) for recording, response in heard]
    return write_bundle(
        job.out,
        fields,
        files,
        lambda info: site_card(info, evaluations, judged, job.about),
        shipped.info.self_test.tolerance,
    )


def _refuse_other_recipes_options(job: Job) -> None:
    if job.preset != "default" or job.classifiers or job.features or job.sensitivity is not None:
        raise InputError(
            "the articulation recipe takes no preset, classifier, feature setting or sensitivity"
        )


def _recording(row: ManifestRow) -> Recording:
    where = row.source.where
    prompt, scores = row.prompt(load_word_list().known_words), row.scores()
    if row.file is None or prompt is None:
        raise InputError(f"{where}: the articulation recipe needs a path, and text or phones")
    if scores:  # They follow each word's usual pronunciation, so no other may be chosen.
        prompt = Prompt(prompt.text, tuple(forms[:1] for forms in prompt.words))
        phones = sum(len(form.phones) for (form,) in prompt.words)
        if phones != len(scores):
            raise InputError(
                f"{where}: {len(scores)} scores for {phones} phones; write - for one not judged"
            )
    take = batch.Take(row.path, row.file, row.speaker, prompt, row.age)
    return Recording(row, take, prompt, scores)


def _marks(scorer: ArticulationScorer, recording: Recording) -> Marks | None:
    if not recording.scores:
        return None
    try:
        samples = read_audio(recording.take.file, batch.MAX_FILE_SECONDS).samples
    except InputError:  # The audit has already reported it.
        return None
    clip = prepare(samples, recording.prompt.task)
    found = scorer.examine(clip.samples, recording.prompt) if isinstance(clip, Clip) else None
    return marks_of(scorer, found, recording.scores) if isinstance(found, Evidence) else None


def _cross_validate(
    base: ArticulationScorer,
    recordings: Sequence[Recording],
    marks: Sequence[Marks | None],
    seed: int,
) -> Heard:
    labels, people = np.array([(r.row.label, r.row.child) for r in recordings]).T
    folds = deal_folds(labels, people, FOLDS, seed)
    heard: Heard = []
    for fold in np.unique(folds):
        others = [mark for mark, its in zip(marks, folds, strict=True) if mark and its != fold]
        left_out = [r for r, its in zip(recordings, folds, strict=True) if its == fold]
        heard += _hear(_with_verdict(base, refit(base, others)), left_out, f"Fold {fold + 1}")
    return heard


def _with_verdict(base: ArticulationScorer, verdict: bytes) -> ArticulationScorer:
    scorer = copy.copy(base)
    scorer.verdict = Estimator(verdict)
    return scorer


def _hear(scorer: ArticulationScorer, recordings: Sequence[Recording], title: str) -> Heard:
    responses = batch.hear_all(Panel([scorer]), [recording.take for recording in recordings])
    progress = tqdm(responses, title, len(recordings), disable=None if recordings else True)
    return list(zip(recordings, progress, strict=True))


def _screenings_of(task: str, heard: Heard) -> Heard:
    """Whole ones: the lone short answer among a child's sentences is no screening of words."""
    total = Counter(recording.row.speaker for recording, _ in heard)
    of_task = Counter(r.row.speaker for r, _ in heard if r.prompt.task == task)
    speakers = {name for name, count in of_task.items() if count >= TASK_SHARE * total[name]}
    return [pair for pair in heard if pair[0].row.speaker in speakers]


def _has_both_sides(heard: Heard, job: Job) -> bool:
    return len({r.row.label == job.negative for r, _ in heard if r.row.label}) == 2


def _metrics(scorer: ArticulationScorer, heard: Heard, job: Job) -> Metrics:
    heard = [pair for pair in heard if pair[0].row.label]
    responses: dict[str, list[Response]] = defaultdict(list)
    ages: dict[str, list[float]] = defaultdict(list)
    for recording, response in heard:
        responses[recording.row.speaker].append(response)
        ages[recording.row.speaker] += [recording.row.age] if recording.row.age else []
    panel = Panel([scorer])
    # Where the age is not known, every sound is due.
    assessments = {s: panel.assess(responses[s], max(ages[s], default=MAX_AGE)) for s in responses}
    return trials.screening_metrics(
        [recording.row for recording, _ in heard], assessments, job.negative
    )
