"""What has been measured in each recording, kept by the recording's content."""

import ast
import hashlib
import importlib.util
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_agent.errors import InputError

Entry = NDArray[np.float32] | str
"""Numbers, or why the recording has none."""

FILE_NAME = "features-1.sqlite"
_SIGNAL_CODE = ("edge_agent.audio", "edge_agent.features")
_BUSY_SECONDS = 60


class Cache:
    """An entry is found by the audio's hash and the settings, and holds for one code version."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder / FILE_NAME if folder else None
        try:
            if self._file:
                # Features of children's speech are personal data.
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file.touch(mode=0o600)
            self._db = sqlite3.connect(self._file or ":memory:", timeout=_BUSY_SECONDS)
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS entries "
                "(settings TEXT, audio TEXT, code TEXT, value BLOB, PRIMARY KEY (settings, audio))"
            )
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error

    def get(self, audio: str, settings: str, code: str) -> Entry | None:
        query = "SELECT value FROM entries WHERE settings = ? AND audio = ? AND code = ?"
        try:
            with closing(self._db.execute(query, (settings, audio, code))) as cursor:
                (value,) = cursor.fetchone() or (None,)
        except sqlite3.Error as error:
            raise self._unusable(error) from error
        return np.frombuffer(value, "<f4") if isinstance(value, bytes) else value

    def put(self, entries: Iterable[tuple[str, str, str, Entry]]) -> None:
        """Each is the three arguments of `get`, and what it should return."""
        if self._file is None:
            return
        rows = (
            (*key, value if isinstance(value, str) else value.astype("<f4").tobytes())
            for *key, value in entries
        )
        try:
            with self._db:
                self._db.executemany(
                    "REPLACE INTO entries (audio, settings, code, value) VALUES (?, ?, ?, ?)", rows
                )
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def close(self) -> None:
        self._db.close()

    def _unusable(self, error: Exception) -> InputError:
        return InputError(
            f"{self._file}: cannot use the feature cache ({error}); delete it, or pass --no-cache"
        )


@cache
def code_version(*modules: str) -> str:
    """A digest of these modules' source and of all the signal code that they import."""
    sources: dict[str, bytes] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        spec = None if name in sources else importlib.util.find_spec(name)
        if spec is None or spec.origin is None:
            continue
        sources[name] = Path(spec.origin).read_bytes()
        for node in ast.walk(ast.parse(sources[name])):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_SIGNAL_CODE):
                waiting += [str(node.module), *_submodules(node)]
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:16]


def _submodules(node: ast.ImportFrom) -> list[str]:
    spec = importlib.util.find_spec(str(node.module))
    is_package = spec is not None and spec.submodule_search_locations is not None
    return [f"{node.module}.{alias.name}" for alias in node.names] if is_package else []
