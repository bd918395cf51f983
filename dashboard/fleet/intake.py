"""Stores a batch of messages in one transaction. Any message may come twice, or out of order."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from dashboard import clock
from dashboard.fleet import journals
from dashboard.storage import erasure, review
from dashboard.storage.children import ensure_site
from dashboard.storage.models import Alias, Child, Journal, Kiosk, Result, SetAside
from dashboard.text import one_line
from edge_agent.mqtt.schemas import results
from edge_agent.mqtt.schemas.control import JournalSpan, Status
from edge_agent.mqtt.schemas.topics import Topic

MAX_MESSAGE_BYTES = 1_000_000
MAX_KEPT_BYTES = 65_536
MAX_SET_ASIDE = 50
"""For each kiosk; the oldest go first."""

_RESULT: TypeAdapter[results.Result | results.Tombstone] = TypeAdapter(results.ResultPayload)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_EARLIEST = datetime(2020, 1, 1, tzinfo=UTC)


class Unusable(NamedTuple):
    reason: str
    entry: results.JournalEntry | None = None


class Incoming(NamedTuple):
    topic: Topic
    payload: bytes
    content: results.Result | results.Tombstone | Status | Unusable


@dataclass
class Changes:
    """What the kiosks should hear about once the batch is committed."""

    journals: list[Journal] = field(default_factory=list)
    advanced: set[int] = field(default_factory=set)
    """The journals that gained an entry."""
    kiosks: list[Kiosk] = field(default_factory=list)
    """Those that sent a status."""
    roster_sites: set[str] = field(default_factory=set)


def parse(topic: Topic, payload: bytes) -> Incoming:
    if not (_NAME.fullmatch(topic.site) and _NAME.fullmatch(topic.device)):
        site, device = (name if _NAME.fullmatch(name) else "unknown" for name in topic[:2])
        reason = "Its topic has a site or device name that no kiosk can have."
        return Incoming(Topic(site, device, topic.kind), payload, Unusable(reason))
    return Incoming(topic, payload, _content(topic, payload))


def _content(
    topic: Topic, payload: bytes
) -> results.Result | results.Tombstone | Status | Unusable:
    if len(payload) > MAX_MESSAGE_BYTES:
        return Unusable(f"Larger than the limit of {MAX_MESSAGE_BYTES / 1e6:g} MB.")
    try:
        if topic.kind == "status":
            if len(payload) > MAX_KEPT_BYTES:
                return Unusable("Too large for a status.")
            return Status.model_validate_json(payload)
        entry = _RESULT.validate_json(payload)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        # A wrong `type` is the one error that quotes the message.
        cause = "Not a kind of result" if first["type"] == "union_tag_invalid" else first["msg"]
        reason = one_line(f"Malformed: {place}: {cause}." if place else f"Malformed: {cause}.")
        return Unusable(reason[:300], _numbering(topic, payload))
    if entry.device != topic.device:
        return Unusable(f"It claims to come from another kiosk, {entry.device}.")
    return entry


def _numbering(topic: Topic, payload: bytes) -> results.JournalEntry | None:
    try:
        entry = results.JournalEntry.model_validate_json(payload)
    except ValidationError:
        return None
    return entry if entry.device == topic.device else None


def store(session: Session, batch: Sequence[Incoming]) -> Changes:
    changes = Changes()
    arrived: dict[journals.Key, dict[int, str | None]] = defaultdict(dict)
    spans: dict[journals.Key, JournalSpan] = {}
    for topic, payload, content in batch:
        if isinstance(content, Unusable):
            _set_aside(session, topic, payload, content)
        elif isinstance(content, Status):
            spans |= {(topic.site, topic.device, span.journal): span for span in content.spans()}
        else:
            arrived[topic.site, topic.device, content.journal].setdefault(content.seq, content.id)
    # A kiosk's current journal comes last, so that its receipt is the one that is retained.
    opened = journals.open_all(session, list(dict.fromkeys([*spans, *arrived])))
    for key, journal in opened.items():
        if key in spans:
            journals.note_span(session, journal, spans[key])
        if key in arrived and journals.account_for(session, journal, arrived[key]):
            changes.advanced.add(journal.id)
    changes.journals = list(opened.values())
    changes.kiosks = _note_statuses(session, batch)
    changes.roster_sites = _store_results(session, batch)
    return changes


def _note_statuses(session: Session, batch: Sequence[Incoming]) -> list[Kiosk]:
    for site in {message.topic.site for message in batch}:
        ensure_site(session, site)
    statuses = [(topic, content) for topic, _, content in batch if isinstance(content, Status)]
    devices = select(Kiosk).filter(Kiosk.device.in_({topic.device for topic, _ in statuses}))
    kiosks = {(kiosk.site, kiosk.device): kiosk for kiosk in session.scalars(devices)}
    for (site, device, _), status in statuses:
        if (site, device) not in kiosks:
            kiosks[site, device] = Kiosk(site=site, device=device, heard_at=clock.now())
            session.add(kiosks[site, device])
        kiosk = kiosks[site, device]
        kiosk.online = status.online
        if status.online or status.journal:  # not a last will
            kiosk.status_json = status.model_dump_json()
            kiosk.roster_version = status.roster_version
        if status.online:
            kiosk.heard_at = clock.now()
    return [kiosks[key] for key in {topic[:2] for topic, _ in statuses}]


def _store_results(session: Session, batch: Sequence[Incoming]) -> set[str]:
    """Return the sites whose roster may now carry an outdated sign-off."""
    found = {
        content.id: (topic.site, payload, content)
        for topic, payload, content in reversed(batch)
        if isinstance(content, results.Result)
    }
    if not found:
        return set()
    codes = {result.child for _, _, result in found.values() if result.child}
    skip = erasure.erased_among(session, [*found, *codes])
    skip.update(session.scalars(select(Result.uid).filter(Result.uid.in_(found))))
    owners = {
        (site, code): child_id
        for table, column in ((Alias, Alias.child_id), (Child, Child.id))
        for site, code, child_id in session.execute(
            select(table.site, table.code, column).filter(table.code.in_(codes))
        )
    }
    rows = [
        _row(site, payload, result) | {"child_id": owners.get((site, result.child or ""))}
        for site, payload, result in reversed(found.values())
        if result.id not in skip and result.child not in skip
    ]
    if not rows:
        return set()
    session.execute(insert(Result), rows, execution_options={"render_nulls": True})
    child_ids = {row["child_id"] for row in rows}
    review.settle(session, child_ids)
    keepers = select(Child.site).filter(Child.id.in_(child_ids)).filter_by(keep_audio="yes")
    return set(session.scalars(keepers))


def _row(site: str, payload: bytes, result: results.Result) -> dict[str, Any]:
    now = datetime.now(UTC)
    trusted = result.clock_synced and _EARLIEST < result.time < now + timedelta(days=1)
    wrong = [sound for sound in result.sounds if sound.errors]
    return {
        "uid": result.id,
        "site": site,
        "device": result.device,
        "journal": result.journal,
        "seq": result.seq,
        "code": result.child,
        "priority": review.priority(result),
        "at": clock.stored(result.time if trusted else now),
        "clock_trusted": trusted,
        "age": result.age,
        "outcome": result.outcome,
        "leaning": result.leaning,
        "evidence": result.evidence,
        "synthetic": result.synthetic,
        "walk_in": result.walk_in,
        "why": one_line(result.reasons[0].text) if result.reasons else "",
        "tried_sounds": " ".join(sound.phone for sound in result.sounds if sound.tried),
        "due_errors": " ".join(sound.phone for sound in wrong if sound.due),
        "early_errors": " ".join(sound.phone for sound in wrong if not sound.due),
        "payload": zlib.compress(payload, 3),
    }


def _set_aside(session: Session, topic: Topic, payload: bytes, why: Unusable) -> None:
    kept = payload[:MAX_KEPT_BYTES]
    kiosk = {"site": topic.site, "device": topic.device}
    digest = hashlib.sha256(payload).hexdigest()
    if session.scalar(select(SetAside.id).filter_by(**kiosk, digest=digest)):
        return
    if erasure.erased_among(session, erasure.mentioned(kept)):
        kept = b""
    session.add(
        SetAside(
            **kiosk,
            kind=topic.kind,
            digest=digest,
            at=clock.now(),
            reason=why.reason,
            journal=why.entry and why.entry.journal,
            seq=why.entry and why.entry.seq,
            payload=kept,
        )
    )
    oldest = select(SetAside.id).filter_by(**kiosk).order_by(SetAside.id.desc())
    session.execute(delete(SetAside).filter(SetAside.id.in_(oldest.offset(MAX_SET_ASIDE))))


def dismiss(session: Session, message: SetAside) -> None:
    """Give a malformed result up, so that its kiosk is no longer asked for it."""
    if message.journal and message.seq:
        key = (message.site, message.device, message.journal)
        journals.account_for(session, journals.open_all(session, [key])[key], {message.seq: None})
    session.delete(message)
