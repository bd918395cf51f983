"""Installed model bundles: which one is in use, and the ones to roll back to."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.inference.bundle import INFO_FILE, Bundle, open_bundle, sha256
from edge_agent.mqtt.storage import make_private_folder, replace_file
from edge_agent.settings import Settings

FORMAT_VERSION = 1
KEPT = 4


def chosen_bundles(settings: Settings) -> Sequence[str | Path]:
    """The `model` setting, or else the installed bundle. Empty means the shipped default."""
    return settings.model or ModelStore(settings.state_dir).history()[-1:]


class ModelStore:
    """Its files are readable by all, so that root can install for the service's user."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "models"
        self._index = self.folder / "installed.json"

    def history(self) -> list[Path]:
        """Oldest first. The last is in use."""
        try:
            index = json.loads(self._index.read_bytes())
            if index["format_version"] <= FORMAT_VERSION:
                return [self.folder / Path(name).name for name in index["history"]]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._index} is damaged; delete it and install again") from error
        raise InputError(f"{self._index}: written by a newer speechscreen; upgrade speechscreen")

    def stamp(self) -> tuple[int, int] | None:
        """Changes with each install or rollback."""
        try:
            found = self._index.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns

    def install(self, name_or_folder: str | Path) -> Bundle:
        """Copy, check the copy, and only then switch to it."""
        source = open_bundle(name_or_folder)
        with self._locked(), tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            history, draft = self.history(), Path(scratch, "bundle")
            draft.mkdir()
            draft.chmod(0o755)
            for name in [INFO_FILE, *source.info.files]:
                _copy(source.folder / name, draft / name)
            try:
                _check(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), str(source.folder))) from error
            target = self.folder / sha256(draft / INFO_FILE)[:16]
            if target.exists():  # the same bundle again, which mends a damaged copy
                target.rename(Path(scratch, "old"))
            draft.rename(target)
            self._switch([*(old for old in history if old != target), target][-KEPT:])
        return Bundle(target, source.info)

    def roll_back(self) -> Bundle | None:
        """Return the bundle now in use, or None for the shipped default."""
        with self._locked():
            if not (history := self.history()):
                raise InputError("no bundle is installed, so there is nothing to roll back")
            earlier = _check(history[-2]) if len(history) > 1 else None
            self._switch(history[:-1])
        return earlier

    def _switch(self, history: list[Path]) -> None:
        index = {"format_version": FORMAT_VERSION, "history": [path.name for path in history]}
        replace_file(self._index, json.dumps(index).encode(), public=True)
        for path in self.folder.iterdir():
            if (path / INFO_FILE).exists() and path not in history:
                shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            make_private_folder(self.folder.parent)
            if not self.folder.exists():
                self.folder.mkdir(exist_ok=True)
                self.folder.chmod(0o755)
        except OSError as error:
            raise InputError(f"{self.folder}: cannot keep models here: {error.strerror}") from error
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)


def _check(folder: Path) -> Bundle:
    from edge_agent.inference.scoring import load_scorer

    return load_scorer(folder).bundle


def _copy(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    target.chmod(0o644)
    with target.open("rb") as file:
        os.fsync(file.fileno())
