"""Screening from recordings that are already cut, one answer to a file."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from edge_agent.audio.files import read_audio
from edge_agent.errors import InputError
from edge_agent.manifest import read_manifest
from edge_agent.mqtt.schemas.results import Assessment, Reason, SpeechTask
from edge_agent.screening.lexicon import prompt_from_text
from edge_agent.screening.panel import Panel
from edge_agent.screening.prompts import Form, Prompt
from edge_agent.screening.responses import Response

UNREADABLE = "unreadable"
MAX_FILE_SECONDS = 600
_MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".xlsx"}
_MAX_THREADS = 4


@dataclass(frozen=True, slots=True)
class Take:
    path: str
    """As the user wrote it."""
    file: Path
    speaker: str
    prompt: Prompt | None
    age: float | None


def read_inputs(
    inputs: Sequence[Path],
    known: Mapping[str, tuple[Form, ...]],
    text: str | None = None,
    age: float | None = None,
) -> list[Take]:
    """Read manifests and name audio files. `text` and `age` fill in where a row has none."""
    prompt = prompt_from_text(text, known) if text is not None else None
    takes = []
    for path in inputs:
        if path.suffix.lower() not in _MANIFEST_SUFFIXES:
            takes.append(Take(str(path), path, "speaker", prompt, age))
            continue
        for row in read_manifest(path):
            assert row.file is not None
            takes.append(
                Take(row.path, row.file, row.speaker, row.prompt(known) or prompt, row.age or age)
            )
    _ages(takes)  # a contradiction should show before the work, not after it
    return takes


def require_prompts(takes: Sequence[Take]) -> None:
    if missing := next((take for take in takes if take.prompt is None), None):
        raise InputError(
            f"{missing.path}: this model needs to know what was to be said; give --text, "
            "or a manifest with a text or phones column"
        )


def hear_all(
    panel: Panel, takes: Sequence[Take], task: SpeechTask | None = None
) -> Iterator[Response]:
    """In order. Decoding and the models release the interpreter's lock, so threads help."""

    def hear(take: Take) -> Response:
        try:
            samples = read_audio(take.file, MAX_FILE_SECONDS).samples
        except InputError as error:
            return Response.unscored(take.prompt, Reason(code=UNREADABLE, text=str(error)[-1000:]))
        return panel.hear(samples, take.prompt, task)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        yield from pool.map(hear, takes)


def assess_speakers(
    panel: Panel, takes: Sequence[Take], responses: Sequence[Response]
) -> dict[str, Assessment]:
    by_speaker = defaultdict(list)
    for take, response in zip(takes, responses, strict=True):
        by_speaker[take.speaker].append(response)
    ages = _ages(takes)
    return {name: panel.assess(heard, ages.get(name)) for name, heard in by_speaker.items()}


def _ages(takes: Sequence[Take]) -> dict[str, float]:
    """A child recorded on several days is as old as on the last."""
    given = defaultdict(list)
    for take in takes:
        if take.age is not None:
            given[take.speaker].append(take.age)
    for speaker, ages in given.items():
        if max(ages) - min(ages) > 1:
            raise InputError(f"speaker {speaker!r} is aged both {min(ages):g} and {max(ages):g}")
    return {speaker: max(ages) for speaker, ages in given.items()}
