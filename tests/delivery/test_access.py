"""URLs, credentials, transports and ACLs: the same rules on Mosquitto and the embedded broker."""

import os
import socket
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import get_args

import click
import pytest

from dashboard.broker import mosquitto
from dashboard.broker.acl import Client
from dashboard.broker.authority import Authority
from dashboard.broker.embedded import EmbeddedBroker
from dashboard.broker.registry import Registry
from edge_agent.mqtt.link import broker_access
from edge_agent.mqtt.schemas import connection
from edge_agent.mqtt.schemas.access import AccessError, BrokerAccess
from edge_agent.mqtt.schemas.connection import Connection
from edge_agent.mqtt.schemas.topics import Kind, Topic
from edge_agent.mqtt.subscriber import Subscriber
from edge_agent.settings import load_settings
from tests.support import free_port, run_cli, wait_for
from tests.support.kiosks import linked, topic
from tests.support.messages import Tap, made_up_screening
from tests.support.mosquitto import Mosquitto

CLIENTS = {
    "k1": Client("kiosk", "school", "k1"),
    "k2": Client("kiosk", "school", "k2"),
    "dashboard": Client("dashboard", "+", "main"),
    "reader": Client("subscriber", "school", "k1"),
    "stranger": Client("subscriber", "elsewhere", "reader"),
}


@pytest.fixture
def registry(tmp_path):
    made = Registry(tmp_path / "broker")
    for name, client in CLIENTS.items():
        made.enrol(client, tmp_path / name)
    return made


@contextmanager
def serving(kind, registry, folder):
    """Gives a function from a client's name to its access."""
    if kind == "embedded":
        with EmbeddedBroker(registry.folder, tls_host="127.0.0.1", tls_port=0) as broker:
            url = f"mqtts://127.0.0.1:{broker.tls_port}"
            yield lambda name: BrokerAccess.from_url(url, credentials=folder / name)
        return
    config = mosquitto.export(registry, folder / "exported", "127.0.0.1", 1)
    lines = [line for line in config.read_text().splitlines() if not line.startswith("listener")]
    if kind == "wss":  # Mosquitto 2.0.11 does not start with a WebSocket listener alone
        lines += ["protocol websockets", "socket_domain ipv4", f"listener {free_port()} 127.0.0.1"]
    with Mosquitto(folder, *lines, scheme=kind) as broker:
        yield lambda name: BrokerAccess.from_url(broker.url, credentials=folder / name)


def problem_of(access):
    with Connection(access) as attempt:
        wait_for(lambda: attempt.problem or attempt.connected)
        return attempt.problem


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" localhost:1884\n", "mqtt://localhost:1884"),
        ("MQTTS://Broker.example", "mqtts://broker.example:8883"),
        ("tcp://[::1]:5", "mqtt://[::1]:5"),
        ("wss://me:secret@broker.example/ws?token=secret", "wss://broker.example:443/ws"),
    ],
)
def test_urls(typed, url):
    assert BrokerAccess.from_url(typed).url == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("http://me:secret@localhost", "must look like"),
        ("mqtt://localhost:99999", "must look like"),
        ("mqtt://", "must look like"),
        ("mqtts://me:12/secret@broker.example", "percent-encode"),
        ("mqtt://me:secret@broker.example", "unencrypted"),
    ],
)
def test_bad_urls(typed, cause):
    with pytest.raises(AccessError, match=cause) as error:
        BrokerAccess.from_url(typed)
    assert "secret" not in str(error.value)


def test_credentials_come_from_systemd(tmp_path, monkeypatch):
    (tmp_path / "broker_username").write_bytes(b"\xef\xbb\xbfk1\r\n")
    (tmp_path / "broker_password").write_text("pass word\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    access = BrokerAccess.from_url("localhost")
    assert (access.username, access.password) == ("k1", "pass word")
    assert "pass word" not in repr(access)


@pytest.mark.parametrize(
    ("kind", "protocol"), [("mqtts", "5"), ("wss", "5"), ("embedded", "3.1.1")]
)
def test_an_enrolled_kiosk_delivers_over_tls(registry, tmp_path, state, kind, protocol):
    with (
        serving(kind, registry, tmp_path) as access,
        Subscriber(access("reader")) as reader,
        linked(state, access("k1")) as kiosk,
    ):
        assert kiosk.journal.append(made_up_screening(30)) == reader.next_result()
        assert reader.connection.protocol == protocol


@pytest.mark.parametrize("kind", ["mqtts", "embedded"])
def test_each_role_reaches_only_its_own_topics(registry, tmp_path, kind):
    everything = [Topic("school", "k1", each) for each in get_args(Kind)]
    own = {("k1", "status")}
    from_kiosk = own | {("k1", "result")}
    expected = {
        "k1": own
        | {("reader", "replay")}
        | {("dashboard", each) for each in ("roster", "receipt", "replay", "command")},
        "dashboard": from_kiosk | {("k1", "reply")},
        "reader": from_kiosk,
        "k2": set(),
        "stranger": set(),
    }
    with serving(kind, registry, tmp_path) as access, ExitStack() as stack:
        taps = {name: stack.enter_context(Tap(access(name))) for name in CLIENTS}
        for name, tap in taps.items():
            for each in everything:
                tap.send(each, name.encode(), retain=True)
        # Messages keep their order, so the last one shows that no other is still on its way.
        taps["k2"].send(last := Topic("school", "k2", "status"), b"end", retain=True)
        late = stack.enter_context(Tap(access("k2")))

        def heard(tap):
            ours = [m for m in tap.messages if m.topic != str(last)]
            return {(m.payload.decode(), Topic.parse(m.topic).kind) for m in ours}

        for tap in (late, taps["k2"], taps["reader"], taps["dashboard"]):
            wait_for(lambda tap=tap: any(m.payload == b"end" for m in tap.messages))
        wait_for(lambda: heard(taps["k1"]) >= expected["k1"])
        assert {name: heard(tap) for name, tap in taps.items()} == expected
        assert not heard(late)


@pytest.mark.parametrize("kind", ["mqtts", "embedded"])
def test_renewal_keeps_the_old_credentials_and_revocation_ends_both(registry, tmp_path, kind):
    registry.enrol(CLIENTS["k1"], tmp_path / "renewed")
    with serving(kind, registry, tmp_path) as access:
        assert not problem_of(access("k1"))
        assert not problem_of(access("renewed"))
        assert problem_of(replace(access("k1"), cert=None, key=None, password="wrong"))
        assert problem_of(replace(access("k1"), ca=None)).code == "broker_tls"
    registry.revoke(CLIENTS["k1"])
    registry.enrol(CLIENTS["k1"], tmp_path / "replacement")
    with serving(kind, registry, tmp_path) as access:
        assert problem_of(access("k1"))
        assert problem_of(access("renewed"))
        assert not problem_of(access("replacement"))


def test_an_expired_certificate_points_at_the_date(registry, tmp_path):
    cert, key = tmp_path / "old.pem", tmp_path / "old.key"
    Authority(registry.folder).issue_server(["127.0.0.1"], days=-1).write(cert, key)
    with Mosquitto(tmp_path, f"certfile {cert}", f"keyfile {key}", scheme="mqtts") as broker:
        assert "date" in problem_of(BrokerAccess.from_url(broker.url, ca=registry.ca_file)).text


def test_the_embedded_broker_needs_a_login_and_follows_enrol_at_once(registry, tmp_path):
    with EmbeddedBroker(registry.folder) as broker:
        assert problem_of(BrokerAccess.from_url(broker.url)).code == "broker_login"
        registry.enrol(new := Client("kiosk", "school", "k3"), tmp_path / "k3")
        with Tap(BrokerAccess.from_url(broker.url, credentials=tmp_path / "k3")) as kiosk:
            registry.revoke(new)
            wait_for(lambda: kiosk.problem and kiosk.problem.code == "broker_login")
        with pytest.raises(click.UsageError, match="cannot listen"):
            EmbeddedBroker(registry.folder, broker.port).start()


def greeting(access, will_topic):
    """MQTT 3.1.1's CONNECT, with a keep-alive of one second."""
    fields = ["id", str(will_topic), "gone", access.username, access.password]
    body = b"\0\4MQTT\4\xc6\0\1" + b"".join(bytes([0, len(f)]) + f.encode() for f in fields)
    return bytes([0x10, len(body)]) + body


def test_the_embedded_broker_sends_a_silent_kiosks_will_but_only_on_its_own_topic(tmp_path):
    with EmbeddedBroker(tmp_path) as broker, Tap(broker.access("dashboard")) as tap:
        for device in ("k2", "k1"):
            with socket.create_connection(("127.0.0.1", broker.port), 60) as silent:
                silent.sendall(greeting(broker.access("kiosk", "school", device), topic("status")))
                assert silent.recv(4) == b"\x20\2\0\0"
                assert silent.recv(4) == b""
        wait_for(lambda: tap.messages)
        tap.send(topic("replay"), b"")
        assert [message.payload for message in tap.messages] == [b"gone"]


def test_the_embedded_broker_passes_on_all_it_acknowledged_and_refuses_huge_packets(tmp_path):
    with EmbeddedBroker(tmp_path) as broker, Tap(broker.access("dashboard")) as tap:
        dropped = threading.Event()
        with Tap(broker.access("kiosk", "school", "k1"), on_disconnect=dropped.set) as kiosk:
            kiosk.publish(topic("result"), bytes(5_000_000))
            assert dropped.wait(60)
            assert kiosk.wait_connected(60)
            for number in range(100):
                kiosk.publish(topic("result"), b"%d" % number)
            wait_for(lambda: len(kiosk.acks) == 100)
        wait_for(lambda: len(tap.messages) == 100)
        assert tap.on("result") == list(range(100))


def test_a_broker_that_stays_silent_at_mqtt_5_is_tried_with_3_1_1(monkeypatch):
    monkeypatch.setattr(connection, "CONNACK_WITHIN_S", 0.5)
    peers = []

    def old_broker(listener):
        while not peers or b"MQTT\4" not in peers[-1].recv(100):
            peers.append(listener.accept()[0])
        peers[-1].sendall(b"\x20\2\0\0")

    with socket.create_server(("127.0.0.1", port := free_port())) as listener:
        threading.Thread(target=old_broker, args=[listener], daemon=True).start()
        with Connection(BrokerAccess.from_url(f"127.0.0.1:{port}")) as client:
            assert client.wait_connected(60)
            assert client.protocol == "3.1.1"
    for peer in peers:
        peer.close()


def test_enrol_writes_a_folder_that_a_kiosk_can_run_on(tmp_path):
    with EmbeddedBroker(tmp_path / "d/broker", tls_host="127.0.0.1", tls_port=0) as broker:
        common = ["--state-dir", "d", "--broker", f"mqtts://localhost:{broker.tls_port}"]
        assert "Enrolled" in run_cli("enrol", "k1", *common, cwd=tmp_path).stdout
        again = run_cli("enrol", "k1", *common, "--list", "--mosquitto", "m", cwd=tmp_path)
        assert "Renewed" in again.stdout
        assert "kiosk k1 at school" in again.stdout
        assert not problem_of(broker_access(load_settings(tmp_path / "k1/config.toml")))
    assert (tmp_path / "k1/key.pem").stat().st_mode & 0o77 == 0
    assert not (tmp_path / "m/ca.key").exists()
    for arguments, cause in [
        (["k/#"], "cannot be a name"),
        (["k2", "--site", "+"], "cannot be a name"),
        (["k2", "--out", "k1"], "another client's"),
        (["k2", "--out", "k1/ca.pem/k2"], "another --out"),
        (["k2", "--revoke"], "no kiosk k2"),
        (["--mosquitto", "m", "--broker", "mqtt://localhost"], "TLS listener"),
    ]:
        assert cause in run_cli("enrol", *common, *arguments, cwd=tmp_path, status=2).stderr


def test_the_embedded_broker_retains_no_result_replay_or_command(tmp_path):
    with EmbeddedBroker(tmp_path) as broker:
        kiosk = broker.access("kiosk", "school", "k1")
        with Tap(broker.access("dashboard")) as dashboard, Tap(kiosk) as first:
            for kind in ("replay", "command", "roster"):
                dashboard.send(topic(kind), b"{}", retain=True)
            for kind in ("result", "status"):
                first.send(topic(kind), b"{}", retain=True)
            wait_for(lambda: first.on("roster") and dashboard.on("status"))
        for access, last in [(kiosk, "roster"), (broker.access("subscriber"), "status")]:
            # Retained messages come before the next subscription is confirmed.
            heard = []
            with Connection(access, ["#", "end"], on_message=heard.append) as late:
                assert late.wait_connected(60)
            assert {Topic.parse(message.topic).kind for message in heard} == {"status", last}


def test_under_sudo_each_folder_goes_to_the_user_who_needs_it(tmp_path, monkeypatch):
    if os.geteuid():
        pytest.skip("needs root, to give files away")
    (tmp_path / "d").mkdir()
    os.chown(tmp_path / "d", 901, 901)
    monkeypatch.setenv("SUDO_UID", "1001")
    monkeypatch.setenv("SUDO_GID", "1001")
    for role, uid in [("kiosk", 1001), ("dashboard", 901)]:
        run_cli("enrol", role, "--role", role, "--state-dir", "d", cwd=tmp_path)
        folder = tmp_path / role
        assert {path.stat().st_uid for path in [folder, *folder.iterdir()]} == {uid}


@pytest.mark.parametrize("name", ["ca.pem", "ca.key"])
def test_a_lost_or_damaged_authority_is_reported_and_not_replaced(registry, tmp_path, name):
    kept = (path := registry.folder / name).read_bytes()
    for spoil in (lambda: path.write_text("junk"), path.unlink):
        spoil()
        with pytest.raises(click.UsageError, match="missing or damaged"):
            registry.enrol(CLIENTS["k1"], tmp_path / "again")
    path.write_bytes(kept)
    registry.enrol(CLIENTS["k1"], tmp_path / "again")
    assert (tmp_path / "again/ca.pem").read_bytes() == (tmp_path / "k1/ca.pem").read_bytes()


def test_watch_names_a_missing_broker_in_one_line():
    said = run_cli("watch", "--broker", f"mqtt://127.0.0.1:{free_port()}", status=1).stderr
    assert said.count("No connection") == 1


def test_a_broker_that_never_confirms_a_subscription_is_not_waited_for():
    with socket.create_server(("127.0.0.1", port := free_port())) as listener:
        peers = []

        def stall():
            peers.append(listener.accept()[0])
            peers[0].sendall(b"\x20\3\0\0\0")

        threading.Thread(target=stall, daemon=True).start()
        stalled = Connection(BrokerAccess.from_url(f"127.0.0.1:{port}"), ["t"])
        assert "did not answer" in stalled.start_or_explain(timeout=1).text
    for peer in peers:
        peer.close()
