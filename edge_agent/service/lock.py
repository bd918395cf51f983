"""One agent at a time on a state directory."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.mqtt.storage import make_private_folder, open_private

LOCK_FILE = "agent.lock"


@contextmanager
def claim(state_dir: Path) -> Iterator[None]:
    """The kernel frees the lock however the process ends, so none is ever stale."""
    path = state_dir / LOCK_FILE
    try:
        make_private_folder(state_dir)
        lock = open_private(path) if not _is_anothers(path) else None
    except OSError as error:
        raise InputError(f"{state_dir}: unusable as state directory: {error.strerror}") from error
    if lock is None:
        raise InputError(f"{state_dir} is another user's; run as that user, or give --state-dir")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another speechscreen is running on {state_dir}; stop it, or give --state-dir"
            ) from None
        yield


def _is_anothers(path: Path) -> bool:
    """Root could write there, but would leave files that the service cannot open."""
    return path.exists() and path.stat().st_uid not in (os.geteuid(), 0)
