"""Private folders, one for each screening, that last only as long as they may."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.schemas.base import Name
from edge_agent.mqtt.storage import make_private_folder, overwrite, replace_file

FORMAT_VERSION = 1
INDEX_FILE = "index.json"
_CLOCK_IS_SET_AFTER = 1_700_000_000


class Label(BaseModel):
    """Whose it is and how old. Every format has these fields, so any release can erase any."""

    model_config = ConfigDict(hide_input_in_errors=True)

    format_version: int = FORMAT_VERSION
    id: Name
    """The result's."""
    child: str
    time: float = 0.0
    """When it was last written, in Unix seconds."""


class _Known(NamedTuple):
    child: str
    time: float


T = TypeVar("T", bound=Label)


class Shelf(Generic[T]):
    """Safe to use from several threads. Names of files never hold a child's code."""

    kind: type[T]
    folder_name: str

    def __init__(self, state_dir: Path, roster: StoredRoster, lifetime_s: float) -> None:
        self.root = state_dir / self.folder_name
        self._roster, self._lifetime_s = roster, lifetime_s
        self._lock = threading.RLock()
        self._known: dict[str, _Known] = {}

    def is_allowed(self, child: str) -> bool:
        raise NotImplementedError

    def contents(self, child: str | None = None) -> Iterator[T]:
        """What may be used now, whether or not a sweep has run."""
        for folder in self._folders():
            label = self._label(folder)
            if label and child in (None, label.child) and self._may_use(folder.name, label):
                try:
                    found = self.kind.model_validate_json((folder / INDEX_FILE).read_bytes())
                except (FileNotFoundError, ValueError):
                    continue
                if found.format_version <= FORMAT_VERSION:
                    yield found

    def erase(self, result_id: str) -> None:
        with self._lock:
            folder = self.root / result_id
            if folder.is_dir():
                # The index goes first: a folder without one is erased by the next sweep.
                for path in sorted(folder.iterdir(), key=lambda path: path.name != INDEX_FILE):
                    overwrite(path)
                    path.unlink()
                folder.rmdir()
            self._known.pop(result_id, None)

    def sweep(self) -> None:
        """Erase what has expired, has lost its consent, or cannot be traced to a child."""
        # A damaged roster has withdrawn nothing; it only makes everything unusable for now.
        consents_known = all(p.code != "roster_damaged" for p in self._roster.problems())
        errors = []
        with self._lock:
            for folder in self._folders():
                try:
                    label = self._label(folder)
                    if (
                        label is None
                        or self._has_expired(label)
                        or (consents_known and not self._may_use(folder.name, label))
                    ):
                        self.erase(folder.name)
                except OSError as error:  # one folder must not keep the others alive
                    errors.append(error)
        if errors:
            raise errors[0]

    def _put(self, index: T, files: Mapping[str, bytes]) -> None:
        # The roster changes before its hooks run: either this check sees it, or a sweep follows.
        with self._lock:
            index.time = time.time()
            self._known.pop(index.id, None)
            if self._may_use(index.id, _Known(index.child, index.time)):
                make_private_folder(self.root)
                make_private_folder(self.root / index.id)
                for name, content in {
                    **files,
                    INDEX_FILE: index.model_dump_json().encode(),
                }.items():
                    replace_file(self.root / index.id / name, content)

    def _folders(self) -> list[Path]:
        return sorted(filter(Path.is_dir, self.root.iterdir())) if self.root.is_dir() else []

    def _label(self, folder: Path) -> _Known | None:
        with self._lock:
            if folder.name not in self._known:
                try:
                    label = Label.model_validate(json.loads((folder / INDEX_FILE).read_bytes()))
                except (FileNotFoundError, ValueError):
                    return None
                self._known[folder.name] = _Known(label.child, label.time)
            return self._known[folder.name]

    def _may_use(self, result_id: str, label: _Known) -> bool:
        roster = self._roster
        revoked = result_id in roster.erased_results or result_id in roster.misfiled
        return self.is_allowed(label.child) and not (revoked or self._has_expired(label))

    def _has_expired(self, label: _Known) -> bool:
        """A date far in the future, from a clock that was wrong, must not keep it for ever."""
        now = time.time()
        age_s = now - label.time
        return (abs(age_s) if now > _CLOCK_IS_SET_AFTER else age_s) > self._lifetime_s
