"""Wording and formats that the templates share."""

# ruff: noqa: RUF001 (IPA letters)

import hashlib
from collections.abc import Sequence
from datetime import date, datetime

from flask import Flask
from flask_login import current_user
from sqlalchemy import select

from dashboard import clock
from dashboard.storage import review
from dashboard.storage.models import Child, Result, Site
from dashboard.web.context import may, reading, site
from edge_agent.mqtt.schemas.results import EVIDENCE_TEXT, IPA, OMITTED, OUTCOME_TEXT

PROGRESS_TEXT = {
    "done": "Done",
    "another_try": "Needs another try",
    "left": "Left to screen",
    "no_consent": "No consent",
}
CONSENT_TEXT = {"unknown": "Not given", "yes": "Yes", "no": "No", "withdrawn": "Withdrawn"}
LEANING_TEXT = {"follow_up": "follow-up", "no_concern": "no concern"}
CONCERN_TEXT: dict[review.Concern, str] = {
    "referred": "On the referral list from another screening",
    "waiting": "Another result still waits for an SLP",
}
_VOWELS = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AY": "aɪ", "EH": "ɛ", "ER": "ɝ",
    "EY": "eɪ", "IH": "ɪ", "IY": "i", "OW": "oʊ", "OY": "ɔɪ", "UH": "ʊ", "UW": "u",
}  # fmt: skip


def day(when: date | datetime | None) -> str:
    if isinstance(when, datetime):
        when = clock.local(when)
    return f"{when.day} {when:%b %Y}" if when else ""


def moment(when: datetime) -> str:
    return f"{day(when)}, {clock.local(when):%H:%M}"


def years_months(years: float) -> str:
    """Years;months, as SLPs write an age."""
    return "{};{}".format(*divmod(round(years * 12), 12))


def age_on(child: Child, when: datetime | None = None) -> float:
    return clock.months_old(child.birth_date, clock.local(when or clock.now()).date()) / 12


def scored_at_another_age(result: Result) -> bool:
    if result.child is None or result.age is None:
        return False
    return abs(age_on(result.child, result.at) - result.age) > 0.5


def needs_care(result: Result) -> bool:
    """What the model takes for errors may be another language's sounds."""
    concern = "follow_up" in (result.standing, result.decision or result.leaning)
    return bool(result.child and result.child.multilingual and concern)


def ipa(phone: str) -> str:
    return "∅" if phone == OMITTED else IPA.get(phone) or _VOWELS.get(phone, phone)


def class_key(name: str) -> str:
    """Stands for a class in an address, since a class may bear its teacher's name."""
    return hashlib.sha256(name.encode()).hexdigest()[:10]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def capped(number: int) -> str:
    return f"{number - 1}+" if number >= review.COUNT_UP_TO else str(number)


def site_title(of: Site) -> str:
    return of.title or of.name


def sites() -> Sequence[Site]:
    """Those that this account may switch between."""
    if current_user.site:
        return [site()]
    return reading().scalars(select(Site).order_by(Site.title, Site.name)).all()


def install(app: Flask) -> None:
    for function in (day, moment, years_months, ipa, class_key, counted, capped, site_title):
        app.add_template_filter(function)
    app.jinja_env.globals.update(
        age_on=age_on,
        may=may,
        needs_care=needs_care,
        queue_length=lambda **options: review.queue_length(reading(), site().name, **options),
        scored_at_another_age=scored_at_another_age,
        site=site,
        sites=sites,
        today=date.today,
        CONCERN_TEXT=CONCERN_TEXT,
        CONSENT_TEXT=CONSENT_TEXT,
        LEANING_TEXT=LEANING_TEXT,
        EVIDENCE_TEXT=EVIDENCE_TEXT,
        OUTCOME_TEXT=OUTCOME_TEXT,
        PROGRESS_TEXT=PROGRESS_TEXT,
    )
