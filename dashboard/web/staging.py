"""Rosters between upload and import. They stay in memory, so no file needs erasing."""

import secrets
import threading
import time
from typing import NamedTuple

from dashboard.roster.sheets import Table

LIFETIME_S = 3600


class Staged(NamedTuple):
    token: str
    """Tells an upload from a later one in another tab."""
    site: str
    table: Table
    expires: float


class Staging:
    """Holds each account's last upload."""

    def __init__(self) -> None:
        self._uploads: dict[str, Staged] = {}
        self._lock = threading.Lock()

    def put(self, username: str, site: str, table: Table) -> Staged:
        staged = Staged(secrets.token_urlsafe(12), site, table, time.monotonic() + LIFETIME_S)
        with self._lock:
            self._uploads[username] = staged
        return staged

    def get(self, username: str, token: str) -> Staged | None:
        with self._lock:
            now = time.monotonic()
            self._uploads = {who: it for who, it in self._uploads.items() if it.expires > now}
            staged = self._uploads.get(username)
        return staged if staged and staged.token == token else None

    def drop(self, username: str) -> None:
        with self._lock:
            self._uploads.pop(username, None)

    def clear(self) -> None:
        with self._lock:
            self._uploads.clear()
