"""Which entries of each kiosk's journal have arrived, and which are missing."""

from collections.abc import Collection, Iterator, Mapping

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from dashboard.storage.models import EarlyEntry, Journal
from edge_agent.mqtt.schemas.control import JournalSpan

Key = tuple[str, str, str]
"""Site, device and journal."""


def open_all(session: Session, keys: Collection[Key]) -> dict[Key, Journal]:
    named = select(Journal).filter(Journal.name.in_({name for _, _, name in keys}))
    found = {(row.site, row.device, row.name): row for row in session.scalars(named)}
    for site, device, name in set(keys) - set(found):
        found[site, device, name] = Journal(site=site, device=device, name=name)
        session.add(found[site, device, name])
    session.flush()
    return {key: found[key] for key in keys}


def account_for(session: Session, journal: Journal, ids: Mapping[int, str | None]) -> bool:
    """Extend the unbroken run that a receipt covers. True if any of these numbers is new."""
    waiting = _early(session, journal)
    new = {seq: uid for seq, uid in ids.items() if seq > journal.stored and seq not in waiting}
    here, stored = waiting | new, journal.stored
    while stored + 1 in here:
        stored += 1
    if waiting and min(waiting) <= stored:
        session.execute(
            delete(EarlyEntry).filter_by(journal_id=journal.id).filter(EarlyEntry.seq <= stored)
        )
    if early := [{"seq": seq, "uid": uid} for seq, uid in new.items() if seq > stored]:
        session.connection().execute(insert(EarlyEntry).values(journal_id=journal.id), early)
    journal.stored, journal.stored_uid = stored, here.get(stored, journal.stored_uid)
    journal.early = sum(seq > stored for seq in here)
    journal.offered = max([journal.offered, *new])
    return bool(new)


def note_span(session: Session, journal: Journal, span: JournalSpan) -> None:
    """What the kiosk holds may shrink at either end. Entries that expired unseen are lost."""
    journal.offered = span.seq
    expired = min(span.first_seq - 1, span.seq)
    if expired > journal.stored:
        came = sum(seq <= expired for seq in _early(session, journal))
        journal.lost += expired - journal.stored - came
        journal.stored, journal.stored_uid = expired, None
        account_for(session, journal, {})


def missing(session: Session, journal: Journal) -> int:
    if journal.offered <= journal.stored:
        return 0
    early = select(func.count()).filter(
        EarlyEntry.journal_id == journal.id, EarlyEntry.seq <= journal.offered
    )
    return journal.offered - journal.stored - session.execute(early).scalar_one()


def gaps(session: Session, journal: Journal) -> Iterator[range]:
    previous = journal.stored
    held = sorted(seq for seq in _early(session, journal) if seq <= journal.offered)
    for seq in [*held, journal.offered + 1]:
        if seq > previous + 1:
            yield range(previous + 1, seq)
        previous = seq


def _early(session: Session, journal: Journal) -> dict[int, str | None]:
    if not journal.early:
        return {}
    rows = select(EarlyEntry.seq, EarlyEntry.uid).filter_by(journal_id=journal.id)
    return {seq: uid for seq, uid in session.connection().execute(rows)}  # noqa: C416
