"""How entries get their numbers, so that none is used twice. Call these within a transaction."""

import json
import secrets
from sqlite3 import Connection
from typing import NamedTuple

from edge_agent.mqtt.journal_file import checksum
from edge_agent.mqtt.schemas.control import Receipt


class Place(NamedTuple):
    journal: str
    seq: int


def begin_journal(db: Connection, origin: str) -> None:
    db.execute("INSERT INTO journals (id, origin) VALUES (?, ?)", (secrets.token_hex(8), origin))


def last_place(db: Connection) -> Place:
    return Place(*db.execute("SELECT id, seq FROM journals ORDER BY number DESC").fetchone())


def insert(db: Connection, entry_id: str, screening: bytes | None) -> Place:
    if known := db.execute("SELECT journal, seq FROM entries WHERE id = ?", (entry_id,)).fetchone():
        return Place(*known)
    place = _next_place(db)
    child = json.loads(screening)["child"] if screening else None
    db.execute(
        "INSERT INTO entries (id, journal, seq, child, checksum, screening) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        (entry_id, *place, child, checksum(screening), screening),
    )
    return place


def contradicts(db: Connection, receipt: Receipt) -> bool:
    """Whether the store has other entries under this journal's numbers than we have."""
    name, seq = receipt.journal, receipt.seq
    last = db.execute("SELECT seq FROM journals WHERE id = ?", (name,)).fetchone()
    held = db.execute(
        "SELECT id FROM entries WHERE journal = ? AND seq = ?", (name, seq)
    ).fetchone()
    return bool((last and seq > last[0]) or (held and receipt.id not in (None, held[0])))


def cover(db: Connection, receipt: Receipt) -> None:
    """A lower receipt than the last, as from a restored store, withdraws the difference."""
    row = db.execute("SELECT receipted FROM journals WHERE id = ?", (receipt.journal,)).fetchone()
    if row and row[0] != receipt.seq:
        values = {"name": receipt.journal, "old": row[0], "new": receipt.seq}
        db.execute(
            "UPDATE entries SET covered_at = CASE WHEN seq <= :new THEN "
            "(SELECT running_s FROM clock) END WHERE journal = :name "
            "AND seq > min(:old, :new) AND seq <= max(:old, :new)",
            values,
        )
        db.execute("UPDATE journals SET receipted = :new WHERE id = :name", values)


def move_unreceipted(db: Connection, name: str) -> None:
    """Give an older journal's doubtful entries numbers in the current one."""
    rows = db.execute(
        "SELECT number FROM entries WHERE journal = :name "
        "AND seq > (SELECT receipted FROM journals WHERE id = :name) ORDER BY seq",
        {"name": name},
    )
    for (number,) in rows.fetchall():
        db.execute(
            "UPDATE entries SET journal = ?, seq = ?, sent = 0 WHERE number = ?",
            (*_next_place(db), number),
        )
    db.execute("UPDATE journals SET seq = receipted WHERE id = ? AND seq > receipted", (name,))


def _next_place(db: Connection) -> Place:
    journal, seq = last_place(db)
    db.execute("UPDATE journals SET seq = ? WHERE id = ?", (seq + 1, journal))
    return Place(journal, seq + 1)
