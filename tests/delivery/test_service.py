"""The daemon and the commands, as users and systemd meet them."""

import json
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import soundfile

from demo.children import CHILDREN, SLOT
from edge_agent.audio.files import read_audio
from edge_agent.audio.sources import RecordedSource
from edge_agent.errors import InputError
from edge_agent.inference.bundle import shipped_bundles
from edge_agent.mqtt import journal, link
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.service import clock
from edge_agent.service.daemon import Service
from edge_agent.service.models import ModelStore
from edge_agent.settings import Settings
from tests.support import SPEECHSCREEN, free_port, run_cli, wait_for
from tests.support.kiosks import SMALL_MODEL, Daemon, ask, codes, command, latest_status, topic
from tests.support.mosquitto import Mosquitto
from tests.support.pulse import microphone  # noqa: F401

SMALL = ("--model", SMALL_MODEL)


@pytest.fixture(scope="module")
def speech():
    return read_audio(CHILDREN[0].recording).samples[: 3 * SLOT]


@pytest.fixture
def once(tmp_path, state, speech):
    soundfile.write(path := tmp_path / "speech.wav", speech, 16_000)

    def run(url, *more, **options):
        place = ["--state-dir", state, "--device", "k1", "--broker", url]
        return run_cli("run", "--input", path, *SMALL, *place, *more, **options)

    return run


def test_a_command_starts_a_screening_only_with_consent(state, broker, tap, speech, microphone):  # noqa: F811
    child, withdrawn, port = new_code(), new_code(), free_port()
    children = [{"code": child, "consent": True, "age": 6.5}, {"code": withdrawn, "consent": False}]
    tap.send(topic("roster"), {"version": 1, "children": children}, retain=True)
    settings = {"SPEECHSCREEN_SILENCE_TIMEOUT_S": "3", "SPEECHSCREEN_METRICS_PORT": str(port)}
    with Daemon(state, broker.url, *SMALL, **settings) as daemon:
        latest_status(tap, lambda status: status["roster_version"] == 1)
        for refused in (command(child=child, consent=False), command(child=withdrawn)):
            assert ask(tap, refused)["reason"]["code"] == "no_consent"
        assert ask(tap, command("cancel"))["reason"]["code"] == "idle"
        assert not microphone.is_open()

        assert ask(tap, command(child=child))["ok"]
        assert ask(tap, command())["reason"]["code"] == "busy"
        wait_for(microphone.is_open)
        microphone.play(speech)
        result = tap.wait("result")
        assert (result["child"], result["age"], result["seq"]) == (child, 6.5, 1)
        wait_for(lambda: not microphone.is_open())

        assert ask(tap, command())["ok"]
        assert ask(tap, command("cancel"))["ok"]
        assert ask(tap, command(child=child))["ok"]
        tap.send(topic("roster"), {"version": 2, "erased": [child]})
        latest_status(tap, lambda s: (s["roster_version"], s["screening"]) == (2, False))
        wait_for(lambda: len(tap.on("result")) == 2)
        assert [(e["type"], e["seq"]) for e in tap.on("result")] == [
            ("result", 1),
            ("tombstone", 1),
        ]

        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        assert "speechscreen_journal_seq 1\n" in metrics
        assert child not in daemon.log() + metrics + "".join(m.topic for m in tap.messages)
        limits = Path(f"/proc/{daemon.process.pid}/limits").read_text()
        assert "Max core file size 0 0" in " ".join(limits.split())

        daemon.process.kill()
        assert tap.wait("status", lambda status: not status["online"]) == {"online": False}


def test_status_follows_the_microphone(state, broker, tap, microphone):  # noqa: F811
    with Daemon(state, broker.url, *SMALL, SPEECHSCREEN_SILENCE_TIMEOUT_S="60"):
        latest_status(tap, lambda status: status["online"])
        assert ask(tap, command())["ok"]
        latest_status(tap, lambda status: "microphone_muted" in codes(status))
        microphone.unplug()
        latest_status(tap, lambda status: "microphone_missing" in codes(status))
        assert tap.wait("result")["outcome"] == "could_not_screen"
        assert ask(tap, command())["reason"]["code"] == "microphone_missing"
        microphone.plug()
        latest_status(tap, lambda status: status["microphone"] == "closed")


def test_it_is_ready_and_watched_with_no_broker_and_reloads_and_stops(state, tmp_path, once):
    (config := tmp_path / "config.toml").write_text('site = "first"')
    broker = Mosquitto(tmp_path)
    with Daemon(state, broker.url, *SMALL, "--config", config, WATCHDOG_USEC="100000") as daemon:
        wait_for(lambda: daemon.told().count("WATCHDOG=1") > 2)
        assert "another speechscreen is running" in once(broker.url, status=2).stderr
        steps = [('sight = "x"', "did you mean 'site'"), ('words = "no.toml"', "no.toml")]
        for number, (text, said) in enumerate([*steps, ('site = "second"', "second/k1")], 2):
            config.write_text(text)
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(lambda number=number: daemon.told().count("READY=1") == number)
            assert said in daemon.log()
        daemon.process.terminate()
        assert daemon.process.wait(60) == 0
        assert "STOPPING=1" in daemon.told()


def test_one_screening_outlives_a_missing_broker(tmp_path, once, monkeypatch):
    broker = Mosquitto(tmp_path)
    monkeypatch.setenv("SPEECHSCREEN_PUBLISH_TIMEOUT_S", "0.3")
    failed = once(broker.url, "--json", status=1)
    assert "in the journal" in failed.stderr
    monkeypatch.delenv("SPEECHSCREEN_PUBLISH_TIMEOUT_S")
    watch = [*SPEECHSCREEN, "watch", "--broker", broker.url, "--json", "--count", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with broker, subprocess.Popen([*watch, "--timeout", "60"], **pipes) as watcher:
        assert "Watching" in watcher.stderr.readline()
        printed = failed.stdout + once(broker.url, "--json").stdout
        assert watcher.stdout.read() == printed
    assert [json.loads(line)["seq"] for line in printed.splitlines()] == [1, 2]


def test_a_withdrawal_waiting_at_the_broker_wins_over_child(broker, tap, once):
    roster = {"version": 1, "children": [{"code": (child := new_code()), "consent": False}]}
    tap.send(topic("roster"), roster, retain=True)
    assert "no consent" in once(broker.url, "--child", child, status=2).stderr
    assert "mistyped" in once(broker.url, "--child", "1234-5678-9011", status=2).stderr
    assert not tap.on("result")


def service(state, broker, *audio, **settings):
    values = {"state_dir": state, "device": "k1", "broker": broker.url, "kiosk": False}
    return Service(Settings(**values | settings), RecordedSource(audio))


def test_a_full_disk_starts_no_screening(state, broker, tap, monkeypatch):
    monkeypatch.setattr(link, "HEARTBEAT_S", 3600)  # so that only the change can send a status
    with service(state, broker, model=SMALL_MODEL) as running:
        running.step()
        tap.wait("status")
        monkeypatch.setattr(journal, "MIN_FREE_BYTES", 1 << 62)
        wait_for(lambda: running.step() or "disk_full" in codes(tap.on("status")[-1]))
        with pytest.raises(OSError, match="disk is full"):
            running.screen_once()


def test_a_jump_of_the_clock_is_reported_and_marks_results(state, broker, tap, monkeypatch):
    monkeypatch.setattr(clock, "kernel_is_synced", lambda: True)
    with service(state, broker, np.zeros(16_000, "float32"), model=SMALL_MODEL) as running:
        assert running.screen_once().clock_synced
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() - 3600)
        result = running.screen_once()
        assert (result.clock_synced, result.seq) == (False, 2)
        tap.wait("status", lambda status: "clock_jumped" in codes(status))


def test_models_switch_between_screenings_and_roll_back(state, broker, speech):
    store = ModelStore(state)
    assert SMALL_MODEL in run_cli("model", "install", SMALL_MODEL, "--state-dir", state).stdout
    with service(state, broker, speech) as running:

        def in_use():
            running.step()
            return running.agent.panel.versions[0].name

        result = running.screen_once(on_listening=lambda: store.install("landmark-en"))
        assert result.models[0].name == SMALL_MODEL
        wait_for(lambda: in_use() == "landmark-en")
        assert SMALL_MODEL in run_cli("model", "rollback", "--state-dir", state).stdout
        wait_for(lambda: in_use() == SMALL_MODEL)
    listed = run_cli("model", "list", "--state-dir", state).stdout
    assert listed.startswith(f"* {SMALL_MODEL}")
    assert store.roll_back() is None
    with pytest.raises(InputError, match="nothing to roll back"):
        store.roll_back()


@pytest.mark.parametrize("cause", ["SHA-256", "self-test"])
def test_a_bad_bundle_is_not_installed(state, tmp_path, cause):
    store = ModelStore(state)
    good = store.install(SMALL_MODEL).folder
    bad = shutil.copytree(shipped_bundles()[SMALL_MODEL], tmp_path / "bad")
    info = json.loads((bad / "bundle.json").read_text())
    if cause == "SHA-256":
        next(bad.glob("*.onnx")).write_bytes(b"cut short")
    else:
        info["self_test"]["expected"][0] += 1
    (bad / "bundle.json").write_text(json.dumps(info))
    with pytest.raises(InputError, match=f"bad.*{cause}"):
        store.install(bad)
    assert store.history() == [good]
    assert {path.name for path in store.folder.iterdir()} == {good.name, "installed.json"}


def doctor(state, url, status):
    place = ["--state-dir", state, "--device", "k1", "--broker", url]
    lines = run_cli("doctor", "--json", *SMALL, *place, status=status).stdout.splitlines()
    return {finding["check"]: finding for finding in map(json.loads, lines)}


def test_doctor_records_infers_and_connects(state, broker, tap, microphone):  # noqa: F811
    noise = 0.002 * np.random.default_rng(0).standard_normal(60 * 16_000)
    soundfile.write(room := microphone.home / "room.wav", noise, 16_000)
    with subprocess.Popen(["paplay", "-d", "fake", room]) as player:
        try:
            found = doctor(state, broker.url, 0)
        finally:
            player.kill()
    assert {found[name]["state"] for name in ("storage", "model", "broker publish")} == {"ok"}
    assert "dBFS" in found["microphone"]["detail"]
    assert not tap.on("result")
    assert not state.exists()


def test_doctor_says_what_to_do(state, tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHSCREEN_MICROPHONE", "no such microphone")
    found = doctor(state, f"mqtt://127.0.0.1:{free_port()}", 1)
    failed = {name: f["advice"] for name, f in found.items() if f["state"] == "failed"}
    assert failed.keys() == {"microphone", "broker port"}
    assert all(failed.values())
    (acl := tmp_path / "acl").write_text("topic read #\n")
    with Mosquitto(tmp_path, f"acl_file {acl}") as broker:
        assert doctor(state, broker.url, 1)["broker publish"]["state"] == "failed"
