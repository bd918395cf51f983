"""Times each of the dashboard's pages, for a school and for a roster at its limit.

python -m benchmarks.dashboard_pages
"""

import json
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from functools import cache
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.timing import print_table
from dashboard.fleet import intake
from dashboard.fleet.link import Link
from dashboard.made_up.screenings import screening
from dashboard.storage import children as roster
from dashboard.storage import review
from dashboard.storage.database import Database
from dashboard.storage.models import Child, Result
from dashboard.web.app import create_app
from dashboard.web.context import Parts
from edge_agent.mqtt.schemas.access import BrokerAccess
from edge_agent.mqtt.schemas.topics import Topic
from tests.support.school import SITE, Visitor

_STORIES = ["clear"] * 11 + ["gliding", "fronting", "stopping", "dialect", "unclear", "noisy"]
_PAGES = {
    "Queue": "/queue",
    "Child's page": "/children/{child}",
    "Today": "/",
    "Children": "/children",
    "Move a result": "/results/{result}/move",
    "Reports": "/reports",
    "Kiosks": "/kiosks",
    "Child sheet": "/results/{result}/sheet",
    "One letter": "/results/{result}/letter",
    "All letters": "/print/letters",
    "All cards": "/print/cards",
    "All class lists": "/print/classes",
    "Referral list": "/print/referrals",
    "Spreadsheet": "/results.csv",
    "Audit log": "/audit",
    "Settings": "/settings",
}


@cache
def _body(story: str) -> str:
    return screening(story, 6.5).model_dump_json(exclude={"id", "child"})


def made_up_body(turn: int, head: dict[str, object]) -> bytes:
    return f"{json.dumps(head)[:-1]},{_body(_STORIES[turn % len(_STORIES)])[1:]}".encode()


def fill(database: Database, children: int, results: int) -> list[str]:
    """Classes of 25. Returns the codes."""
    with database.write() as session:
        roster.ensure_site(session, SITE).made_up = True
        added = []
        for number in range(children):
            born = date.today() - timedelta(days=1900 + number % 900)
            added.append(roster.new_child(SITE, f"Child {number}", born))
            added[-1].class_name, added[-1].consent = f"Class {number // 25}", "yes"
        session.add_all(added)
    codes = [child.code for child in added]
    for start in range(0, results, 500):
        batch = []
        for turn in range(start, min(start + 500, results)):
            head = {"type": "result", "id": f"r{turn}", "device": "k", "journal": "j"}
            body = made_up_body(turn, head | {"seq": turn + 1, "child": codes[turn % children]})
            batch.append(intake.parse(Topic(SITE, "k", "result"), body))
        with database.write() as session:
            intake.store(session, batch)
    return codes


def _prepare(database: Database) -> tuple[Visitor, dict[str, int], bytes, str]:
    """Signs off every other child, as midway through the review."""
    with database.write() as session:
        current = select(Result).filter_by(current=True).filter(Result.outcome != "review")
        for result in session.scalars(current).all()[::2]:
            review.sign_off(session, result, result.outcome, "An SLP")
        shown = session.scalars(current.filter_by(decision="follow_up").limit(1)).one()
        everyone = session.scalars(select(Child)).all()
        total = session.execute(select(func.count(Result.id))).scalar_one()
    rows = [f"{child.name},{child.birth_date},New class,yes\n" for child in everyone]
    link = Link(database, BrokerAccess("mqtt", "127.0.0.1", 0))  # never started
    visitor = Visitor(create_app(Parts(database, link, SITE), bytes(32))).sign_in(database)
    return (
        visitor,
        {"child": shown.child_id, "result": shown.id},
        "".join(["Name,DOB,Class,Consent\n", *rows]).encode(),
        f"{len(everyone):,} children, {total:,} results (ms)",
    )


def time_pages(small: Database, large: Database, rounds: int = 7) -> None:
    """The least elapsed time, so that a database in another process counts too."""
    sides = [_prepare(small), _prepare(large)]

    def row(name: str, act: object, times: int) -> list[str]:
        best = [float("inf")] * 2
        for _ in range(times):
            for at, (visitor, numbers, file, _title) in enumerate(sides):
                start = time.perf_counter()
                act(visitor, numbers, file)
                best[at] = min(best[at], 1000 * (time.perf_counter() - start))
        return [name, f"{best[0]:.1f}", f"{best[1]:.1f}", f"{best[1] / best[0]:.1f}"]

    def rows() -> object:
        for at, (name, path) in enumerate(_PAGES.items()):
            times = 10 * rounds if at < 2 else rounds
            yield row(name, lambda v, numbers, _, p=path: v.get(p.format(**numbers)), times)
        yield row("Roster preview", lambda v, _, file: v.upload(file), 3)
        yield row("Backup", lambda v, *_: v.post("/backup"), 1)
        yield row(
            "Erase a child",
            lambda v, numbers, _: v.post(
                "/children/{child}/erase".format(**numbers), confirm="erase"
            ),
            1,
        )

    print_table(["Page", *(side[-1] for side in sides), "Ratio"], rows())


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database(Path(folder, "small"))) as school,
        closing(Database(Path(folder, "large"))) as at_limit,
    ):
        fill(school, 400, 400)
        fill(at_limit, 5_000, 5_000)
        time_pages(school, at_limit)
