"""Each result is stored once, and what is missing is known."""

import json
import uuid
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from dashboard.errors import Refused
from dashboard.fleet import intake, journals
from dashboard.fleet.replays import ENTRIES_PER_ROUND, Replays
from dashboard.storage.database import migrate
from dashboard.storage.models import Base, Journal, Kiosk, Result, SetAside
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import Status
from edge_agent.mqtt.schemas.results import Reason, Tombstone


def tombstone(seq, journal="j1"):
    return Tombstone(id=f"id{seq}", device="k1", journal=journal, seq=seq)


def asked_for(records, replays, now):
    with records.database.read() as session:
        return [(request.seq, request.until) for _, request in replays.due(session, now)]


def test_the_migrations_make_the_models(records):
    with records.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_records_from_a_later_release_are_refused(records):
    with records.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refused, match="newer"):
        migrate(records.database.engine)


def test_a_result_is_stored_once_wherever_it_arrives(records):
    message = records.message(records.child().code)
    records.receive(message, message)
    records.receive(message)
    records.receive(message.model_copy(update={"journal": "rescued"}))
    assert records.one(Result).uid == message.id
    assert [journal.stored for journal in records.all(Journal)] == [1, 1]


def test_a_number_used_twice_keeps_both_results_and_the_first_id(records):
    first, second = (records.message(None, seq=1) for _ in range(2))
    records.receive(first)
    records.receive(second)
    assert len(records.all(Result)) == 2
    assert records.one(Journal).stored_uid == first.id


@settings(suppress_health_check=list(HealthCheck), max_examples=15)
@given(batches=st.lists(st.lists(st.integers(1, 12), min_size=1, max_size=6), max_size=5))
def test_a_receipt_covers_exactly_the_unbroken_run(records, batches):
    name, seen = uuid.uuid4().hex, set()
    for batch in batches:
        [journal] = records.receive(*(tombstone(seq, name) for seq in batch)).journals
        seen.update(batch)
        run = min(set(range(1, 14)) - seen) - 1
        assert (journal.stored, journal.stored_uid) == (run, f"id{run}" if run else None)
        with records.database.read() as session:
            gaps = [seq for gap in journals.gaps(session, journal) for seq in gap]
            assert gaps == sorted(set(range(1, max(seen))) - seen)
            assert journals.missing(session, journal) == len(gaps)


def test_replays_ask_for_the_gaps_and_back_off(records):
    records.receive(tombstone(1), tombstone(4))
    records.receive(Status(online=True, journal="j1", seq=2**53 - 1), kind="status")
    replays, wanted = Replays(), [(2, 3), (5, ENTRIES_PER_ROUND + 2)]
    answers = [asked_for(records, replays, now) for now in (0, 2, 4, 6, 10, 13)]
    assert answers == [[], wanted, [], wanted, [], wanted]
    records.receive(Status(online=False), kind="status")
    assert asked_for(records, replays, 10_000) == []
    assert records.one(Kiosk).status.journal == "j1"


def test_what_expired_on_the_kiosk_is_counted_as_lost(records):
    records.receive(tombstone(1), tombstone(3), tombstone(6))
    records.receive(Status(online=True, journal="j1", first_seq=6, seq=7), kind="status")
    journal = records.one(Journal)
    assert (journal.stored, journal.lost, journal.early) == (6, 3, 0)


def test_bad_messages_are_set_aside_and_hold_up_nothing(records):
    code = new_code()
    good = records.message(code, seq=2, reasons=[Reason(code="x", text="a\0b")])
    malformed = json.dumps(good.model_dump(mode="json") | {"seq": 1, "outcome": code}).encode()
    foreign = records.message(code, seq=3, device="k2")
    junk = [b"", b"\xff\0", b"[" * 9999, b" " * 1_000_001, b'{"type": "%s"}' % code.encode()]
    for _ in range(2):
        records.receive(malformed, foreign, *junk, good)
    assert records.one(Result).why == "a b"
    reasons = [message.reason for message in records.all(SetAside)]
    assert len(reasons) == 7
    assert "outcome" in reasons[0]
    assert "another kiosk" in reasons[1]
    assert code not in "".join(reasons)
    assert records.one(Journal).stored == 0
    with records.database.write() as session:
        intake.dismiss(session, session.get(SetAside, records.all(SetAside)[0].id))
    assert records.one(Journal).stored == 2


def test_one_kiosk_cannot_fill_the_disk_with_junk(records):
    records.receive(*(b"junk %d" % number for number in range(intake.MAX_SET_ASIDE + 5)))
    assert len(records.all(SetAside)) == intake.MAX_SET_ASIDE


@pytest.mark.parametrize("year", [1, 1970, 9999])
def test_an_impossible_time_is_not_trusted(on_sqlite, year):
    result = on_sqlite.result(None, time=datetime(year, 1, 1, tzinfo=UTC))
    assert not result.clock_trusted
    assert result.at.year == datetime.now(UTC).year


def test_a_code_from_another_site_matches_nobody(records):
    assert records.result(records.child().code, site="other").child_id is None
