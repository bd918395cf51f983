"""A real, private Mosquitto on loopback."""

import getpass
import signal
import socket
import subprocess

from edge_agent.mqtt.schemas.access import BrokerAccess
from tests.support import free_port, require_program, wait_for


class Mosquitto:
    """`with Mosquitto(tmp_path) as broker`. Further arguments are lines of its configuration."""

    def __init__(self, folder, *lines, scheme="mqtt", anonymous=True):
        self.program = require_program("mosquitto")
        self.port = free_port()
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        self.process = None
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / f"mosquitto-{self.port}.log"
        self.config = folder / f"mosquitto-{self.port}.conf"
        head = [
            f"user {getpass.getuser()}",
            f"allow_anonymous {str(anonymous).lower()}",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
        ]
        self.config.write_text("\n".join([*head, *lines, ""]))

    @property
    def access(self):
        return BrokerAccess.from_url(self.url)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([self.program, "-c", self.config], stderr=log)
        wait_for(self._listening)
        return self

    __enter__ = start

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __exit__(self, *_):
        self.kill()

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
