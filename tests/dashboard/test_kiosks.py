"""The whole dashboard with the agent's own journal and link, over real brokers."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest
from click.testing import CliRunner
from sqlalchemy.exc import OperationalError

from dashboard.broker.cli import enrol
from dashboard.fleet import intake
from dashboard.made_up.screenings import screening
from dashboard.service import Dashboard, sole_database
from dashboard.settings import Settings
from dashboard.storage import backup
from dashboard.storage.models import Journal as StoredJournal
from dashboard.storage.models import Kiosk, Result, SetAside
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.settings import load_settings
from tests.support import free_port, wait_for
from tests.support.messages import Tap
from tests.support.mosquitto import Mosquitto
from tests.support.school import Records, Visitor


class Board:
    def __init__(self, settings, stack, **options):
        self.journal = stack.enter_context(Journal(settings.state_dir, settings.device))
        self.roster = StoredRoster(settings.state_dir)
        self.link = stack.enter_context(Link(settings, self.journal, self.roster, **options))

    def screen(self, code=None):
        return self.journal.append(screening("clear", 6.5, child=code))


@contextmanager
def board(folder, config=None, obey=None, **values):
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        options = {"obey": obey} if obey else {}
        yield Board(load_settings(config, state_dir=folder, **values), stack, **options)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def settings(tmp_path, mosquitto):
    return Settings(state_dir=tmp_path / "dashboard", port=0, broker=mosquitto.url)


@pytest.fixture
def kiosk(tmp_path, mosquitto):
    return lambda **options: board(tmp_path / "k1", device="k1", broker=mosquitto.url, **options)


def test_three_enrolled_kiosks_work_on_the_embedded_broker_over_tls(tmp_path):
    settings = Settings(state_dir=tmp_path / "dashboard", port=0, broker_port=free_port())
    with Dashboard(settings) as dashboard, ExitStack() as stack:
        records, boards = Records(dashboard.database), []
        children = [records.child(f"Child {number}") for number in range(3)]
        for name in ("k1", "k2", "k3"):
            options = ["--state-dir", settings.state_dir, "--out", tmp_path / name]
            url = f"mqtts://127.0.0.1:{settings.broker_port}"
            done = CliRunner().invoke(enrol, [name, "--broker", url, *map(str, options)])
            assert done.exit_code == 0, done.output
            config = tmp_path / name / "config.toml"
            boards.append(stack.enter_context(board(tmp_path / f"{name}-state", config)))
        wait_for(lambda: all(one.roster.lookup(children[0].code) for one in boards))
        for one, child in zip(boards, children, strict=True):
            one.screen(child.code)
        wait_for(lambda: not any(one.journal.backlog() for one in boards))
        assert set(records.progress().values()) == {"done"}

        slp = Visitor(dashboard.app).sign_in(dashboard.database)
        slp.post(f"/children/{children[0].id}/erase", confirm="ERASE")
        wait_for(lambda: slp.get("/kiosks").count("Up to date, erasures included") == 3)
        assert [len(one.journal.recent()) for one in boards] == [0, 1, 1]
        assert all(one.roster.refusal(children[0].code) for one in boards)


def test_what_was_missed_comes_by_replay_also_after_a_restore(settings, kiosk, tmp_path):
    with kiosk() as k1:
        early = [k1.screen() for _ in range(5)]
        k1.link.wait_until_sent(early[-1], 60)
        with Dashboard(settings) as dashboard:
            records = Records(dashboard.database)
            erased, kept = records.child("Ada"), records.child("Ben")
            wait_for(lambda: not k1.journal.backlog())
            backup.back_up(dashboard.database, tmp_path / "backup")
            later = [k1.screen(code) for code in (kept.code, erased.code, kept.code)]
            wait_for(lambda: not k1.journal.backlog())
            records.erase(erased)
            version = k1.roster.version
        with sole_database(settings) as database:
            backup.restore(database, tmp_path / "backup")
            assert len(Records(database).all(Result)) == 5
        with Dashboard(settings) as dashboard:
            records = Records(dashboard.database)
            wait_for(lambda: records.one(StoredJournal).stored == 8)
            expected = {result.id for result in early + later if result.child != erased.code}
            assert {result.uid for result in records.all(Result)} == expected
            wait_for(lambda: k1.roster.version > version and erased.code in k1.roster.erased)
            wait_for(lambda: not k1.journal.recent(child=erased.code))


def test_a_kiosk_restored_from_an_image_loses_no_new_result(settings, kiosk, tmp_path):
    with Dashboard(settings) as dashboard:
        records = Records(dashboard.database)
        for turn in range(3):
            with kiosk() as k1:
                k1.screen()
                wait_for(lambda k1=k1, n=turn + 1: len(records.all(Result)) == n)
                wait_for(lambda k1=k1: not k1.journal.backlog())
            if turn == 0:
                shutil.copytree(tmp_path / "k1", tmp_path / "image")
            else:
                shutil.copytree(tmp_path / "image", tmp_path / "k1", dirs_exist_ok=True)


def test_an_offline_kiosk_learns_of_a_withdrawal_after_a_broker_restart(settings, kiosk, mosquitto):
    with Dashboard(settings) as dashboard:
        records = Records(dashboard.database)
        child = records.child()
        with kiosk() as k1:
            wait_for(lambda: k1.roster.lookup(child.code))
        records.consent(child, "consent", "no")
        dashboard.link.roster_changed("school")
        mosquitto.kill()
        wait_for(lambda: dashboard.link.problem)
        mosquitto.start()
        with kiosk() as k1:
            wait_for(lambda: k1.roster.refusal(child.code))


def test_a_sign_off_reaches_the_kiosk_that_keeps_the_audio(settings, kiosk):
    with Dashboard(settings) as dashboard, kiosk() as k1:
        records = Records(dashboard.database)
        child = records.child(keep_audio="yes")
        k1.screen(child.code)
        [result] = wait_for(lambda: records.all(Result))
        wait_for(lambda: k1.roster.lookup(child.code))
        slp = Visitor(dashboard.app).sign_in(dashboard.database)
        slp.post(f"/results/{result.id}", decision="no_concern", child=child.id, next=1)
        wait_for(lambda: k1.roster.lookup(child.code).sign_off == "no_concern")


def test_no_receipt_goes_out_before_the_commit(settings, kiosk, monkeypatch):
    store = intake.store

    def disk_full(session, batch):
        store(session, batch)
        raise OperationalError("", None, OSError())

    with Dashboard(settings) as dashboard, kiosk() as k1, monkeypatch.context() as patch:
        records = Records(dashboard.database)
        wait_for(lambda: k1.roster.version)
        patch.setattr(intake, "store", disk_full)
        k1.link.wait_until_sent(k1.screen(), 60)
        wait_for(lambda: "disk may be full" in (dashboard.link.problem or ""))
        assert (k1.journal.backlog(), records.all(Result)) == (1, [])
        patch.undo()
        wait_for(lambda: not k1.journal.backlog())
        assert records.one(Result)


def test_a_forged_result_is_shown_as_set_aside(settings, mosquitto):
    with Dashboard(settings) as dashboard, Tap(mosquitto.access) as tap:
        records = Records(dashboard.database)
        assert dashboard.link.wait_connected(60)
        for device in ("k2", "no such <name>"):
            tap.send(f"speechscreen/v1/school/{device}/result", records.message(None, device="k1"))
        wait_for(lambda: len(records.all(SetAside)) == 2)
        assert "another kiosk, k1" in Visitor(dashboard.app).sign_in(records.database).get(
            "/kiosks"
        )
        assert records.all(Result) == []


def test_an_aide_starts_a_kiosk_only_for_a_child_with_consent(settings, kiosk):
    obeyed = []
    with Dashboard(settings) as dashboard, kiosk(obey=obeyed.append):
        records = Records(dashboard.database)
        child, refused = records.child(), records.child("Ben", consent="no")
        [known] = wait_for(lambda: records.all(Kiosk))
        aide = Visitor(dashboard.app).sign_in(records.database, "aide")
        assert "and consent" in aide.post("/kiosks/command", kiosk=known.id, code=refused.code)
        assert "12 digits" in aide.post("/kiosks/command", kiosk=known.id, code="123")
        assert "has started" in aide.post("/kiosks/command", kiosk=known.id, code=child.code)
        assert [(one.child, one.age, one.consent) for one in obeyed] == [(child.code, 6.5, True)]
