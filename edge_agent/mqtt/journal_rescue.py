"""What becomes of a damaged journal: its whole entries move to a new one, and the file is kept."""

import os
import secrets
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from edge_agent.mqtt import journal_file, numbering
from edge_agent.mqtt.journal_file import PAGE_BYTES, checksum, rollback_file
from edge_agent.mqtt.storage import overwrite

_MAX_UNREADABLE_RUN = 20_000


def set_aside(path: Path, origin: str) -> None:
    """Rescue into a draft, so that a power cut on the way leaves the damage to find again."""
    draft = path.with_name("journal.rescue")
    _shred(draft, rollback_file(draft))
    with closing(journal_file.connect(draft)) as db, journal_file.transaction(db):
        numbering.begin_journal(db, origin)
        for entry_id, screening in _whole_entries(path):
            numbering.insert(db, entry_id, screening)
    _shred(rollback_file(path), rollback_file(draft))
    path.with_name(f"journal.damaged-{secrets.token_hex(4)}").hardlink_to(path)
    draft.replace(path)


def damaged_files(path: Path) -> list[Path]:
    return sorted(path.parent.glob("journal.damaged-*"))


def empty_those_naming(path: Path, erased: Collection[str]) -> None:
    """The empty file stays, so that the status goes on saying that results may be lost."""
    for damaged in damaged_files(path):
        content = damaged.read_bytes()
        if any(name.encode() in content for name in erased):
            overwrite(damaged)
            os.truncate(damaged, 0)


def _shred(*paths: Path) -> None:
    for path in paths:
        overwrite(path)
        path.unlink(missing_ok=True)


def _whole_entries(path: Path) -> Iterator[tuple[str, bytes | None]]:
    """The id and screening of every entry that is still whole, read from a copy in memory."""
    with closing(journal_file.blank()) as blank:
        first_page = bytearray(blank.serialize()[:PAGE_BYTES])
    # The first page is the same in every journal, but for the size and the free list.
    first_page[28:40] = bytes(12)
    content = bytes(first_page) + path.read_bytes()[PAGE_BYTES:]
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(content.ljust(4 * PAGE_BYTES, b"\0"))
        after = failures = 0
        while failures < _MAX_UNREADABLE_RUN:
            try:
                row = db.execute(
                    "SELECT number, id, checksum, screening FROM entries WHERE number > ? LIMIT 1",
                    (after,),
                ).fetchone()
            except (sqlite3.Error, UnicodeError):
                after, failures = after + 1, failures + 1
                continue
            if row is None:
                return
            number, entry_id, stored, screening = row
            after, failures = max(after + 1, number), 0
            whole = isinstance(screening, bytes | None) and stored == checksum(screening)
            if whole and isinstance(entry_id, str):
                yield entry_id, screening
