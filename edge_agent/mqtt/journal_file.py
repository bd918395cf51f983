"""The journal's SQLite file: its format, its checks, and what is rescued when it is damaged."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.mqtt.storage import open_private

FORMAT_VERSION = 1

_PAGE_BYTES = 4096
_MAX_UNREADABLE_RUN = 20_000
# A file whose schema differs from this text is taken for damaged: any edit is a new format.
_SCHEMA = f"""
PRAGMA page_size = {_PAGE_BYTES};
BEGIN;
CREATE TABLE entries (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    journal TEXT NOT NULL,
    seq INTEGER NOT NULL,
    child TEXT,
    sent INTEGER NOT NULL DEFAULT 0,    -- a broker has acknowledged it
    covered_at REAL,                    -- running_s when a receipt covered it
    checksum INTEGER,
    screening BLOB,                     -- JSON; null in a tombstone
    UNIQUE (journal, seq)
);
CREATE TABLE journals (                 -- the last row is the current journal
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    seq INTEGER NOT NULL DEFAULT 0,
    receipted INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE clock (running_s REAL NOT NULL);
INSERT INTO clock VALUES (0);
CREATE INDEX unsent ON entries (number) WHERE NOT sent;
CREATE INDEX by_child ON entries (child);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_LAYOUT = "SELECT name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY name"
_MISCOUNTED = """
SELECT 1 FROM journals
WHERE typeof(seq) != 'integer' OR typeof(receipted) != 'integer' OR receipted NOT BETWEEN 0 AND seq
    OR seq != (SELECT max(seq) FROM entries WHERE journal = journals.id)
    OR typeof(origin) != 'text' OR origin GLOB '*[^0-9a-f]*'
"""


class DamageError(sqlite3.DatabaseError):
    pass


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, DamageError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def checksum(screening: bytes | None) -> int | None:
    """SQLite checks its own structure, but would pass on a flipped digit in a result."""
    return None if screening is None else zlib.crc32(screening)


def rollback_file(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        open_private(path).close()
    db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        # A write-ahead log is deleted without being overwritten, old results and all. A rollback
        # file that persists keeps its blocks, so an erasure can overwrite them.
        for pragma in ("journal_mode = PERSIST", "synchronous = FULL", "secure_delete = ON"):
            db.execute(f"PRAGMA {pragma}")
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute("PRAGMA cache_size = -256")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: journal format {version} is newer than this speechscreen reads "
                f"({FORMAT_VERSION}); upgrade speechscreen"
            )
        if version == 0 and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(_SCHEMA)
        _check(db)
    except BaseException as error:
        db.close()
        # Our own statements are sound, so a plain error means that SQLite misreads the file.
        misread = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
        if misread or isinstance(error, UnicodeError):
            raise DamageError("the tables are garbled") from error
        raise
    return db


def find_damage(path: Path) -> str | None:
    """Look without changing anything."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            _check(db)
    except (sqlite3.Error, UnicodeError) as error:
        return str(error)
    return None


def _check(db: sqlite3.Connection) -> None:
    db.text_factory = bytes  # damaged text need not be UTF-8
    with closing(_blank()) as blank:
        blank.text_factory = bytes
        if db.execute(_LAYOUT).fetchall() != blank.execute(_LAYOUT).fetchall():
            raise DamageError("the tables are garbled")
    if db.execute("PRAGMA integrity_check(1)").fetchone() != (b"ok",):
        raise DamageError("the integrity check failed")
    if db.execute(_MISCOUNTED).fetchone():
        raise DamageError("the numbering is garbled")
    for stored, screening in db.execute("SELECT checksum, CAST(screening AS BLOB) FROM entries"):
        if stored != checksum(screening):
            raise DamageError("an entry does not match its checksum")
    db.text_factory = str


def _blank() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    return db


def rescue(path: Path) -> Iterator[tuple[str, bytes | None]]:
    """The id and screening of every entry that is still whole, read from a copy in memory."""
    with closing(_blank()) as blank:
        first_page = bytearray(blank.serialize()[:_PAGE_BYTES])
    # The first page is the same in every journal, but for the size and the free list.
    first_page[28:40] = bytes(12)
    content = bytes(first_page) + path.read_bytes()[_PAGE_BYTES:]
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(content.ljust(4 * _PAGE_BYTES, b"\0"))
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
