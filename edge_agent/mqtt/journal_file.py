"""The journal's SQLite file: its format, and the checks for damage."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.mqtt.storage import open_private

FORMAT_VERSION = 1
PAGE_BYTES = 4096

# A file whose schema differs from this text is taken for damaged: any edit is a new format.
_SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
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


def is_damage(error: Exception) -> bool:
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
        if _is_misread(error):
            raise DamageError("the tables are garbled") from error
        raise
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN EXCLUSIVE")
    with db:
        yield


def find_damage(path: Path) -> str | None:
    """Look without changing anything. A file that is busy or forbidden raises `sqlite3.Error`."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            _check(db)
    except (sqlite3.Error, UnicodeError) as error:
        if not (is_damage(error) or _is_misread(error)):
            raise
        return str(error)
    return None


def _is_misread(error: BaseException) -> bool:
    """Our own statements are sound, so a plain error means that SQLite misreads the file."""
    plain = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    return plain or isinstance(error, UnicodeError)


def _check(db: sqlite3.Connection) -> None:
    db.text_factory = bytes  # damaged text need not be UTF-8
    with closing(blank()) as sound:
        sound.text_factory = bytes
        if db.execute(_LAYOUT).fetchall() != sound.execute(_LAYOUT).fetchall():
            raise DamageError("the tables are garbled")
    if db.execute("PRAGMA integrity_check(1)").fetchone() != (b"ok",):
        raise DamageError("the integrity check failed")
    if db.execute(_MISCOUNTED).fetchone():
        raise DamageError("the numbering is garbled")
    for stored, screening in db.execute("SELECT checksum, CAST(screening AS BLOB) FROM entries"):
        if stored != checksum(screening):
            raise DamageError("an entry does not match its checksum")
    db.text_factory = str


def blank() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.executescript(_SCHEMA)
    return db
