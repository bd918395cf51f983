"""Files that survive a pulled plug, and erasure that overwrites."""

import os
from pathlib import Path
from typing import BinaryIO

_CHUNK_BYTES = 1 << 20


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def open_private(path: Path) -> BinaryIO:
    """Open for reading and writing; a new file is for its owner alone."""
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b")


def replace_file(path: Path, content: bytes, *, public: bool = False) -> None:
    """Leave either the old content or the new, and then overwrite the old, if it was private."""
    draft = path.with_name(f"{path.name}.new")
    with open_private(draft) as file:
        file.write(content)
        file.truncate()
        os.fchmod(file.fileno(), 0o644 if public else 0o600)
        os.fsync(file.fileno())
    if public or not path.exists():
        _rename(draft, path)
        return
    with path.open("r+b") as old:
        _rename(draft, path)
        if os.fstat(old.fileno()).st_nlink == 0:  # a hard-linked backup is not ours to wipe
            _zero(old)


def overwrite(path: Path) -> None:
    if path.exists():
        with path.open("r+b") as file:
            _zero(file)


def _rename(draft: Path, path: Path) -> None:
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _zero(file: BinaryIO) -> None:
    size = os.fstat(file.fileno()).st_size
    for start in range(0, size, _CHUNK_BYTES):
        file.write(bytes(min(_CHUNK_BYTES, size - start)))
    file.flush()
    os.fsync(file.fileno())
