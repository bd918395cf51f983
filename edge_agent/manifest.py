"""Manifests: which recording is whose, and what was said."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.screening.lexicon import prompt_from_text
from edge_agent.screening.phones import parse_phones
from edge_agent.screening.prompts import Form, Prompt
from edge_agent.textfiles import TableRow, read_table

MAX_AGE = 120


@dataclass(frozen=True, slots=True)
class ManifestRow:
    """One recording. `label`, `sex` and `split` are in lower case, and empty where not given."""

    source: TableRow
    path: str
    """As written."""
    file: Path | None
    """None in a table of ready-made features."""
    speaker: str
    child: str
    """The real person, where one has several `speaker` names. Folds are split by this."""
    label: str
    age: float | None
    sex: str
    split: str

    def prompt(self, known: Mapping[str, tuple[Form, ...]]) -> Prompt | None:
        """What was asked for: `phones`, or else `text` looked up in `known` and the dictionary."""
        text, phones = self.source.text("text"), self.source.text("phones")
        try:
            if phones:
                return Prompt.from_phones(parse_phones(phones), text)
            return prompt_from_text(text, known) if text else None
        except InputError as error:
            raise InputError(f"{self.source.where}: {error}") from error

    def scores(self) -> tuple[float | None, ...]:
        """A judge's score from 0 to 2 for each phone; None where nobody judged it."""
        cells = self.source.text("scores").replace("|", " ").split()
        scores = tuple(
            None if cell in "-\u2013\u2014" else self.source.parse_number(cell, "a score")
            for cell in cells
        )
        if any(score is not None and not 0 <= score <= 2 for score in scores):
            raise InputError(f"{self.source.where}: scores run from 0 to 2")
        return scores


def read_manifest(path: Path, *, need_audio: bool = True) -> list[ManifestRow]:
    table = read_table(path, ["path", "speaker"] if need_audio else ["speaker"])
    has_audio = need_audio or any("path" in row.cells for row in table)
    return [_manifest_row(row, path.parent if has_audio else None) for row in table]


def _manifest_row(row: TableRow, folder: Path | None) -> ManifestRow:
    for column in ("path", "speaker") if folder else ("speaker",):
        if not row.text(column):
            raise InputError(f"{row.where}: the {column} is empty")
    age = row.number("age")
    if age is not None and not 0 < age <= MAX_AGE:
        raise InputError(f"{row.where}: age is {age:g}; give years, between 0 and {MAX_AGE}")
    speaker = unicodedata.normalize("NFC", row.text("speaker"))
    return ManifestRow(
        source=row,
        path=row.text("path"),
        file=_locate(folder, row.text("path")) if folder else None,
        speaker=speaker,
        child=row.text("child") or speaker,
        label=row.keyword("label"),
        age=age,
        sex=row.keyword("sex"),
        split=row.keyword("split"),
    )


def _locate(folder: Path, written: str) -> Path:
    """Windows parts folders with backslashes, and macOS stores accents decomposed."""
    portable = written.replace("\\", "/")
    spellings = (written, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
    return next((folder / s for s in spellings if (folder / s).exists()), folder / portable)
