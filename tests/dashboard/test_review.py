"""The queue, sign-off, moving results, and what the kiosks are told of it."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.errors import Refused
from dashboard.fleet.rosters import age_for_kiosk
from dashboard.storage import review
from dashboard.storage.models import Child, Result, Site
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import Status
from tests.support.school import SITE


def queue(records):
    with records.database.read() as session:
        return [result.id for result in review.queue(session, SITE)]


def referred(records):
    with records.database.read() as session:
        return [result.id for result in review.referrals(session, SITE)]


def test_the_most_worrying_come_first(records):
    kinds = [
        ("stopping", {}),
        ("gliding", {}),
        ("unclear", {"leaning": "follow_up", "risk": 0.99}),
        ("unclear", {}),
        ("noisy", {}),
        ("clear", {}),
    ]
    stored = [records.result(new_code(), story, **fields).id for story, fields in kinds[::-1]]
    assert queue(records) == stored[::-1]


def test_progress_follows_the_tries(records):
    child = records.child("Ada")
    records.child("Ben", consent="no")
    assert records.progress() == {"Ada": "left", "Ben": "no_consent"}
    records.result(child.code, "noisy")
    assert records.progress()["Ada"] == "another_try"
    good = records.result(child.code)
    records.result(child.code, "noisy")
    assert records.progress()["Ada"] == "done"
    assert queue(records) == [good.id]


def test_a_child_is_left_again_when_their_day_or_a_new_round_comes(records):
    last_year = datetime.now(UTC) - timedelta(days=300)
    for name, day in (("Ada", date.today()), ("Ben", date.today() + timedelta(days=1))):
        records.result(records.child(name, rescreen_on=day).code, time=last_year)
    assert records.progress() == {"Ada": "left", "Ben": "done"}
    with records.database.write() as session:
        session.get(Site, SITE).round_start = date.today()
    assert records.progress() == {"Ada": "left", "Ben": "left"}


def test_numbers_order_results_when_the_clock_cannot(records):
    child = records.child()
    later = records.result(child.code, "fronting", seq=2, clock_synced=False)
    records.result(child.code, seq=1, clock_synced=False)
    assert records.one(Result, current=True).id == later.id


def test_a_later_result_hides_no_follow_up(records):
    child = records.child()
    first, second = records.result(child.code, "fronting"), records.result(child.code)
    assert queue(records) == [first.id, second.id]
    records.sign(first, "follow_up")
    assert referred(records) == [first.id]
    with pytest.raises(Refused, match="referral list"):
        records.sign(second, "no_concern")
    records.sign(second, "no_concern", reason="The first try was in a noisy room.")
    assert referred(records) == queue(records) == []


def test_a_follow_up_signed_last_is_not_ended_by_an_all_clear_signed_before_it(records):
    child = records.child()
    first, second = records.result(child.code, "fronting"), records.result(child.code)
    records.sign(second, "no_concern")
    records.sign(first, "follow_up")
    assert (referred(records), queue(records)) == ([first.id], [second.id])


def test_the_date_to_screen_again_is_within_reach(on_sqlite):
    result = on_sqlite.result(on_sqlite.child().code)
    for day in (date.today(), date.max):
        with pytest.raises(Refused, match="screen again"):
            on_sqlite.sign(result, "no_concern", rescreen_on=day)


def test_sign_off_needs_a_child_consent_and_a_reason_to_differ(records):
    child = records.child()
    result = records.result(child.code, "fronting")
    with pytest.raises(Refused, match="Match"):
        records.sign(records.result(new_code()), "no_concern")
    with pytest.raises(Refused, match="reason"):
        records.sign(result, "no_concern")
    records.sign(result, "no_concern", reason="Heard in class.")
    records.consent(child, "consent", "no")
    late = records.result(child.code)
    assert late.id in queue(records)
    with pytest.raises(Refused, match="consent"):
        records.sign(late, "no_concern")


def test_kiosks_get_a_sign_off_only_with_consent_to_keep_audio(records):
    child = records.child()
    records.sign(records.result(child.code, "fronting"), "follow_up")
    told = {"code": child.code, "age": 6.5, "consent": True, "keep_audio": False, "sign_off": None}
    assert records.roster().children[0].model_dump() == told
    records.consent(child, "keep_audio", "yes")
    assert records.roster().children[0].sign_off == "follow_up"
    records.consent(child, "consent", "no")
    assert records.roster().children[0].model_dump() == told | {"consent": False, "age": None}


def test_a_matched_walk_in_code_becomes_the_childs(records):
    child, other, code = records.child(), records.child("Ben"), new_code()
    result = records.result(code, walk_in=True)
    records.move(result, other)
    records.move(result, child)
    assert records.result(code).child_id == child.id
    records.consent(child, "consent", "no")
    roster = records.roster()
    assert {one.code for one in roster.children if not one.consent} == {child.code, code}
    assert roster.misfiled == []


def test_moving_undoes_the_sign_off_and_drops_the_audio(records):
    wrong, right = records.child("Ada", keep_audio="yes"), records.child("Ben", keep_audio="yes")
    result = records.result(wrong.code, "fronting")
    records.sign(result, "follow_up")
    records.move(result, right)
    assert records.progress() == {"Ada": "left", "Ben": "done"}
    assert queue(records) == [result.id]
    records.sign(result, "follow_up")
    assert records.roster().misfiled == [result.uid]
    assert not any(one.sign_off for one in records.roster().children)
    records.move(result, wrong)
    assert records.roster().misfiled == []


def test_the_roster_version_rises_only_with_a_change_and_above_any_kiosks(records):
    child = records.child()
    first = records.roster().version
    with records.database.write() as session:
        session.get(Child, child.id).name = "Another Name"
    assert records.roster().version == first
    records.consent(child, "consent", "no")
    assert records.roster().version > first
    records.receive(Status(online=True, roster_version=2**40), kind="status")
    assert records.roster().version == 2**40 + 1


@given(st.integers(400, 8000))
def test_a_kiosk_never_takes_a_child_for_older(days):
    age = age_for_kiosk(date.today() - timedelta(days=days))
    assert -0.005 < days / 365.25 - age < 0.13
