"""The review queue, and what an SLP does with a result."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from typing import Literal

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, joinedload

from dashboard import clock
from dashboard.errors import Refused
from dashboard.storage.models import Alias, Child, Decision, Result
from edge_agent.mqtt.schemas.results import Assessment

COUNT_UP_TO = 1_000
"""Counting further would slow every page and tell nobody anything."""
_SAME_ROUND = timedelta(days=30)
_FURTHEST_RESCREEN = timedelta(days=5 * 366)
_WORRYING = ("follow_up", "review")
_TIERS = {"follow_up": 0, "review": 2, "could_not_screen": 3, "no_concern": 4}

Concern = Literal["referred", "waiting"]
"""Why a child's result is not the last word: another of theirs was signed as a follow-up, or is
worrying and not signed yet."""


def priority(found: Assessment) -> int:
    tier = _TIERS[found.outcome] - (found.outcome == "review" and found.leaning == "follow_up")
    return tier * 1000 + round(999 * (1 - (found.risk or 0)))


def _waiting(site: str, unmatched: bool) -> Select:
    only = {"child_id": None} if unmatched else {"pending": True}
    return select(Result).filter_by(site=site, **only)


def queue(
    session: Session, site: str, unmatched: bool = False, skip: int = 0, limit: int = 50
) -> Sequence[Result]:
    """Results that nobody has signed off, the most worrying first."""
    query = _waiting(site, unmatched).order_by(Result.priority, Result.id)
    return session.scalars(query.options(joinedload(Result.child)).offset(skip).limit(limit)).all()


def queue_length(session: Session, site: str, unmatched: bool = False) -> int:
    some = _waiting(site, unmatched).with_only_columns(Result.id).limit(COUNT_UP_TO).subquery()
    return session.execute(select(func.count()).select_from(some)).scalar_one()


def children_waiting(session: Session, site: str) -> set[int | None]:
    query = select(Result.child_id).filter_by(site=site, pending=True).distinct()
    return set(session.scalars(query))


def next_to_sign(session: Session, site: str) -> Result | None:
    query = _waiting(site, unmatched=False).join(Child).filter(Child.consent == "yes")
    return session.scalar(query.order_by(Result.priority, Result.id).limit(1))


def history(session: Session, child: Child | None) -> list[Result]:
    """Newest first."""
    if child is None:
        return []
    return _in_order(session.scalars(select(Result).filter_by(child_id=child.id)).all())[::-1]


def referrals(session: Session, site: str) -> list[Result]:
    """Each child's last signed screening, where that is a follow-up."""
    referred = select(Result.child_id).filter_by(site=site, decision="follow_up")
    signed = select(Result).filter(
        Result.child_id.in_(referred), Result.decision.in_(["follow_up", "no_concern"])
    )
    found = (_referral(_in_order(results)) for results in _by_child(session.scalars(signed)))
    return [result for result in found if result]


def _referral(oldest_first: Sequence[Result]) -> Result | None:
    signed = [result for result in oldest_first if result.decision in ("follow_up", "no_concern")]
    return signed[-1] if signed and signed[-1].decision == "follow_up" else None


def concerns_beside(result: Result, history: list[Result]) -> dict[Concern, Result]:
    """What a reader of this one result would miss."""
    found: dict[Concern, Result] = {}
    for other in history[::-1]:
        if other.pending and other.outcome in _WORRYING and other.id != result.id:
            found["waiting"] = other
    if (referral := _referral(history[::-1])) and referral.id != result.id:
        found["referred"] = referral
    return found


def hidden_concerns(session: Session, site: str) -> dict[int | None, Concern]:
    """By child, what a list of current results would miss."""
    waiting = select(Result.child_id).filter_by(site=site, pending=True, current=False).distinct()
    found: dict[int | None, Concern] = dict.fromkeys(
        session.scalars(waiting.filter(Result.outcome.in_(_WORRYING))), "waiting"
    )
    return found | {r.child_id: "referred" for r in referrals(session, site) if not r.current}


def check_letter(result: Result, history: list[Result]) -> None:
    if result.decision is None:
        raise Refused("A letter can be printed only after an SLP has signed the result off.")
    later = history[: history.index(result)]
    if any(other.decision in ("follow_up", "no_concern") for other in later):
        raise Refused("A later screening of this child is signed off. Print that one's letter.")
    if result.decision != "follow_up" and "waiting" in concerns_beside(result, history):
        raise Refused("Another of this child's results still waits. Sign that one off first.")


def _by_child(results: Iterable[Result]) -> Iterable[list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.child_id].append(result)
    return groups.values()


def _in_order(results: Collection[Result]) -> list[Result]:
    """By time, but a journal's own numbering wins: a kiosk's clock may be wrong."""
    by_journal = defaultdict(list)
    for result in sorted(results, key=lambda result: -result.seq):
        by_journal[result.device, result.journal].append(result)
    by_time = sorted(results, key=lambda result: (result.at, result.id))
    return [by_journal[slot.device, slot.journal].pop() for slot in by_time]


def settle(session: Session, child_ids: Collection[int | None]) -> None:
    """Work out which result stands for each child, and which still need an SLP."""
    theirs = select(Result).filter(Result.child_id.in_(child_ids))
    for results in _by_child(session.scalars(theirs)):
        ordered = _in_order(results)
        # A try that came to nothing does not hide a screening from the same round.
        screened = [
            result
            for result in ordered
            if result.standing != "could_not_screen" and ordered[-1].at - result.at < _SAME_ROUND
        ]
        current = (screened or ordered)[-1]
        for result in ordered:
            overtaken = result.outcome == "could_not_screen" and result is not current
            flags = (result is current, result.decision is None and not overtaken)
            if flags != (result.current, result.pending):
                result.current, result.pending = flags


def suggested(result: Result) -> str | None:
    """The decision that needs no reason."""
    return result.leaning if result.outcome == "review" else result.outcome


def check_rescreen(child: Child, day: date | None) -> None:
    today = date.today()
    if day and day != child.rescreen_on and not today < day <= today + _FURTHEST_RESCREEN:
        raise Refused("The date to screen again must be after today, and within five years.")


def _unsign(result: Result) -> None:
    result.decision = result.signed_by = result.signed_at = None


def sign_off(
    session: Session,
    result: Result,
    decision: Decision,
    signed_by: str,
    reason: str = "",
    rescreen_on: date | None = None,
) -> None:
    if result.child is None:
        raise Refused("Match this result to a child before you sign it off.")
    if result.child.consent != "yes":
        raise Refused("This child has no consent on record. Record it, or erase the result.")
    if decision != suggested(result) and not reason:
        raise Refused("Give a reason: your decision differs from the kiosk's suggestion.")
    check_rescreen(result.child, rescreen_on)
    theirs = history(session, result.child)
    place = theirs.index(result)
    later, earlier = theirs[:place], theirs[place + 1 :]
    if decision == "no_concern" and not reason and _referral(earlier[::-1]):
        raise Refused("Give a reason: this takes the child off the referral list.")
    if decision == "follow_up" and result.decision != "follow_up":
        # They would end this referral at once, though they were signed without knowing of it.
        for other in later:
            if other.decision == "no_concern":
                _unsign(other)
    result.decision, result.decision_reason = decision, reason
    result.signed_by, result.signed_at = signed_by, clock.now()
    result.child.rescreen_on = rescreen_on
    settle(session, [result.child_id])


def file_under(session: Session, result: Result, child: Child) -> None:
    """Match a walk-in, or move a result. A sign-off was about another child, so it is undone."""
    if result.child_id == child.id:
        return
    touched = {result.child_id, child.id}
    # On any site: an alias is erased with its child, and must not take another's records along.
    owner = session.scalar(select(Child.id).filter_by(code=result.code))
    alias = session.get(Alias, (child.site, result.code or ""))
    moving = [result]
    if result.code and owner is None:
        same_code = select(Result).filter_by(site=child.site, code=result.code)
        others = [other for other in session.scalars(same_code) if other is not result]
        if alias is None and result.child_id is None:
            moving += [other for other in others if other.child_id is None]
            alias = session.merge(Alias(site=child.site, code=result.code, child_id=child.id))
        elif alias and not others:
            alias.child_id = child.id
        owner = alias.child_id if alias else None
    for moved in moving:
        moved.child, moved.misfiled = child, owner != child.id
        moved.decision_reason = ""
        _unsign(moved)
    session.flush()
    settle(session, touched)
