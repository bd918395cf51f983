"""A kiosk's journal and link in this process, and the whole daemon in another."""

import os
import resource
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.link import Link
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.schemas.topics import Topic
from edge_agent.settings import Settings
from tests.support import SPEECHSCREEN, wait_for

SMALL_MODEL = "cepstral-en"
topic = partial(Topic, "school", "k1")


def command(action="start", **fields):
    sent = {"id": uuid.uuid4().hex, "time": datetime.now(UTC).isoformat(), "consent": True}
    return sent | {"action": action} | fields


def ask(tap, payload):
    """Send a command and return its reply."""
    tap.send(topic("command"), payload)
    return tap.wait("reply", lambda reply: reply["id"] == payload["id"])


def codes(status):
    return {problem["code"] for problem in status.get("problems", [])}


def latest_status(tap, test):
    return wait_for(lambda: next(filter(test, tap.on("status")[-1:]), None))


@contextmanager
def linked(state_dir, access, obey=lambda _: None, **more):
    settings = Settings(state_dir=state_dir, **{"device": "k1"} | access.as_settings() | more)
    roster = StoredRoster(state_dir)
    with (
        Journal(state_dir, settings.device) as journal,
        Link(settings, journal, roster, obey=obey) as link,
    ):
        yield SimpleNamespace(journal=journal, roster=roster, link=link)


@contextmanager
def no_file_can_grow(past_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    before = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (past_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, before)


class Daemon:
    """`speechscreen run`, with a socket in systemd's place. Entering waits until it is ready."""

    def __init__(self, state_dir, url, *arguments, **variables):
        self._command = [*SPEECHSCREEN, "run", "--device", "k1", "--broker", url]
        self._command += ["--state-dir", state_dir, *arguments]
        self._variables = {"SPEECHSCREEN_KIOSK": "false"} | variables
        self._told = []

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(address := f"{self._folder.name}/notify")
        self._socket.setblocking(False)
        self._log = tempfile.TemporaryFile("a+")
        environment = os.environ | self._variables | {"NOTIFY_SOCKET": address}
        self.process = subprocess.Popen(self._command, env=environment, stderr=self._log)
        wait_for(lambda: "READY=1" in self.told() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for part in (self._socket, self._log):
            part.close()
        self._folder.cleanup()

    def told(self):
        """Every line that it has sent to systemd."""
        try:
            while True:
                self._told += self._socket.recv(4096).decode().splitlines()
        except BlockingIOError:
            return self._told

    def log(self):
        self._log.seek(0)
        return self._log.read()
