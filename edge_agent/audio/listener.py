"""Source, ring buffer and endpointer, joined up."""

import time
from dataclasses import dataclass, field

from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.activity import SILENT_DB
from edge_agent.audio.endpoint import Endpointer, Utterance
from edge_agent.audio.ring import RingBuffer
from edge_agent.audio.sources import Source
from edge_agent.mqtt.schemas.control import MicrophoneState
from edge_agent.mqtt.schemas.results import SpeechTask

RING_SECONDS = 20
_WAIT_S = 0.05


@dataclass(frozen=True, slots=True)
class Hearing:
    """What happened since the last poll. Levels are in dB below full scale."""

    microphone: MicrophoneState
    problem: str = ""
    seconds: float = 0.0
    """Time gone by: the clock's for a microphone, the audio's for a recording."""
    utterances: list[Utterance] = field(default_factory=list)
    speaking: bool = False
    level_db: float = SILENT_DB
    noise_db: float = SILENT_DB
    ended: bool = False


class Listener:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.ring = RingBuffer(RING_SECONDS * SAMPLE_RATE)
        self._endpointer: Endpointer | None = None
        self._polled = time.monotonic()

    @property
    def is_open(self) -> bool:
        return self._endpointer is not None

    def listen_for(self, task: SpeechTask | None) -> None:
        """Open the source, or with None close it and overwrite what it heard."""
        if task is None:
            if self._endpointer is not None:
                self.source.close()
                self.discard()
                self._endpointer = None
        elif self._endpointer is None:
            self._endpointer = Endpointer(task)
            self._polled = time.monotonic()
            self.source.open(self.ring)
        else:
            self._endpointer.task = task

    def discard(self) -> None:
        """Drop all audio that has not yet come out as an utterance."""
        self.ring.wipe()
        if self._endpointer is not None:
            self._endpointer.discard()

    def poll(self) -> Hearing:
        """While a live source is open, this waits a moment for audio."""
        source, endpointer = self.source, self._endpointer
        source.poll()
        before, self._polled = self._polled, time.monotonic()
        if endpointer is None:
            return Hearing(source.state, source.problem, self._polled - before)
        block = self.ring.read(_WAIT_S if source.live else 0)
        utterances = endpointer.push(*block)
        if source.ended:
            utterances += endpointer.flush()
        elif source.state in ("missing", "frozen") and endpointer.speaking:
            utterances += endpointer.push(block.samples[:0], after_gap=True) + endpointer.flush()
        return Hearing(
            source.state,
            source.problem,
            self._polled - before if source.live else len(block.samples) / SAMPLE_RATE,
            utterances,
            endpointer.speaking,
            endpointer.level_db,
            endpointer.noise_db,
            source.ended,
        )
