"""What a site's kiosks are told: codes, ages, consents and erasures, and nothing else."""

import hashlib
import time
from collections import defaultdict
from datetime import date, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dashboard.storage.children import ensure_site
from dashboard.storage.models import Alias, Child, Erasure, Kiosk, Result
from edge_agent.mqtt.schemas.control import Roster


def age_for_kiosk(born: date) -> float:
    """As on Monday, rounded down: the day on which it changed would give the birthday away."""
    monday = date.today() - timedelta(days=date.today().weekday())
    years = monday.year - born.year + _through_year(monday) - _through_year(born)
    return max(int(years * 10 + 1e-9), 1) / 10


def _through_year(day: date) -> float:
    return date(2000, day.month, day.day).timetuple().tm_yday / 366


def current(session: Session, name: str) -> Roster:
    """The site's roster, with a new version if it has changed."""
    site = ensure_site(session, name)
    erased = select(Erasure.value).filter_by(site=name).order_by(Erasure.value)
    misfiled = select(Result.uid).filter_by(site=name, misfiled=True).order_by(Result.id)
    roster = Roster.model_validate(
        {
            "version": 0,
            "children": _children(session, name),
            "erased": session.scalars(erased.filter_by(kind="code")).all(),
            "erased_results": session.scalars(erased.filter_by(kind="stray")).all(),
            "misfiled": session.scalars(misfiled).all(),
        }
    )
    digest = hashlib.sha256(roster.model_dump_json().encode()).hexdigest()
    held = session.scalar(select(func.max(Kiosk.roster_version)).filter_by(site=name)) or 0
    if digest != site.roster_digest or held > site.roster_version:
        # The time, and what the kiosks hold, keep the version rising after a restore.
        highest = max(site.roster_version + 1, held + 1, int(time.time()))
        site.roster_version, site.roster_digest = min(highest, 2**53 - 1), digest
    if site.erasure_version is None:
        site.erasure_version = site.roster_version
    return roster.model_copy(update={"version": site.roster_version})


def _children(session: Session, site: str) -> list[dict[str, object]]:
    aliases = defaultdict(list)
    for alias in session.scalars(select(Alias).filter_by(site=site).order_by(Alias.code)):
        aliases[alias.child_id].append(alias.code)
    signed = select(Result.child_id, Result.decision).filter_by(
        site=site, current=True, misfiled=False
    )
    decisions = {
        child_id: decision
        for child_id, decision in session.execute(signed)
        if decision != "could_not_screen"
    }
    entries: list[dict[str, object]] = []
    # In the order of the codes, which are random: the order of an import is alphabetical.
    for child in session.scalars(select(Child).filter_by(site=site).order_by(Child.code)):
        consent = child.on_roster and child.consent == "yes"
        keep_audio = consent and child.keep_audio == "yes"
        # Those who have left stay listed: a kiosk takes a code that it lacks for a walk-in's.
        entries += [
            {
                "code": code,
                "age": age_for_kiosk(child.birth_date) if consent else None,
                "consent": consent,
                "keep_audio": keep_audio,
                "sign_off": decisions.get(child.id) if keep_audio else None,
            }
            for code in (child.code, *aliases[child.id])
        ]
    return entries
