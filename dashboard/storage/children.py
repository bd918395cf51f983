"""A site's children, their consents, and how far each has come."""

from datetime import date, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Row, Select, and_, func, select, true
from sqlalchemy.orm import Session

from dashboard import clock
from dashboard.errors import Refused
from dashboard.storage.ledger import Entry, Ledger
from dashboard.storage.models import Child, Consent, ConsentKind, Result, Site
from edge_agent.mqtt.schemas.codes import new_code

MAX_CHILDREN = 5_000
"""On one site's roster, which reaches each kiosk as one message."""
MIN_AGE, MAX_AGE = 1, 22

Progress = Literal["left", "another_try", "done", "no_consent"]


class Standing(NamedTuple):
    child: Child
    result: Result | None
    """The child's current result, which may be from an earlier round."""
    in_round: bool
    """That result is from this round, and the day to screen again has not come since."""
    progress: Progress


def ensure_site(session: Session, name: str) -> Site:
    site = session.get(Site, name)
    if site is None:
        session.add(site := Site(name=name))
        session.flush()
    return site


def check_birth_date(born: date) -> None:
    if not MIN_AGE * 12 <= clock.months_old(born, date.today()) < MAX_AGE * 12:
        raise Refused(
            f"A child born on {born.day} {born:%B} {born.year} would not be between {MIN_AGE} "
            f"and {MAX_AGE} years old."
        )


def check_room(session: Session, site: str, more: int) -> None:
    present = select(func.count()).select_from(Child).filter_by(site=site, on_roster=True)
    if session.execute(present).scalar_one() + more > MAX_CHILDREN:
        raise Refused(f"A site's roster holds at most {MAX_CHILDREN:,} children.")


def new_child(site: str, name: str, birth_date: date, **details: object) -> Child:
    return Child(
        site=site,
        code=new_code(),
        name=name,
        birth_date=birth_date,
        consent="unknown",
        keep_audio="unknown",
        **details,
    )


def set_consent(
    ledger: Ledger, child: Child, kind: ConsentKind, answer: Consent, on: date | None = None
) -> None:
    """Record an answer with its date, today if none is given. No after yes is a withdrawal."""
    before = getattr(child, kind)
    if answer == "no" and before in ("yes", "withdrawn"):
        answer = "withdrawn"
    if answer == before and on is None:
        return
    child.consents_set_at = now = clock.now()
    if answer != before and (before == "yes" or answer == "withdrawn"):
        ledger.append([Entry(kind=kind, site=child.site, value=child.code, at=now)])
    setattr(child, kind, answer)
    setattr(child, f"{kind}_on", None if answer == "unknown" else on or date.today())


def standings(session: Session, site: Site, former: bool = False) -> list[Standing]:
    """Everyone on the roster, and with `former` those who have left it, by class and name."""
    query = _with_current_results(site, Child, Result)
    rows = session.execute(query if former else query.filter(Child.on_roster))
    today, found = date.today(), []
    for child, result in rows:
        tried = (result.at, result.standing) if result else (None, None)
        state = _progress(site, today, child.consent, child.rescreen_on, *tried)
        found.append(Standing(child, result, *state))
    return sorted(found, key=lambda row: (row.child.class_name, row.child.name.casefold()))


def roll_call(session: Session, site: Site) -> list[tuple[Progress, Row]]:
    """The little that a page which keeps reloading needs, without whole records."""
    standing = func.coalesce(Result.decision, Result.outcome)
    deciding = (Child.consent, Child.rescreen_on, Result.at, standing)
    shown = (Child.id, Child.name, Child.class_name, Result.outcome, Result.why)
    query = _with_current_results(site, *deciding, *shown).filter(Child.on_roster)
    today = date.today()
    return [
        (_progress(site, today, *row[:4])[1], row)
        for row in session.execute(query.order_by(Child.class_name, Child.name)).all()
    ]


def _with_current_results(site: Site, *wanted: Any) -> Select:
    current = and_(Result.site == Child.site, Result.current == true(), Result.child_id == Child.id)
    query = select(*wanted).select_from(Child).outerjoin(Result, current)
    return query.filter(Child.site == site.name)


def _progress(
    site: Site,
    today: date,
    consent: Consent,
    rescreen_on: date | None,
    at: datetime | None,
    standing: str | None,
) -> tuple[bool, Progress]:
    starts = [day for day in (site.round_start, rescreen_on) if day and day <= today]
    in_round = at is not None and (not starts or at >= clock.start_of(max(starts)))
    if in_round and standing != "could_not_screen":
        return True, "done"
    if consent != "yes":
        return in_round, "no_consent"
    return in_round, "another_try" if in_round else "left"
