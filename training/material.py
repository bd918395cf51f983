"""An audited corpus as numbers, whether it came as recordings or as a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_agent.errors import InputError
from edge_agent.features.sets import feature_set
from edge_agent.inference.bundle import Audit
from edge_agent.manifest import ManifestRow
from edge_agent.mqtt.schemas.results import SpeechTask
from edge_agent.screening.outcome import MIN_USABLE_SHARE
from training.audit.checks import audit_recordings, audit_table
from training.corpus import check_classes, class_names
from training.extraction import measure_corpus
from training.job import Job
from training.pipeline import Dataset
from training.tables import read_features


@dataclass(frozen=True)
class View:
    """The corpus under one feature set."""

    settings: dict[str, Any] | None
    """None for ready-made features."""
    names: tuple[str, ...]
    data: Dataset


@dataclass(frozen=True)
class Material:
    rows: list[ManifestRow]
    classes: list[str]
    views: list[View]
    tasks: list[SpeechTask]
    """Each row's. Empty for ready-made features."""
    audit: Audit
    left_out: list[tuple[ManifestRow, str]]

    @property
    def is_test(self) -> NDArray[np.bool_]:
        return np.array([row.split == "test" for row in self.rows])

    @property
    def not_screened(self) -> list[ManifestRow]:
        """A row of each speaker with so few usable ones that the agent would give no answer."""
        usable = Counter(row.speaker for row in self.rows)
        lost = Counter(row.speaker for row, _ in self.left_out)
        return [
            row
            for speaker, row in {row.speaker: row for row, _ in self.left_out}.items()
            if usable[speaker] < MIN_USABLE_SHARE * (usable[speaker] + lost[speaker])
        ]


def gather(
    rows: Sequence[ManifestRow], settings: Sequence[Mapping[str, Any]], job: Job
) -> Material:
    """One view for each of `settings`, or the one view of a table."""
    where = f"{job.manifest}, without the rows left out"
    if rows[0].file is None:
        if job.features:
            raise InputError(f"{job.manifest}: has no `path` column, so no features can be chosen")
        table = read_features(rows, job.label_column)
        check_classes(table.rows, job.negative, where)
        counts = (table.values == table.values.round()).all(axis=0)
        return Material(
            table.rows,
            class_names(table.rows, job.negative),
            [View(None, table.names, _dataset(table.rows, table.values, counts, job))],
            [],
            audit_table(table.rows, table.measures, table.values, job.negative),
            table.left_out,
        )
    sets = [feature_set(each) for each in settings]
    found = measure_corpus(rows, sets, job)
    check_classes(found.rows, job.negative, where)
    return Material(
        found.rows,
        class_names(found.rows, job.negative),
        [
            View(
                each.settings,
                each.names,
                _dataset(found.rows, values, np.isin(each.names, each.counts), job),
            )
            for each, values in zip(sets, found.tables, strict=True)
        ],
        found.tasks,
        audit_recordings(found.rows, found.traits, job.negative),
        found.left_out,
    )


def _dataset(
    rows: Sequence[ManifestRow], values: NDArray[np.float32], counts: NDArray[np.bool_], job: Job
) -> Dataset:
    names = class_names(rows, job.negative)
    speakers, people = np.array([(row.speaker, row.child) for row in rows]).T
    return Dataset(
        values, np.array([names.index(row.label) for row in rows]), speakers, people, counts
    )
