"""From a corpus's recordings to tables of features, through the agent's own code."""

import json
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio.files import read_audio
from edge_agent.audio.quality import Clip, prepare
from edge_agent.cli.output import printable
from edge_agent.errors import InputError
from edge_agent.features import Unusable
from edge_agent.features.base import FeatureSet
from edge_agent.inference.bundle import Audit, sha256
from edge_agent.inference.classifier import model_input
from edge_agent.manifest import ManifestRow
from edge_agent.mqtt.schemas.results import SpeechTask
from training.audit.checks import audit_recordings
from training.audit.traits import Traits, measure_traits
from training.cache import Cache, Entry, code_version
from training.corpus import written_task
from training.job import Job
from training.parallel import run_all

TASKS: tuple[SpeechTask, ...] = get_args(SpeechTask)
_FILES_A_BATCH = 16
_MOST_REPORTED = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    """The rows that could be used, and what was found in each."""

    rows: list[ManifestRow]
    tables: list[NDArray[np.float32]]
    """One for each feature set."""
    tasks: list[SpeechTask]
    traits: list[Traits]
    left_out: list[tuple[ManifestRow, str]]


@dataclass(frozen=True)
class _Request:
    file: Path
    task: SpeechTask | None
    missing: tuple[int, ...]
    """Which to compute: 0 is the traits, 1 the quality check, and the feature sets follow."""


def measure_corpus(rows: Sequence[ManifestRow], sets: Sequence[FeatureSet], job: Job) -> Measured:
    """A recording that cannot be read, or that the agent would reject, is reported and left out."""
    tasks = [job.task or written_task(row) for row in rows]
    found = _entries(rows, tasks, sets, job.cache)
    kept: list[tuple[ManifestRow, list[Any]]] = []
    left_out = []
    for row, entries in zip(rows, found, strict=True):
        if problem := next((entry for entry in entries if isinstance(entry, str)), None):
            left_out.append((row, problem))
        else:
            kept.append((row, entries))
    report_left_out(left_out, len(rows))
    return Measured(
        rows=[row for row, _ in kept],
        tables=[np.array([entries[2 + n] for _, entries in kept]) for n in range(len(sets))],
        tasks=[TASKS[int(entries[1][0])] for _, entries in kept],
        traits=[Traits.from_row(entries[0]) for _, entries in kept],
        left_out=left_out,
    )


def audit_corpus(rows: Sequence[ManifestRow], job: Job) -> Audit:
    measured = measure_corpus(rows, [], job)
    return audit_recordings(measured.rows, measured.traits, job.negative)


def report_left_out(left_out: Sequence[tuple[ManifestRow, str]], total: int) -> None:
    for count, (row, problem) in enumerate(left_out):
        level = logging.WARNING if count < _MOST_REPORTED else logging.DEBUG
        log.log(level, printable(f"Left out {row.path or row.source.where}: {problem}"))
    if len(left_out) == total:
        raise InputError(f"none of the {total} rows can be used; the first: {left_out[0][1]}")
    if len(left_out) > _MOST_REPORTED:
        log.warning(
            "Left out %d of %d rows; `speechscreen -v` lists them all.", len(left_out), total
        )


def _entries(
    rows: Sequence[ManifestRow],
    tasks: Sequence[SpeechTask | None],
    sets: Sequence[FeatureSet],
    cache_folder: Path | None,
) -> list[list[Entry]]:
    kinds = {task: _kinds(task, sets) for task in set(tasks)}
    # Rows that share their audio and task share the work.
    keys = [(_content_hash(row.file), task) for row, task in zip(rows, tasks, strict=True)]
    files = {key: row.file for key, row in zip(keys, rows, strict=True) if row.file}
    with closing(Cache(cache_folder)) as cache:
        found: dict[Any, list[Any]] = {
            (audio, task): [cache.get(audio, *kind) for kind in kinds[task]]
            for audio, task in files
        }
        requests = [
            (key, _Request(files[key], key[1], missing))
            for key, entries in found.items()
            if (missing := tuple(n for n, entry in enumerate(entries) if entry is None))
        ]
        batches = [
            requests[n : n + _FILES_A_BATCH] for n in range(0, len(requests), _FILES_A_BATCH)
        ]
        work = [[request for _, request in batch] for batch in batches]
        for batch, answers in zip(
            batches, run_all(partial(_measure_all, sets), work, "Features"), strict=True
        ):
            fresh = []
            for (key, request), answer in zip(batch, answers, strict=True):
                if isinstance(answer, str):  # Not cached: the cause may lie outside the file.
                    found[key] = [answer]
                    continue
                for n, entry in zip(request.missing, answer, strict=True):
                    found[key][n] = entry
                    fresh.append((key[0], *kinds[key[1]][n], entry))
            cache.put(fresh)
    return [found[key] for key in keys]


def _kinds(task: SpeechTask | None, sets: Sequence[FeatureSet]) -> list[tuple[str, str]]:
    """The settings and code version of each of a recording's entries."""
    before = (read_audio.__module__, prepare.__module__)
    return [
        ("traits", code_version(read_audio.__module__, measure_traits.__module__)),
        (f"quality {task}", code_version(*before)),
        *(
            (
                f"{json.dumps(each.settings, sort_keys=True)} {task}",
                code_version(*before, type(each).__module__),
            )
            for each in sets
        ),
    ]


def _content_hash(file: Path | None) -> str:
    try:
        return sha256(file) if file and file.is_file() else f"no file {file}"
    except OSError:
        return f"unreadable {file}"


def _measure_all(
    sets: Sequence[FeatureSet], requests: Sequence[_Request]
) -> list[list[Entry] | str]:
    return [_measure(sets, request) for request in requests]


def _measure(sets: Sequence[FeatureSet], request: _Request) -> list[Entry] | str:
    try:
        recording = read_audio(request.file)
    except InputError as error:
        return str(error).removeprefix(f"{request.file}: ")
    clip = prepare(recording.samples, request.task)

    def entry(which: int) -> Entry:
        if which == 0:
            return measure_traits(recording).as_row()
        if not isinstance(clip, Clip):
            return clip.text
        if which == 1:
            return np.array([TASKS.index(clip.task)], np.float32)
        try:
            return model_input(sets[which - 2].extract(clip.samples))
        except Unusable as error:
            return error.reason

    return [entry(which) for which in request.missing]
