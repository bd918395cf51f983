"""Output folders that appear whole or not at all, and never replace anything of the user's."""

import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_agent.errors import InputError

OurFiles = Callable[[Path], Collection[str]]
"""Given a folder, the names in it that an earlier run wrote."""

_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_replaceable(out: Path, our_files: OurFiles) -> None:
    """Raise now what writing would raise after all the work."""
    out = out.expanduser().resolve()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file; --out takes a folder")
    if out == Path.cwd():
        raise InputError(f"{out}: is the current folder; give --out a folder of its own")
    if os.path.ismount(out):
        raise InputError(f"{out}: a mounted folder cannot be replaced; give --out a folder in it")
    present = {path.name for path in out.iterdir()} if out.exists() else set()
    if others := sorted(present - _FILE_MANAGER_LITTER - set(our_files(out))):
        raise InputError(
            f"{out}: holds something else ({others[0]}); give --out a new or empty folder"
        )
    _beside(out, next(parent for parent in out.parents if parent.exists())).rmdir()


@contextmanager
def replacing(out: Path, our_files: OurFiles) -> Iterator[Path]:
    """A folder to fill. It takes the place of `out` if the block ends without an error."""
    check_replaceable(out, our_files)
    out = out.expanduser().resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = _beside(out, out.parent)
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        if out.exists():
            shutil.copymode(out, new)  # A folder that was made private stays so.
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        shutil.rmtree(scratch)


def _beside(out: Path, parent: Path) -> Path:
    scratch = parent / f".{out.name[:64]}-{secrets.token_hex(4)}"
    try:
        scratch.mkdir()
    except OSError as error:
        raise InputError(f"{out}: cannot write in {parent}: {error.strerror}") from error
    return scratch
