"""The kiosk's topics against a real Mosquitto, with each of its known ways to lose a message."""

import errno
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from edge_agent.mqtt import journal_rescue, outbox
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.link import DeliveryError
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.connection import Connection
from edge_agent.mqtt.subscriber import Subscriber
from tests.support import wait_for
from tests.support.kiosks import ask, codes, command, latest_status, linked, topic
from tests.support.messages import Tap, made_up_screening
from tests.support.mosquitto import Mosquitto


def send(kiosk, **fields):
    result = kiosk.journal.append(made_up_screening(**fields))
    kiosk.link.wait_until_sent(result, 60)
    return result


def numbers(tap, count):
    wait_for(lambda: len(tap.on("result")) >= count)
    return [entry["seq"] for entry in tap.on("result")]


def test_results_wait_for_a_late_broker_and_go_once_in_order(state, tmp_path):
    broker = Mosquitto(tmp_path)
    with linked(state, broker.access) as kiosk:
        results = [kiosk.journal.append(made_up_screening()) for _ in range(50)]
        wait_for(lambda: kiosk.link.status().problems)
        with pytest.raises(DeliveryError, match=r"refused.*in the journal"):
            kiosk.link.wait_until_sent(results[0], 0.01)
        with broker:
            kiosk.link.wait_until_sent(results[-1], 60)  # code 16, no subscriber, is no failure
        assert broker.log.read_text().count("New client connected") == 1
        assert (kiosk.journal.unsent(1), kiosk.journal.backlog()) == ([], 50)


def test_a_result_is_neither_retained_nor_repeated_by_the_next_run(state, broker, tap):
    for _ in range(3):
        with linked(state, broker.access) as kiosk:
            send(kiosk)
    assert numbers(tap, 3) == [1, 2, 3]
    with Tap(broker.access) as later:
        goodbye = later.wait("status")
        assert (goodbye["online"], goodbye["seq"], later.on("result")) == (False, 3, [])


def test_replay_and_receipt(state, broker, tap):
    with linked(state, broker.access) as kiosk:
        (name,) = {send(kiosk).journal for _ in range(4)}
        tap.send(topic("replay"), {"journal": "another", "seq": 1})
        tap.send(topic("replay"), {"journal": name, "seq": 2, "until": 3})
        assert numbers(tap, 6) == [1, 2, 3, 4, 2, 3]
        tap.send(topic("receipt"), {"journal": name, "seq": 3})
        latest_status(tap, lambda status: (status["seq"], status["backlog"]) == (4, 1))


def test_a_subscriber_gets_more_than_mosquitto_would_queue_and_older_journals(
    state, broker, tmp_path
):
    with Journal(state, "old-name") as journal:
        ids = {journal.append(made_up_screening()).id for _ in range(1100)}
    with linked(shutil.copytree(state, tmp_path / "clone"), broker.access) as kiosk:
        ids.add(send(kiosk).id)
        with Subscriber(broker.access, history=True) as subscriber:
            assert {subscriber.next_result().id for _ in ids} == ids


def test_status_returns_to_a_restarted_broker_and_after_a_stale_will(state, broker):
    with linked(state, broker.access) as kiosk:
        send(kiosk)
        broker.kill()
        broker.start()
        with Tap(broker.access) as tap:
            latest_status(tap, lambda status: status["seq"] == 1)
            tap.send(topic("status"), {"online": False}, retain=True)
            tap.wait("status", lambda status: not status["online"])
            latest_status(tap, lambda status: status["online"])


def test_twins_do_not_evict_each_other_and_say_so(state, broker, tap, tmp_path):
    with linked(state, broker.access) as first:
        send(first)
        with linked(shutil.copytree(state, tmp_path / "clone"), broker.access) as second:
            assert send(first).journal != send(second).journal
            tap.wait("status", lambda status: "duplicate_device" in codes(status))
    assert "already connected" not in broker.log.read_text()


def test_a_retained_roster_erases_before_anything_leaves(state, broker, tap):
    child = new_code()
    with Journal(state, "k1") as journal:
        journal.append(made_up_screening(child=child))
    tap.send(topic("roster"), {"version": 7, "erased": [child]}, retain=True)
    with linked(state, broker.access):
        assert tap.wait("result").keys() == {"type", "id", "device", "journal", "seq"}
        latest_status(tap, lambda status: status["roster_version"] == 7)


def test_a_retained_receipt_renumbers_before_anything_leaves(state, broker, tap):
    with Journal(state, "k1") as journal:
        result = journal.append(made_up_screening())
    receipt = {"journal": result.journal, "seq": 1, "id": "from-before-the-restore"}
    tap.send(topic("receipt"), receipt, retain=True)
    with linked(state, broker.access):
        sent = tap.wait("result")
    assert (sent["id"], sent["journal"] == result.journal) == (result.id, False)


def test_a_denied_result_is_reported_kept_and_sent_once_allowed(state, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "RETRY_REFUSED_S", 0.5)
    (acl := tmp_path / "acl").write_text(f"topic read #\ntopic write {topic('status')}\n")
    with (
        Mosquitto(tmp_path, f"acl_file {acl}") as broker,
        Tap(broker.access) as tap,
        linked(state, broker.access) as kiosk,
    ):
        with pytest.raises(DeliveryError, match="Not authorized"):
            send(kiosk)
        tap.wait("status", lambda status: "publish_denied" in codes(status))
        acl.write_text("topic readwrite #\n")
        broker.reload()
        wait_for(lambda: kiosk.link.wake() or tap.on("result"))
        latest_status(tap, lambda status: not status["problems"])


@pytest.mark.parametrize("limit", ["max_packet_size 3000", "message_size_limit 3000"])
def test_an_oversized_result_is_reported_and_holds_up_no_other(state, tmp_path, limit):
    with Mosquitto(tmp_path, limit) as broker, linked(state, broker.access) as kiosk:
        large = kiosk.journal.append(made_up_screening(30))
        send(kiosk)
        with pytest.raises(DeliveryError, match="limit"):
            kiosk.link.wait_until_sent(large, 60)
        assert [place.seq for place in kiosk.journal.unsent(9)] == [1]


def test_only_a_fresh_new_well_formed_command_is_obeyed(state, broker, tap, caplog):
    obeyed, mistyped = [], "1234-5678-9011"
    tap.send(topic("command"), retained := command(), retain=True)
    with linked(state, broker.access, obeyed.append) as kiosk:
        assert tap.wait("reply")["id"] == retained["id"]
        for junk in (b"\xff\x00", b"[" * 4000, b"[]", {"id": "a/b"}, command(pad="x" * 5000)):
            for kind in ("command", "replay", "receipt", "roster", "status"):
                tap.send(topic(kind), junk)
        for cause, fields in [
            ("late", {"time": (datetime.now(UTC) - timedelta(minutes=5)).isoformat()}),
            ("late", {"time": (datetime.now(UTC) + timedelta(days=1)).isoformat()}),
            ("malformed", {"action": "record"}),
            ("malformed", {"consent": "yes"}),
            ("malformed", {"child": mistyped}),
        ]:
            assert ask(tap, command(**fields))["reason"]["code"] == cause
        good = command()
        assert ask(tap, good)["ok"]
        tap.send(topic("command"), good)
        assert [problem.code for problem in kiosk.link.status().problems] == ["roster_refused"]
        wait_for(lambda: [reply["id"] for reply in tap.on("reply")].count(good["id"]) == 2)
    with linked(state, broker.access, obeyed.append) as kiosk:
        send(kiosk)
        tap.send(topic("command"), good)
        wait_for(lambda: [reply["id"] for reply in tap.on("reply")].count(good["id"]) == 3)
    assert [each.id for each in obeyed] == [good["id"]]
    assert mistyped not in caplog.text + str(tap.on("reply"))


def test_an_error_in_a_callback_does_not_end_the_connection(broker, tap):
    survived = threading.Event()

    def on_message(message):
        if message.payload == b"bad":
            raise RuntimeError
        survived.set()

    with Connection(broker.access, ["t"], on_message=on_message) as connection:
        assert connection.wait_connected(60)
        tap.send("t", b"bad")
        tap.send("t", b"good")
        assert survived.wait(60)


def test_home_assistant_learns_of_health_only(state, broker, tap):
    with linked(state, broker.access, home_assistant=True):
        config = tap.wait("config")
    assert config["state_topic"] == str(topic("status"))
    assert set(config["components"]) == {"online", "problem", "microphone", "backlog"}


def test_a_flood_of_replays_cannot_crowd_out_a_withdrawal(state, broker, tap):
    child, busy, release = new_code(), threading.Event(), threading.Event()

    def obey(_):
        busy.set()
        release.wait(60)

    with linked(state, broker.access, obey) as kiosk:
        send(kiosk)
        tap.send(topic("command"), command())
        assert busy.wait(60)
        for _ in range(400):
            tap.publish(topic("replay"), b'{"journal": "j", "seq": 1}')
        for version in range(1, 10):
            children = [{"code": child, "consent": version < 9}]
            tap.send(topic("roster"), {"version": version, "children": children})
        release.set()
        wait_for(lambda: kiosk.roster.version == 9)
        assert kiosk.roster.refusal(child).code == "no_consent"


def test_status_still_goes_out_when_the_journal_is_beyond_rescue(state, broker, tap, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with linked(state, broker.access) as kiosk:
        name = send(kiosk).journal
        with closing(sqlite3.connect(kiosk.journal.path)) as db, db:
            db.execute("UPDATE entries SET checksum = 1")
        with monkeypatch.context() as patch:
            patch.setattr(journal_rescue, "set_aside", full)
            tap.send(topic("replay"), {"journal": name, "seq": 1})
            latest_status(tap, lambda s: codes(s) == {"journal_unwritable", "journal_unreadable"})
        kiosk.link.wake()
        latest_status(tap, lambda status: codes(status) == {"journal_damaged"})
