"""A real microphone, watched from outside the process that holds it."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

from edge_agent.audio import capture
from edge_agent.audio.channels import MonoResampler
from edge_agent.audio.ring import RingBuffer
from edge_agent.mqtt.schemas.control import MicrophoneState

FAULTS: frozenset[MicrophoneState] = frozenset({"missing", "frozen", "muted"})

_FROZEN_AFTER_S = 2.0
_MUTED_AFTER_S = 2.0
_SLOW_START_S = 2.5
_KILL_START_S = 10.0
_RETRY_S = 1.0
_SOUND_CARDS = Path("/proc/asound/cards")


class _Capture:
    """One capture process, and the thread that moves its audio into the ring."""

    def __init__(self, name: str | None, ring: RingBuffer | None) -> None:
        self.started = time.monotonic()
        self.last_block: float | None = None
        self.last_sound: float | None = None
        self.report: dict = {}
        self._ring = ring
        mode = "probe" if ring is None else "record"
        self._process = subprocess.Popen(
            [sys.executable, "-P", capture.__file__, mode, *([name] if name else [])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA complains of every card that it does not have
        )
        self._reader = threading.Thread(target=self._read, name="microphone", daemon=True)
        self._reader.start()

    @property
    def running(self) -> bool:
        return self._reader.is_alive()

    def kill(self) -> None:
        self._ring = None
        self._process.kill()
        self._reader.join(1)  # a process stuck in the kernel must not hold the agent up

    def _read(self) -> None:
        with self._process as process:
            assert process.stdout is not None
            self.report = json.loads(process.stdout.readline() or "{}")
            if "rate" not in self.report:
                return
            channels = self.report["channels"]
            resampler = MonoResampler(self.report["rate"], channels)
            while len(header := process.stdout.read(capture.PACKET.size)) == capture.PACKET.size:
                after_gap, size = capture.PACKET.unpack(header)
                data = process.stdout.read(size)
                if len(data) < size or (ring := self._ring) is None:
                    return
                frames = np.nan_to_num(np.frombuffer(data, np.float32)).reshape(-1, channels)
                if np.any(frames != frames[0]):
                    self.last_sound = time.monotonic()
                self.last_block = time.monotonic()
                if after_gap:
                    ring.mark_gap()
                ring.write(resampler.push(frames))


class Microphone:
    """Records only between `open` and `close`, and starts again by itself after a fault.

    While closed, it looks for the device without recording: at first, when the kernel's list of
    sound cards changes, and as long as the device is away.
    """

    live = True
    ended = False

    def __init__(self, name: str | None = None) -> None:
        self.state: MicrophoneState = "closed"
        self.problem = ""
        self.description = ""
        """The device's name, rate and channels, once it has been found."""
        self._name = name
        self._ring: RingBuffer | None = None
        self._capture: _Capture | None = None
        self._next_try = 0.0
        self._cards: bytes | None = None

    def open(self, ring: RingBuffer) -> None:
        self._stop()
        self._ring = ring
        self._capture = _Capture(self._name, ring)
        if self.state not in FAULTS:
            self._set("opening")

    def close(self) -> None:
        self._stop()
        self._ring = None
        if self.state not in ("missing", "frozen"):
            self._set("closed")

    def poll(self) -> None:
        now = time.monotonic()
        if self._capture is not None:
            self._watch(self._capture, now)
        elif now >= self._next_try:
            self._next_try = now + _RETRY_S
            cards = _SOUND_CARDS.read_bytes() if _SOUND_CARDS.exists() else b""
            if self.state in FAULTS or cards != self._cards:
                self._capture = _Capture(self._name, self._ring)
            self._cards = cards

    def _watch(self, current: _Capture, now: float) -> None:
        running, report = current.running, current.report
        if "rate" in report:
            self.description = "{name}, {rate:g} Hz, {channels} channel(s)".format(**report)
        if not running:
            self._stop()
            if self._ring is None and "rate" in report:
                self._set("closed")
            else:
                self._fail("missing", report.get("error", "the microphone has gone"))
        elif current.last_block is None:
            if now - current.started > _KILL_START_S:
                self._stop()
            if now - current.started > _SLOW_START_S and self.state != "missing":
                self._set("frozen", "the microphone does not start")
        elif now - current.last_block > _FROZEN_AFTER_S:
            self._stop()
            self._fail("frozen", "the microphone has stopped sending sound")
        elif now - (current.last_sound or current.started) > _MUTED_AFTER_S:
            self._set("muted", "the microphone sends only silence; it may be muted")
        else:
            self._set("listening")

    def _fail(self, state: MicrophoneState, problem: str) -> None:
        if self._ring is not None and self.state in ("listening", "muted"):
            self._ring.mark_gap()
        self._set(state, problem)

    def _set(self, state: MicrophoneState, problem: str = "") -> None:
        self.state, self.problem = state, problem

    def _stop(self) -> None:
        if self._capture is not None:
            self._capture.kill()
        self._capture = None
        self._next_try = time.monotonic() + _RETRY_S
