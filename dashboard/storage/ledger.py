"""Erasures and withdrawals, kept beside the database so that no restore can undo them.

The file holds only opaque codes and ids. It is written before the database is.
"""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from dashboard.errors import Refused


class Entry(BaseModel, frozen=True):
    format: Literal[1] = 1
    kind: Literal["code", "result", "stray", "consent", "keep_audio"]
    """What was erased, or which consent was withdrawn."""
    site: str
    value: str
    at: datetime


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, entries: Iterable[Entry]) -> None:
        lines = "".join(f"{entry.model_dump_json()}\n" for entry in entries)
        if not lines:
            return
        self.path.touch(mode=0o600)
        with self.path.open("r+b") as file:
            # A power cut may have left half a line, which nobody was told had been saved.
            file.seek(file.read().rfind(b"\n") + 1)
            file.write(lines.encode())
            file.truncate()
            os.fsync(file.fileno())

    def read(self) -> list[Entry]:
        if not self.path.exists():
            return []
        *lines, _unfinished = self.path.read_bytes().split(b"\n")
        try:
            return [Entry.model_validate_json(line) for line in lines if line.strip()]
        except ValidationError:
            raise Refused(f"{self.path} is damaged, or not a list of erasures") from None
