"""A real PortAudio microphone without hardware: the monitor of a private PulseAudio's null sink."""

import ctypes.util
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import soundfile

from tests.support import require, require_program, wait_for

_ASOUNDRC = 'pcm.mic { type pulse device "fake.monitor" hint { show on description "mic" } }\n'


class VirtualMicrophone:
    """Processes with `environment` see an input device called `name`."""

    name = "mic"

    def __init__(self):
        require_program("pulseaudio")
        require(ctypes.util.find_library("portaudio"), "libportaudio2")
        self.home = Path(tempfile.mkdtemp(prefix="pulse"))  # short: a socket's path is limited
        (self.home / ".asoundrc").write_text(_ASOUNDRC)
        self.environment = {
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.home),
            "PULSE_SERVER": f"unix:{self.home}/socket",
            "SPEECHSCREEN_MICROPHONE": self.name,
        }
        self._server = None

    def plug(self):
        self._server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"),
                *("-L", f"module-native-protocol-unix socket={self.home}/socket auth-anonymous=1"),
                *("-L", "module-null-sink sink_name=fake norewinds=1 rate=48000"),
            ],
            env=os.environ | self.environment,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: "fake" in self._run("pactl", "list", "short", "sinks").stdout)

    def unplug(self):
        if self._server:
            self._server.kill()
            self._server.wait()
        self._server = None

    def freeze(self):
        self._server.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._server.send_signal(signal.SIGCONT)

    def is_open(self):
        """Whether anything is recording."""
        return bool(self._run("pactl", "list", "short", "source-outputs").stdout.strip())

    def play(self, samples, rate=16_000):
        """Returns once it has been played, in real time."""
        with tempfile.NamedTemporaryFile(suffix=".wav", dir=self.home) as file:
            soundfile.write(file.name, samples, rate)
            return self._run("paplay", "-d", "fake", "--latency-msec=200", file.name)

    def _run(self, *command):
        environment = os.environ | self.environment
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def microphone(monkeypatch):
    """A plugged-in `VirtualMicrophone` that this process's children find."""
    device = VirtualMicrophone()
    for name, value in device.environment.items():
        monkeypatch.setenv(name, value)
    device.plug()
    yield device
    device.unplug()
    shutil.rmtree(device.home, ignore_errors=True)
