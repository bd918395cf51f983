"""Erasing a child or a result, for good."""

import re
from collections.abc import Collection, Iterator
from datetime import date

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from dashboard import clock
from dashboard.storage import review
from dashboard.storage.children import ensure_site
from dashboard.storage.database import Database
from dashboard.storage.ledger import Entry, Ledger
from dashboard.storage.models import Alias, Child, Erasure, Result, SetAside

_CODE = re.compile(rb"(?<!\d)(\d{4})\W?(\d{4})\W?(\d{4})(?!\d)")
_ID = re.compile(rb'"id"\s*:\s*"([\w.-]{1,64})"')
_AT_ONCE = 500


def codes_of(session: Session, child: Child) -> list[str]:
    return [child.code, *session.scalars(select(Alias.code).filter_by(child_id=child.id))]


def mentioned(payload: bytes) -> set[str]:
    """The codes and ids in a message that cannot be parsed."""
    codes = {b"-".join(groups).decode() for groups in _CODE.findall(payload)}
    return codes | {found.decode() for found in _ID.findall(payload)}


def erased_among(session: Session, values: Collection[str]) -> set[str]:
    return {
        value
        for some in _chunks(list(values))
        for value in session.scalars(select(Erasure.value).filter(Erasure.value.in_(some)))
    }


def erase_child(session: Session, ledger: Ledger, child: Child) -> None:
    """Commit, then call `Database.scrub`."""
    codes = codes_of(session, child)
    theirs = or_(Result.child_id == child.id, Result.child_id.is_(None) & Result.code.in_(codes))
    results = session.scalars(select(Result).filter(theirs)).all()
    _erase(session, ledger, {child.site, *(result.site for result in results)}, codes, results)


def erase_result(session: Session, ledger: Ledger, result: Result) -> None:
    """Commit, then call `Database.scrub`."""
    _erase(session, ledger, [result.site], [], [result])


def _erase(
    session: Session,
    ledger: Ledger,
    sites: Collection[str],
    codes: Collection[str],
    results: Collection[Result],
) -> None:
    at = clock.now()
    entries = [Entry(kind="code", site=site, value=code, at=at) for site in sites for code in codes]
    entries += [
        Entry(kind="result" if r.code in codes else "stray", site=r.site, value=r.uid, at=at)
        for r in results
    ]
    ledger.append(entries)
    _apply(session, entries)


def _apply(session: Session, entries: list[Entry]) -> None:
    for entry in entries:
        session.merge(Erasure(value=entry.value, site=entry.site, kind=entry.kind))
        ensure_site(session, entry.site).erasure_version = None
    for some in _chunks([entry.value for entry in entries]):
        gone = session.scalars(select(Child.id).filter(Child.code.in_(some))).all()
        # A result that was moved to another child is that child's, whatever its code.
        doomed = or_(
            Result.uid.in_(some),
            Result.child_id.in_(gone),
            Result.code.in_(some) & ~Result.misfiled,
        )
        bereft = set(session.scalars(delete(Result).filter(doomed).returning(Result.child_id)))
        session.execute(delete(Alias).filter(Alias.child_id.in_(gone) | Alias.code.in_(some)))
        session.execute(delete(Child).filter(Child.id.in_(gone)))
        review.settle(session, bereft)
    values = {entry.value for entry in entries}
    for message in session.scalars(select(SetAside)).all():
        if mentioned(message.payload) & values:
            session.delete(message)


def catch_up(database: Database) -> None:
    """Redo the erasures and withdrawals that the database has forgotten, as after a restore."""
    entries = database.ledger.read()
    with database.write() as session:
        known = {(row.value, row.site): row.kind for row in session.scalars(select(Erasure))}
        erasures = [entry for entry in entries if entry.kind in ("code", "result", "stray")]
        listed = {(entry.value, entry.site) for entry in erasures}
        database.ledger.append(
            Entry(kind=kind, site=site, value=value, at=clock.now())
            for (value, site), kind in known.items()
            if (value, site) not in listed
        )
        if forgotten := [entry for entry in erasures if (entry.value, entry.site) not in known]:
            _apply(session, forgotten)
        for entry in entries:
            if entry.kind in ("consent", "keep_audio"):
                _withdraw_again(session, entry)
    if forgotten:
        database.scrub()


def _withdraw_again(session: Session, entry: Entry) -> None:
    child = session.scalar(select(Child).filter_by(code=entry.value))
    if not child or getattr(child, entry.kind) == "withdrawn":
        return
    if child.consents_set_at is None or child.consents_set_at < entry.at:
        setattr(child, entry.kind, "withdrawn")
        setattr(child, f"{entry.kind}_on", min(clock.local(entry.at).date(), date.today()))


def _chunks(values: list[str]) -> Iterator[list[str]]:
    return (values[start : start + _AT_ONCE] for start in range(0, len(values), _AT_ONCE))
