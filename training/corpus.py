"""A labelled corpus, from a manifest, a table of features or folders, checked before any work."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_agent.audio.files import AUDIO_SUFFIXES
from edge_agent.errors import InputError
from edge_agent.manifest import ManifestRow, read_manifest
from edge_agent.mqtt.schemas.results import SpeechTask
from edge_agent.textfiles import TableRow
from training.job import Job

FEWEST_SPEAKERS = 3
"""In each class: one to fit on, one to tune on and one to test on."""

MOST_CLASSES = 20
SPLITS = ("train", "test", "")
_NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?", "unknown"}
"""What R, pandas, Excel and people write for a gap. "none" may well be a diagnosis."""

log = logging.getLogger(__name__)


def load_corpus(job: Job, *, keep_unlabelled: bool = False) -> list[ManifestRow]:
    """All rows, `test` ones too, each with the label from the job's label column.

    Speakers with no label, such as a kiosk's children who are not signed off, are left out.
    """
    source = job.manifest
    if (source / "manifest.csv").is_file():
        source = source / "manifest.csv"
    rows = _read_folders(source) if source.is_dir() else read_manifest(source, need_audio=False)
    rows = _with_labels(rows, job, source)
    _check_speakers(rows)
    labelled = [row for row in rows if row.label]
    check_classes(labelled, job.negative, str(source))
    if keep_unlabelled:
        return rows
    if unlabelled := list(dict.fromkeys(row.speaker for row in rows if not row.label)):
        log.warning(
            "Left out %d speakers with no label, such as %r.", len(unlabelled), unlabelled[0]
        )
    return labelled


def class_names(rows: Sequence[ManifestRow], negative: str) -> list[str]:
    """The negative class first."""
    return [negative, *sorted({row.label for row in rows} - {negative, ""})]


def check_classes(rows: Sequence[ManifestRow], negative: str, where: str) -> None:
    """Also worth calling once unusable recordings have been left out."""
    fitted = {(row.label, row.child) for row in rows if row.split != "test"}
    people = Counter(label for label, _ in fitted)
    labels = sorted({row.label for row in rows})
    if not fitted:
        raise InputError(f"{where}: nothing to train on: no usable row outside the `test` split")
    if len(labels) == 1:
        raise InputError(f"{where}: every speaker is {labels[0]!r}; training needs two classes")
    if len(labels) > MOST_CLASSES:
        raise InputError(f"{where}: {len(labels)} different labels; the limit is {MOST_CLASSES}")
    if negative not in labels:
        raise InputError(
            f"{where}: no speaker is {negative!r}; name the class that is no concern with "
            f"--negative: {', '.join(labels)}"
        )
    for label in labels:
        if people[label] < FEWEST_SPEAKERS:
            raise InputError(
                f"{where}: too few speakers: {label!r} has {people[label]} to train on, and each "
                f"class needs {FEWEST_SPEAKERS} (20 to pass the gate)"
            )


def written_task(row: ManifestRow) -> SpeechTask | None:
    """What the row's prompt shows, with no need for a dictionary."""
    phones = row.source.text("phones")
    words = len(phones.split("|")) if phones else len(row.source.text("text").split())
    return None if not words else "words" if words == 1 else "sentences"


def _read_folders(root: Path) -> list[ManifestRow]:
    """CLASS/SPEAKER/recording, to any depth below the speaker."""
    rows = []
    for file in sorted(_files_under(root)):
        parts = file.relative_to(root).parts
        if file.suffix.lower() not in AUDIO_SUFFIXES:
            continue
        if len(parts) < 3:
            raise InputError(
                f"{file}: whose recording is this? Lay the folder out as CLASS/SPEAKER/recording"
            )
        if parts[0].lower() in SPLITS:
            raise InputError(f"{root}: {parts[0]!r} is no class; splits need a manifest")
        label, speaker = parts[0].strip().lower(), parts[1].strip()
        source = TableRow(str(file), {"label": label})
        rows.append(
            ManifestRow(source, "/".join(parts), file, speaker, speaker, label, None, "", "")
        )
    if not rows:
        raise InputError(f"{root}: no manifest.csv, and no recordings as CLASS/SPEAKER/recording")
    return rows


def _files_under(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """Follows links, since corpora are often put together from them, but not in circles."""
    if folder.resolve() in above:
        return []
    found = []
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name != "__MACOSX":
            found += _files_under(path, above | {folder.resolve()}) if path.is_dir() else [path]
    return found


def _with_labels(rows: list[ManifestRow], job: Job, source: Path) -> list[ManifestRow]:
    missing = _NO_LABEL - {job.negative}
    labels = [row.source.keyword(job.label_column) for row in rows]
    if set(labels) <= missing:
        raise InputError(
            f"{source}: no labels in a column {job.label_column!r}; see --label-column"
        )
    return [
        replace(row, label="" if label in missing else label)
        for row, label in zip(rows, labels, strict=True)
    ]


def _check_speakers(rows: list[ManifestRow]) -> None:
    by_speaker: dict[str, ManifestRow] = {}
    by_child: dict[str, ManifestRow] = {}
    by_spelling: dict[str, ManifestRow] = {}
    for row in rows:
        where = row.source.where
        if row.split not in SPLITS:
            raise InputError(
                f"{where}: the split is {row.split!r}; it must be train, test or empty"
            )
        first = by_speaker.setdefault(row.speaker, row)
        if first.label != row.label:
            raise InputError(
                f"{where}: speaker {row.speaker!r} has two labels: {row.label!r} here, and "
                f"{first.label!r} at {first.source.where}"
            )
        if first.child != row.child:
            raise InputError(
                f"{where}: speaker {row.speaker!r} is child {row.child!r} here, but "
                f"{first.child!r} at {first.source.where}"
            )
        first = by_child.setdefault(row.child, row)
        if (first.split == "test") != (row.split == "test"):
            raise InputError(
                f"{where}: {row.child!r} is in both the train and the test split (see "
                f"{first.source.where}); a test speaker must be new to the model"
            )
        first = by_spelling.setdefault("".join(row.child.casefold().split()), row)
        if first.child != row.child:
            raise InputError(
                f"{where}: is {row.child!r} the same person as {first.child!r} at "
                f"{first.source.where}? Spell them alike, or give them names that differ"
            )
