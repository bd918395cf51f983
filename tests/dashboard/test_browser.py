"""A screening week in Chromium."""

import io
import re

import pytest
import zxingcpp
from PIL import Image

from dashboard.made_up import school
from dashboard.made_up.screenings import screening
from dashboard.service import Dashboard
from dashboard.settings import Settings
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.settings import load_settings
from tests.support import wait_for
from tests.support.browser import browser, page  # noqa: F401
from tests.support.school import YEAR

# ruff: noqa: F811 (the fixtures)

ROSTER = f"""First name;Last name;Date of birth;Class;Consent
Zoë;<b>Example</b>;03/04/{YEAR};Otters;yes
Ben;Sample;05/06/{YEAR};Otters;maybe
Cora;Pretend;;Otters;yes
"""


@pytest.fixture
def dashboard(tmp_path):
    with Dashboard(Settings(state_dir=tmp_path / "dashboard", port=0, broker_port=0)) as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_roster_to_signed_letter(page, dashboard, tmp_path):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(dashboard.first_link())
    page.get_by_label("Your name").fill("Robin Example")
    page.get_by_label("Username").fill("robin")
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill("otters swim at dawn")
    press(page, "Continue")

    page.get_by_role("link", name="Import the roster").click()
    file = {"name": "Class 1.CSV", "mimeType": "text/csv", "buffer": ROSTER.encode("cp1252")}
    page.get_by_label("CSV or Excel file").set_input_files(file)
    press(page, "Preview")
    page.get_by_label(f"3 Apr {YEAR}").check()
    press(page, "Continue")
    page.get_by_text("There is no birth date.").wait_for()
    page.get_by_text("it counts as not given").wait_for()
    press(page, "Import into school")
    page.get_by_text("Imported: 2 new").wait_for()

    page.get_by_role("link", name="Print cards").click()
    page.emulate_media(media="print")
    scanned = zxingcpp.read_barcode(
        Image.open(io.BytesIO(page.locator(".child-card").screenshot()))
    )
    page.emulate_media(media="null")
    code = page.locator(".child-card .code").inner_text()
    assert scanned.text == code.replace("-", "")

    page.get_by_role("link", name="Review").click()
    page.get_by_text("Nothing is waiting.").wait_for()
    access = dashboard.broker.access("kiosk", "school", "k1").as_settings()
    settings = load_settings(state_dir=tmp_path, device="k1", **access)
    roster = StoredRoster(tmp_path)
    with Journal(tmp_path, "k1") as journal, Link(settings, journal, roster):
        known = wait_for(lambda: roster.lookup(code))
        journal.append(screening("fronting", known.age, child=code))
        page.get_by_role("link", name="Zoë <b>Example</b>").click()  # appears without a reload

    page.get_by_text("4 of 4").wait_for()
    assert not page.get_by_role("link", name="Parent letter").count()
    press(page, "Sign off")
    page.get_by_role("link", name="Parent letter").click()
    letter = page.locator(".letter").inner_text()
    for words in ("Zoë <b>Example</b>", "Follow-up with an SLP", "Robin Example", "not a disorder"):
        assert words in letter
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
    assert all(url.startswith(dashboard.url) for url in requested)
    assert not re.search(f"Example|{code}", "".join(requested))


def test_the_demo_school_is_marked_and_fits_a_small_phone(page, dashboard):
    school.seed(dashboard)
    school.seed(dashboard)
    assert school.waiting_child(dashboard, "Maya", 6) == school.waiting_child(dashboard, "Maya", 6)
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(school.sign_in_link(dashboard))
    press(page, "Continue")
    page.get_by_role("heading", name="Today").wait_for()
    paths = (
        "/ /queue /children /children/10 /children/3/edit /reports /kiosks /print/classes /audit"
    )
    for path in paths.split():
        assert page.goto(dashboard.url + path).ok
        assert page.get_by_text("are made up").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320, path
    page.goto(f"{dashboard.url}/queue")
    for outcome in ("follow_up", "review", "could_not_screen", "no_concern"):
        assert page.locator(f".outcome.{outcome}").count()
