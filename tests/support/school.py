"""Short ways to fill the dashboard's records and to use its pages."""

import io
import re
from datetime import date, timedelta
from itertools import count

from sqlalchemy import select

from dashboard.fleet import intake, rosters
from dashboard.made_up.screenings import screening
from dashboard.roster.plan import apply_plan, make_plan
from dashboard.roster.sheets import read_table
from dashboard.storage import accounts, children, erasure, review
from dashboard.storage.models import Child, Result
from edge_agent.mqtt.schemas import results
from edge_agent.mqtt.schemas.topics import Topic

SITE = "school"
YEAR = date.today().year - 6
"""A year of birth that will always be a schoolchild's."""


class Records:
    def __init__(self, database):
        self.database = database
        self.numbers = count(1)

    def all(self, table, **where):
        with self.database.read() as session:
            query = select(table).filter_by(**where).order_by(*table.__table__.primary_key)
            return session.scalars(query).all()

    def one(self, table, **where):
        [found] = self.all(table, **where)
        return found

    def child(self, name="Ada Example", site=SITE, **details):
        with self.database.write() as session:
            children.ensure_site(session, site)
            child = children.new_child(site, name, date.today() - timedelta(days=2400))
            for field, value in ({"consent": "yes", "class_name": "Otters"} | details).items():
                setattr(child, field, value)
            session.add(child)
        return child

    def message(self, code, story="clear", seq=None, device="k1", journal="j1", **fields):
        told = screening(story, 6.5, child=code, **fields)
        seq = seq or next(self.numbers)
        return results.Result(**dict(told), device=device, journal=journal, seq=seq)

    def receive(self, *messages, kind="result", site=SITE, device="k1"):
        payloads = [m if isinstance(m, bytes) else m.model_dump_json().encode() for m in messages]
        with self.database.write() as session:
            return intake.store(
                session, [intake.parse(Topic(site, device, kind), data) for data in payloads]
            )

    def result(self, code, story="clear", site=SITE, **fields):
        self.receive(message := self.message(code, story, **fields), site=site)
        return self.one(Result, uid=message.id)

    def sign(self, result, decision, **options):
        with self.database.write() as session:
            review.sign_off(session, session.get(Result, result.id), decision, "An SLP", **options)

    def move(self, result, child):
        with self.database.write() as session:
            review.file_under(session, session.get(Result, result.id), session.get(Child, child.id))

    def consent(self, child, kind, answer):
        with self.database.write() as session:
            children.set_consent(self.database.ledger, session.get(Child, child.id), kind, answer)

    def erase(self, child):
        with self.database.write() as session:
            erasure.erase_child(session, self.database.ledger, session.get(Child, child.id))
        assert self.database.scrub()

    def roster(self, site=SITE):
        with self.database.write() as session:
            return rosters.current(session, site)

    def progress(self):
        with self.database.write() as session:
            site = children.ensure_site(session, SITE)
            full = {row.child.name: row.progress for row in children.standings(session, site)}
            assert full == {row.name: state for state, row in children.roll_call(session, site)}
            return full

    def plan(self, data, **answers):
        table = read_table(data if isinstance(data, bytes) else data.encode())
        with self.database.read() as session:
            return make_plan(session, SITE, table, answers)

    def load(self, text, **answers):
        with self.database.write() as session:
            plan = make_plan(session, SITE, read_table(text.encode()), answers)
            apply_plan(session, self.database.ledger, SITE, plan)
        return plan


class Visitor:
    """Uses the pages without a browser, with the CSRF token that a page gave it."""

    def __init__(self, app):
        self.client = app.test_client()
        self.token = ""

    def get(self, path, status=200):
        return self._checked(self.client.get(path, follow_redirects=True), status)

    def post(self, path, status=200, **fields):
        data = {"csrf_token": self.token} | fields
        return self._checked(self.client.post(path, data=data, follow_redirects=True), status)

    def upload(self, data, status=200):
        return self.post("/roster", status, file=(io.BytesIO(data), "roster.csv"))

    def sign_in(self, database, role="slp", site=None):
        with database.write() as session:
            account = accounts.create(session, f"{role}{site or ''}", "An SLP", role, site)
            link = f"/welcome?token={accounts.issue_link(session, account, sets_password=False)}"
        self.get(link)
        self.post(link)
        return self

    def _checked(self, response, status):
        self.response = response
        assert response.status_code == status, response.text
        text = response.data.decode(errors="replace")
        if token := re.search(r'name="csrf_token" value="([^"]+)"', text):
            self.token = token[1]
        return text
