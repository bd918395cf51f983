"""Fills a dashboard with made-up children. Every page of their site then says so."""

from datetime import UTC, date, datetime, timedelta
from itertools import cycle

from sqlalchemy import select
from sqlalchemy.orm import Session

from dashboard.errors import Refused
from dashboard.fleet import intake
from dashboard.made_up.screenings import Story, screening
from dashboard.service import Dashboard
from dashboard.storage import accounts, children, review
from dashboard.storage.models import Child, Result
from edge_agent.mqtt.schemas import results
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.topics import Topic

DEVICE = "made-up-kiosk"
SIGNER = "Demo SLP"
_CLASSES = ("Otters", "Robins", "Foxes")
_NAMES = (
    "Ada Ben Cora Dev Elif Finn Gia Hugo Ines Jun Kofi Lena Milo Nia Omar Pia Quinn Rosa Sami Tess "
    "Uma Vik Wren Ximena Yusuf Zoë Arlo Bea Caleb Dina"
)
_SURNAMES = ("Example", "Sample", "Pretend", "Made-Up")
_STORIES: tuple[Story | None, ...] = (
    "clear", "clear", "fronting", "gliding", "dialect", "clear", "noisy", "unclear", "gliding",
    "stopping", "clear", "clear", None, "clear", "clear", "clear", "fronting", None, "gliding",
    "clear", None, "unclear", "clear", None, "clear", "noisy", None, "dialect", None, None,
)  # fmt: skip
_MULTILINGUAL = ("Jun", "Ximena", "Elif")
_WITHOUT_CONSENT = ("Milo", "Dina")


def seed(dashboard: Dashboard) -> None:
    """Three classes midway through their week. A second call changes nothing."""
    site = dashboard.settings.site
    with dashboard.database.write() as session:
        record = children.ensure_site(session, site)
        if record.made_up:
            return
        if session.scalar(select(Child.id).limit(1)) or accounts.any_exist(session):
            raise Refused("made-up children cannot join a dashboard that is in use")
        record.made_up, record.title = True, "Made-up Primary School"
        told = []
        for number, (first, surname, story) in enumerate(
            zip(_NAMES.split(), cycle(_SURNAMES), _STORIES)
        ):
            age = 5.2 + number % 3 + number % 7 / 10
            child = _add(session, site, f"{first} {surname}", age, _CLASSES[number % 3])
            child.multilingual = first in _MULTILINGUAL
            if first in _WITHOUT_CONSENT:
                child.consent = "no"
            if story:
                told.append(screening(story, round(age, 1), child=child.code))
        told.append(screening("fronting", 6.0, child=new_code(), walk_in=True, clock_synced=False))
        intake.store(session, [_as_sent(site, seq, one) for seq, one in enumerate(told, 1)])
        for result in session.scalars(select(Result).order_by(Result.seq).limit(6)).all():
            if result.outcome != "review":
                review.sign_off(session, result, result.outcome, SIGNER)
    dashboard.link.roster_changed(site)


def waiting_child(dashboard: Dashboard, name: str, age: float, class_name: str = "Otters") -> str:
    """The code of a made-up child with consent, added if no child has that name yet."""
    site = dashboard.settings.site
    with dashboard.database.write() as session:
        _check_made_up(session, site)
        child = session.scalar(select(Child).filter_by(site=site, name=name))
        code = (child or _add(session, site, name, age, class_name)).code
    dashboard.link.roster_changed(site)
    return code


def sign_in_link(dashboard: Dashboard) -> str:
    """Signs the demo's SLP in, once and with no password."""
    with dashboard.database.write() as session:
        _check_made_up(session, dashboard.settings.site)
        account = accounts.find(session, "demo") or accounts.create(session, "demo", SIGNER, "slp")
        token = accounts.issue_link(session, account, sets_password=False)
    return f"{dashboard.url}/welcome?token={token}"


def _check_made_up(session: Session, site: str) -> None:
    if not children.ensure_site(session, site).made_up:
        raise Refused("this is only for a made-up site; seed it first")


def _add(session: Session, site: str, name: str, age: float, class_name: str) -> Child:
    # Ten days over, since kiosks are told the age as it was on Monday.
    born = date.today() - timedelta(days=round(age * 365.25) + 10)
    child = children.new_child(site, name, born, class_name=class_name)
    child.consent, child.consent_on = "yes", date.today() - timedelta(days=7)
    session.add(child)
    return child


def _as_sent(site: str, seq: int, told: results.Screening) -> intake.Incoming:
    time = datetime.now(UTC) - timedelta(minutes=180 - 7 * seq)
    result = results.Result(**dict(told) | {"time": time}, device=DEVICE, journal="demo", seq=seq)
    return intake.parse(Topic(site, DEVICE, "result"), result.model_dump_json().encode())
