"""Who gets in, and what they may see."""

import re
import time

import pytest

from dashboard.storage import accounts
from dashboard.storage.models import Account, AuditEntry, Child
from tests.support.school import Visitor

PASSWORD = "otters swim at dawn"
NEW_PASSWORD = {"password": PASSWORD, "again": PASSWORD}
FOR_ANYONE = {"static", "signin.sign_in", "signin.welcome"}
FOR_AIDES = {
    "overview.today", "children.index", "printing.cards", "kiosks.index", "kiosks.command",
    "settings.switch", "signin.password", "signin.sign_out",
}  # fmt: skip


@pytest.fixture
def records(on_sqlite):
    return on_sqlite


def routes(app, without):
    for rule in app.url_map.iter_rules():
        path = re.sub("<any[^>]*>", "follow_up", rule.rule).replace("<int:number>", "1")
        if rule.endpoint not in without:
            yield from ((method, path) for method in rule.methods & {"GET", "POST"})


def status(visitor, method, path):
    data = {"csrf_token": visitor.token, "confirm": "erase"}
    return visitor.client.open(path, method=method, data=data).status_code


def test_the_first_account_needs_the_link_which_works_once(app, records):
    visitor = Visitor(app)
    assert "no account yet" in visitor.get("/")
    visitor.get("/welcome?token=guess", 400)
    with records.database.write() as session:
        link = f"/welcome?token={accounts.issue_link(session, None)}"
    visitor.get(link)
    person = {"full_name": "An SLP", "username": "Robin"}
    assert "12" in visitor.post(link, **person, password="short", again="short")
    assert "Get ready" in visitor.post(link, **person, **NEW_PASSWORD)
    assert records.one(Account).password_hash.startswith("$argon2id$")
    Visitor(app).get(link, 400)

    stolen = Visitor(app)
    [cookie] = visitor.client._cookies.values()
    stolen.client.set_cookie(cookie.key, cookie.value)
    assert "Get ready" in stolen.get("/")
    visitor.post("/sign-out")
    assert "Get ready" not in stolen.get("/")
    assert "Get ready" in visitor.post("/sign-in", username="ROBIN ", password=PASSWORD)


def test_a_sign_in_ends_after_ten_hours_however_busy(slp, monkeypatch):
    began = time.time()
    monkeypatch.setattr(time, "time", lambda: began + 9 * 3600)
    assert "Saved" in slp.post("/settings", title="Oak Lane")
    monkeypatch.setattr(time, "time", lambda: began + 11 * 3600)
    assert "Get ready" not in slp.get("/")


def test_wrong_passwords_are_throttled_for_that_account(app, records, monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", accounts.PasswordHasher(1, 8, 1))
    with records.database.write() as session:
        for name in ("robin", "wren"):
            accounts.set_password(accounts.create(session, name, name, "slp"), PASSWORD)
    visitor = Visitor(app)
    visitor.get("/sign-in")
    for _ in range(8):
        assert "do not match" in visitor.post("/sign-in", username="robin", password="wrong")
    visitor.post("/sign-in", 429, username=" Robin", password=PASSWORD)
    visitor.post("/sign-in", username=PASSWORD, password="in the wrong box")
    assert "Get ready" in visitor.post("/sign-in", username="wren", password=PASSWORD)
    assert {entry.username for entry in records.all(AuditEntry)} == {"robin", "wren", "(unknown)"}


def test_every_page_needs_a_sign_in_and_every_form_its_token(app, slp, records):
    records.result(records.child().code)
    for method, path in routes(app, FOR_ANYONE):
        assert app.test_client().open(path, method=method).location == "/sign-in"
        if method == "POST":
            assert "expired" in slp.post(path, 400, csrf_token="", confirm="erase")
    assert records.one(Child)


def test_an_aide_sees_progress_and_no_findings(app, records):
    child = records.child(notes="private note")
    records.result(child.code, "fronting")
    records.receive(b"junk")
    aide = Visitor(app).sign_in(records.database, "aide")
    assert {status(aide, *route) for route in routes(app, FOR_ANYONE | FOR_AIDES)} == {403}
    seen = "".join(map(aide.get, ["/", "/children", "/print/cards", "/kiosks"]))
    assert child.name in seen
    assert not re.search(r"(?i)follow.up|fronting|private note|born|set aside|waiting", seen)


def test_an_slp_of_one_site_reaches_no_other(app, records):
    child = records.child("Zebedee")
    records.result(child.code)
    records.receive(b"junk")
    own = records.result(records.child("Ada", site="oak").code, site="oak")
    visitor = Visitor(app).sign_in(records.database, site="oak")
    for method, path in routes(app, FOR_ANYONE):
        if "/1" in path:
            assert status(visitor, method, path) in (403, 404), path
        elif method == "GET":
            assert "Zebedee" not in visitor.client.get(path).text
    for path in ("/accounts", "/audit", "/sites/new"):
        visitor.get(path, 403)
    visitor.post("/backup", 403)
    visitor.get(f"/print/cards?child={child.id}", 404)
    visitor.post(f"/results/{own.id}/move", 404, child=child.id)
    visitor.post("/sites", site="school")
    assert "Zebedee" not in visitor.get("/children")


def test_a_manager_adds_a_site_and_an_account_and_removes_it(app, slp, records):
    slp.post("/sites/new", title="Oak Lane", name="oak")
    page = slp.post("/accounts", full_name="An Aide", username="aide", role="aide", site="oak")
    link, aide = re.search(r"/welcome\?token=[\w-]+", page)[0], Visitor(app)
    aide.get(link)
    assert "Oak Lane" in aide.post(link, **NEW_PASSWORD)
    assert "not your present" in aide.post("/password", present="wrong", **NEW_PASSWORD)
    assert "is changed" in aide.post("/password", present=PASSWORD, **NEW_PASSWORD)
    slp.post("/accounts/1/remove", 400)
    slp.post("/accounts/2/remove")
    assert "Oak Lane" not in aide.get("/")


def test_pages_are_not_cached_framed_or_served_under_another_name(slp):
    slp.get("/")
    assert slp.response.headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in slp.response.headers["Content-Security-Policy"]
    assert slp.client.get("/", headers={"Host": "other.invalid"}).status_code == 400
