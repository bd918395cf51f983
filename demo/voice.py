"""Stands in for the microphone: a quiet room in which a synthetic child answers each picture."""

import time
from collections.abc import Mapping

import numpy as np

from demo.children import HELLO_RECORDING, ROOM_RMS, SyntheticChild
from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.files import read_audio
from edge_agent.audio.ring import RingBuffer
from edge_agent.kiosk.demo import HELLO
from edge_agent.mqtt.schemas.control import MicrophoneState
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.wordlist import load_word_list


class SyntheticVoice:
    live = True
    ended = False
    problem = ""

    def __init__(self, children: Mapping[str, SyntheticChild]) -> None:
        """`children` is by code."""
        self.state: MicrophoneState = "closed"
        words = [item.prompt.text for item in load_word_list().items]
        hello = {HELLO.text: read_audio(HELLO_RECORDING).samples}
        self._answers = {
            code: dict(zip(words, child.answers(), strict=True)) | hello
            for code, child in children.items()
        }
        self._unsaid: Samples = np.zeros(0, np.float32)
        self._ring: RingBuffer | None = None
        self._until = 0.0
        self._random = np.random.default_rng(0)

    def answer(self, prompt: Prompt | None, code: str | None) -> Samples | None:
        """Begin to say this prompt, and return the sound. A walk-in has the first child's voice."""
        answers = self._answers.get(code or "") or next(iter(self._answers.values()))
        sound = answers.get(prompt.text) if prompt else None
        self._unsaid = self._unsaid[:0] if sound is None else sound
        return sound

    def open(self, ring: RingBuffer) -> None:
        self._ring, self.state, self._until = ring, "listening", time.monotonic()

    def poll(self) -> None:
        if self._ring is None:
            return
        count = int((time.monotonic() - self._until) * SAMPLE_RATE)
        if count < SAMPLE_RATE // 50:
            return
        self._until += count / SAMPLE_RATE
        block = self._random.normal(0, ROOM_RMS, count).astype(np.float32)
        said, self._unsaid = self._unsaid[:count], self._unsaid[count:]
        block[: len(said)] = said
        self._ring.write(block)

    def close(self) -> None:
        self._ring, self.state = None, "closed"
