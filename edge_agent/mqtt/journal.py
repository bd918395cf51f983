"""The journal: every result is committed here before anything else happens to it."""

import json
import logging
import os
import secrets
import shutil
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from edge_agent.errors import InputError
from edge_agent.mqtt import journal_file, journal_rescue, numbering
from edge_agent.mqtt.journal_file import DamageError, checksum, is_damage
from edge_agent.mqtt.numbering import Place
from edge_agent.mqtt.origin import Origin
from edge_agent.mqtt.schemas.control import JournalSpan, Receipt
from edge_agent.mqtt.schemas.results import Reason, Result, Screening
from edge_agent.mqtt.storage import make_private_folder, open_private, overwrite

FILE_NAME = "journal.sqlite"
RESERVE_BYTES = 1_000_000
"""Set aside on the disk, and given up to save the screening that finds it full."""
MIN_FREE_BYTES = 5_000_000

log = logging.getLogger(__name__)
T = TypeVar("T")


def is_tombstone(payload: bytes) -> bool:
    return payload.startswith(b'{"type":"tombstone"')


class JournalError(OSError):
    """The disk will not take or give back the journal."""


class Journal:
    """Safe to use from several threads.

    One file can hold several journals. A new one begins whenever the numbering cannot be trusted
    to go on: after damage, a clone or a restore. The older ones are still sent and replayed.
    """

    def __init__(self, state_dir: Path, device: str) -> None:
        self.device = device
        self.path = state_dir / FILE_NAME
        self.listeners: list[Callable[[], object]] = []
        """Called when there is something new to send."""
        self._lock = threading.RLock()
        self._origin = Origin(state_dir)
        self._reserve = state_dir / "journal.reserve"
        self._erased: set[str] = set()
        """Children's codes and results' ids."""
        self._unsaved: dict[str, Screening] = {}
        self._damage: Exception | None = None
        self._restarted: Reason | None = None
        try:
            make_private_folder(state_dir)
            self._open()
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{state_dir}: cannot keep the journal here: {cause}") from error
        self._keep_reserve()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def append(self, screening: Screening) -> Result:
        """Number the screening and make it durable. The same `id` again changes nothing.

        After a `JournalError` the screening waits in memory for `retry_unsaved`.
        """
        body = screening.model_dump_json(include=set(Screening.model_fields)).encode()
        with self._lock:
            kept = None if self._erased & {screening.child, screening.id} else body
            self._unsaved[screening.id] = screening
            place = self._write(lambda: numbering.insert(self._db, screening.id, kept))
            del self._unsaved[screening.id]
            self._note_progress()
        self._notify()
        return Result.model_validate_json(self._payload(screening.id, place, body))

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def retry_unsaved(self) -> None:
        with self._lock, suppress(JournalError):
            for screening in list(self._unsaved.values()):
                self.append(screening)

    def recent(self, limit: int = 50, child: str | None = None) -> list[Result]:
        """The latest results, newest first."""
        rows = self._read(
            "SELECT journal, seq FROM entries WHERE checksum NOT NULL AND (:child ISNULL OR "
            "child = :child) ORDER BY number DESC LIMIT :limit",
            {"child": child, "limit": limit},
        )
        payloads = filter(None, (self.payload(Place(*row), tombstones=False) for row in rows))
        return [Result.model_validate_json(payload) for payload in payloads]

    def payload(self, place: Place, tombstones: bool = True) -> bytes | None:
        """The message for the `result` topic, unless the entry has expired or moved."""

        def load() -> bytes | None:
            query = "SELECT id, child, checksum, screening FROM entries WHERE journal=? AND seq=?"
            if (row := self._db.execute(query, place).fetchone()) is None:
                return None
            entry_id, child, stored, screening = row
            if stored != checksum(screening):
                raise DamageError("an entry does not match its checksum")
            if self._erased & {child, entry_id}:  # an erasure that the disk has not taken yet
                screening = None
            return self._payload(entry_id, place, screening) if screening or tombstones else None

        return self._guard(load)

    def erase(self, children: Collection[str], result_ids: Collection[str] = ()) -> int:
        """Turn these children's results, and any that they get later, into tombstones."""
        with self._lock:
            self._erased.update(children, result_ids)
            query = (
                "UPDATE entries SET child = NULL, checksum = NULL, screening = NULL, sent = 0 "
                "WHERE child = ?1 OR (id = ?1 AND checksum NOT NULL)"
            )
            codes = [(code,) for code in {*children, *result_ids}]
            count = self._write(lambda: self._db.executemany(query, codes).rowcount)
            if codes:  # even with no match: a power cut may have interrupted the last erasure
                self._write(lambda: overwrite(journal_file.rollback_file(self.path)))
                journal_rescue.empty_those_naming(self.path, self._erased)
        if count:
            self._notify()
        return count

    def spans(self) -> list[JournalSpan]:
        """What can be replayed. The last is the current journal."""
        rows = self._read(
            "SELECT id, (SELECT min(seq) FROM entries WHERE journal = journals.id), seq "
            "FROM journals ORDER BY number"
        )
        return [
            JournalSpan(journal=name, first_seq=first or last + 1, seq=last)
            for name, first, last in rows
            if first or name == rows[-1][0]
        ]

    def backlog(self) -> int:
        return self._read("SELECT coalesce(sum(seq - receipted), 0) FROM journals")[0][0]

    def unsent(self, limit: int) -> list[Place]:
        query = "SELECT journal, seq FROM entries WHERE NOT sent ORDER BY number LIMIT ?"
        return [Place(*row) for row in self._read(query, (limit,))]

    def is_sent(self, entry_id: str) -> bool:
        return self._read("SELECT sent FROM entries WHERE id = ?", (entry_id,)) == [(1,)]

    def mark_sent(self, places: Iterable[Place], tombstones: Collection[Place] = ()) -> None:
        """An entry that was erased on its way still has its tombstone to send."""
        query = (
            "UPDATE entries SET sent = 1 "
            "WHERE journal = ? AND seq = ? AND (checksum NOT NULL OR ?) AND NOT sent"
        )
        rows = [(*place, place in tombstones) for place in places]
        self._write(lambda: self._db.executemany(query, rows))

    def take_receipt(self, receipt: Receipt) -> None:
        """One that we cannot have earned shows that this card was put back to an older image."""

        def take() -> None:
            if not numbering.contradicts(self._db, receipt):
                numbering.cover(self._db, receipt)
                return
            if receipt.journal == numbering.last_place(self._db).journal:
                self._restart("journal_restored", "The store has entries that this journal lacks")
            numbering.move_unreceipted(self._db, receipt.journal)

        with self._lock:
            self._write(take)
            self._note_progress()
        self._notify()

    def grow_older(self, seconds: float, keep_s: float) -> None:
        """Count running time, which no jump of the clock can hurry, and expire by it."""

        def expire() -> int:
            self._db.execute("UPDATE clock SET running_s = running_s + ?", (seconds,))
            query = "DELETE FROM entries WHERE covered_at + ? <= (SELECT running_s FROM clock)"
            return self._db.execute(query, (keep_s,)).rowcount

        if self._write(expire):
            self._write(lambda: overwrite(journal_file.rollback_file(self.path)))
        self._keep_reserve()

    def refusal(self) -> Reason | None:
        """Why no screening should begin: its result could not be kept."""
        if self._unsaved:
            text = "A result cannot be written to the disk, and is held in memory. Free some space."
            return Reason(code="journal_unwritable", text=text)
        if self._damage or not os.access(self.path, os.W_OK):
            text = "The journal cannot be written: the card is read-only, or damaged and full."
            return Reason(code="journal_unwritable", text=text)
        if shutil.disk_usage(self.path.parent).free < MIN_FREE_BYTES:
            return Reason(code="disk_full", text="The disk is full. Free some space to screen.")
        return None

    def problems(self) -> list[Reason]:
        found = [self.refusal(), self._restarted]
        if damaged := journal_rescue.damaged_files(self.path):
            text = (
                "The journal was damaged. Its readable results are in a new one; others may be "
                f"lost. Check who is missing, then delete {damaged[0].name} to clear this."
            )
            found.append(Reason(code="journal_damaged", text=text))
        return [reason for reason in found if reason]

    def _open(self) -> None:
        try:
            self._db = journal_file.connect(self.path)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._set_aside(error)
        self._transact(self._settle)
        self._note_progress()

    def _set_aside(self, cause: Exception) -> None:
        log.error("The journal is damaged (%s); rescuing what is readable", cause)
        journal_rescue.set_aside(self.path, self._origin.fingerprint())
        self._db = journal_file.connect(self.path)
        self._damage = None
        self._note_progress()

    def _settle(self) -> None:
        noted = self._origin.last_noted()
        rows = self._db.execute("SELECT id, seq, origin FROM journals ORDER BY number").fetchall()
        if not rows and not (noted and noted[1]):
            numbering.begin_journal(self._db, self._origin.fingerprint())
        elif not rows:
            self._restart("journal_missing", "The last journal was deleted or emptied")
        elif rows[-1][2] != self._origin.fingerprint():
            self._restart("journal_copied", "This journal is a copy, by cloning or from a backup")
        elif noted and noted[1] > {name: seq for name, seq, _ in rows}.get(noted[0], 0):
            self._restart("journal_restored", "This journal was put back to an earlier state")

    def _restart(self, code: str, cause: str) -> None:
        numbering.begin_journal(self._db, self._origin.fingerprint())
        self._restarted = Reason(code=code, text=f"{cause}, so a new one numbers the results.")
        log.warning("%s", self._restarted.text)

    def _note_progress(self) -> None:
        self._origin.note(*self._guard(lambda: numbering.last_place(self._db)))

    def _payload(self, entry_id: str, place: Place, screening: bytes | None) -> bytes:
        head = {"type": "result" if screening else "tombstone", "device": self.device}
        start = json.dumps(head | place._asdict(), separators=(",", ":"))[:-1].encode()
        return start + b"," + (screening or json.dumps({"id": entry_id}).encode())[1:]

    def _read(self, query: str, values: tuple | dict = ()) -> list[tuple]:
        return self._guard(lambda: self._db.execute(query, values).fetchall())

    def _write(self, change: Callable[[], T]) -> T:
        try:
            return self._guard(lambda: self._transact(change))
        except JournalError:
            with suppress(OSError):
                self._reserve.unlink()
            return self._guard(lambda: self._transact(change))

    def _transact(self, change: Callable[[], T]) -> T:
        with journal_file.transaction(self._db):
            return change()

    def _guard(self, action: Callable[[], T]) -> T:
        """Damage is mended on the way. If that fails, the next use tries again."""
        with self._lock:
            try:
                if not self._damage:
                    try:
                        return action()
                    except sqlite3.Error as error:
                        if not is_damage(error):
                            raise
                        self._damage = error
                self._db.close()
                self._set_aside(self._damage)
                self._notify()
                return action()
            except (sqlite3.Error, OSError) as error:
                raise JournalError(f"{self.path}: {error}") from error

    def _keep_reserve(self) -> None:
        with suppress(OSError):
            if not self._reserve.exists() and not self.refusal():
                with open_private(self._reserve) as file:
                    file.write(secrets.token_bytes(RESERVE_BYTES))

    def _notify(self) -> None:
        for listener in self.listeners:
            listener()
