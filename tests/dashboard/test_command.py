"""`speechscreen dashboard` and its settings."""

import re
import socket
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from cryptography import x509

from dashboard import cli
from dashboard.broker.registry import Registry
from dashboard.errors import Refused
from dashboard.made_up import school
from dashboard.service import Dashboard, address
from dashboard.settings import Settings, load_settings
from dashboard.storage import accounts
from dashboard.storage.database import Database
from dashboard.storage.models import Child
from tests.support import SPEECHSCREEN
from tests.support.school import Records


def invoke(*arguments, status=0):
    done = CliRunner().invoke(cli.dashboard, list(map(str, arguments)))
    assert done.exit_code == status, done.output
    return done.output


def test_it_starts_with_no_set_up_and_stops_cleanly(tmp_path):
    state = tmp_path / "state"
    options = ["--state-dir", state, "--port", "0", "--broker-port", "0"]
    command = [*SPEECHSCREEN, "dashboard", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = next(line for line in server.stderr if "one-time link" in line)
            assert re.search(r"http://127\.0\.0\.1:\d+/welcome\?token=.{32}", link)
            assert "is running" in invoke(*options, status=2)
            invoke("--state-dir", state, "backup", tmp_path / "backup")
        finally:
            server.terminate()
        assert server.wait(60) == 0
        assert server.stderr.read() == ""
    for private in (state, state / "dashboard.sqlite", state / "session.key", tmp_path / "backup"):
        assert private.stat().st_mode & 0o077 == 0


def test_off_loopback_the_pages_are_https():
    assert address(Settings(), 80) == "http://127.0.0.1:80"
    assert address(Settings(host="0.0.0.0", public_name="slp.test"), 443) == "https://slp.test:443"


@pytest.mark.parametrize("own_certificate", [False, True])
def test_https_serves_while_another_client_says_nothing(tmp_path, monkeypatch, own_certificate):
    registry, files = Registry(tmp_path / ("own" if own_certificate else "broker")), {}
    if own_certificate:
        files = dict(zip(("tls_cert", "tls_key"), registry.page_certificate(), strict=True))
    else:  # as off loopback, where no test should listen
        monkeypatch.setattr("dashboard.service.is_loopback", lambda _: False)
    settings = Settings(state_dir=tmp_path, port=0, broker_port=0, **files)
    with Dashboard(settings) as dashboard:
        port = int(dashboard.url.rpartition(":")[2])
        trust = ssl.create_default_context(cafile=registry.ca_file)
        with (
            socket.create_connection(("127.0.0.1", port)) as silent,
            closing(HTTPSConnection("127.0.0.1", port, context=trust, timeout=60)) as client,
        ):
            client.request("GET", dashboard.first_link().removeprefix(dashboard.url))
            response = client.getresponse()
            silent.setblocking(False)
            with pytest.raises(BlockingIOError):  # it was not waited out and dropped first
                silent.recv(1)
    assert response.status == 200
    assert re.match("__Host-.*Secure; HttpOnly", response.headers["Set-Cookie"])


def test_restoring_on_a_new_computer_takes_the_old_erasures(on_sqlite, tmp_path):
    erased, _ = on_sqlite.child("Ada"), on_sqlite.child("Ben")
    with on_sqlite.database.write() as session:
        accounts.create(session, "robin", "Robin", "slp")
    ledger, file, new = on_sqlite.database.ledger.path, tmp_path / "backup", tmp_path / "new"
    assert "holds no dashboard" in invoke("backup", file, "--state-dir", new, status=2)
    invoke("backup", file, "--state-dir", ledger.parent)
    assert "exists" in invoke("backup", file, "--state-dir", ledger.parent, status=2)
    assert "no folder" in invoke("backup", new / "file", "--state-dir", ledger.parent, status=2)
    on_sqlite.erase(erased)
    invoke("restore", file, "--state-dir", new, status=1)
    invoke("restore", file, "--state-dir", new, "--erasures", ledger, "--yes")
    with closing(Database(new)) as database:
        assert Records(database).one(Child).name == "Ben"
    assert "/welcome?token=" in invoke("sign-in-link", "robin", "--state-dir", new)
    assert "no account" in invoke("sign-in-link", "wren", "--state-dir", new, status=2)


def test_a_dashboard_in_use_takes_no_made_up_children(on_sqlite):
    on_sqlite.child()
    state = on_sqlite.database.ledger.path.parent
    with Dashboard(Settings(state_dir=state, port=0, broker_port=0)) as dashboard:
        for action in (school.seed, school.sign_in_link):
            with pytest.raises(Refused, match="made-up"):
                action(dashboard)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/screening-week.md").read_text("utf-8")
    table = manual.partition("## Settings")[2]
    assert [name for name in Settings.model_fields if f"`{name}`" not in table] == []


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (config := tmp_path / "d.toml").write_text('port = 1\nsite = "a"\nhost = "b"', "utf-8-sig")
    monkeypatch.setenv("SPEECHSCREEN_DASHBOARD_CONFIG", str(config))
    monkeypatch.setenv("SPEECHSCREEN_DASHBOARD_PORT", "2")
    monkeypatch.setenv("SPEECHSCREEN_DASHBOARD_SITE", "c")
    settings = load_settings(site="d", host=None)
    assert (settings.host, settings.port, settings.site) == ("b", 2, "d")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("prot = 1", "did you mean port"), ("port = 1e9", "port"), ("port =", "TOML"),
     ('host = ""', "host"), ('tls_key = "k"', "needs tls_cert")],
)  # fmt: skip
def test_a_bad_setting_is_named(tmp_path, text, cause):
    (config := tmp_path / "d.toml").write_text(text)
    with pytest.raises(click.UsageError, match=cause):
        load_settings(config)


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://u:secret@/x", "postgresql://u:secret@/x?host={}"]
)
def test_a_bad_database_is_one_line_without_its_password(tmp_path, url):
    output = invoke("--state-dir", tmp_path, "--database", url.format(tmp_path), status=2)
    assert "secret" not in output


def test_the_pages_certificate_spans_no_more_than_apple_devices_accept(tmp_path):
    path, _ = Registry(tmp_path).page_certificate()
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    assert (certificate.not_valid_after_utc - certificate.not_valid_before_utc).days <= 825
