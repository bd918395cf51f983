"""Where audio comes from."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.ring import RingBuffer
from edge_agent.mqtt.schemas.control import MicrophoneState

_BLOCK = SAMPLE_RATE // 2


class Source(Protocol):
    state: MicrophoneState
    problem: str
    """What is wrong, while the state is missing, frozen or muted."""
    ended: bool
    """There will be no more audio."""
    live: bool
    """Audio arrives in real time, whether or not it is read."""

    def open(self, ring: RingBuffer) -> None: ...

    def poll(self) -> None:
        """Called often, open or not. It must not block."""

    def close(self) -> None: ...


class RecordedSource:
    """Recorded audio, fed into the ring as fast as it is read from there."""

    live = False
    problem = ""

    def __init__(self, pieces: Iterable[Samples]) -> None:
        self.state: MicrophoneState = "closed"
        self.ended = False
        self._blocks: Iterator[Samples] = (
            piece[start : start + _BLOCK]
            for piece in pieces
            for start in range(0, len(piece), _BLOCK)
        )
        self._ring: RingBuffer | None = None

    @classmethod
    def from_file(cls, path: Path) -> "RecordedSource":
        from edge_agent.audio.files import stream_audio

        return cls(piece.samples for piece in stream_audio(path))

    def open(self, ring: RingBuffer) -> None:
        self._ring, self.state = ring, "listening"

    def poll(self) -> None:
        if self._ring is None:
            return
        block = next(self._blocks, None)
        if block is None:
            self.ended = True
        else:
            self._ring.write(block)

    def close(self) -> None:
        self._ring, self.state = None, "closed"
