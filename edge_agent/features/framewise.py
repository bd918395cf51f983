"""Feature sets that describe each frame, in a batch or a stream, and then pool the frames."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, Strict

from edge_agent.audio import Samples
from edge_agent.features import Unusable
from edge_agent.features.base import FeatureSet, Options, Row, as_mono
from edge_agent.features.framing import Floats, Framer, WindowName, ms_to_samples, window
from edge_agent.features.pooling import audible_frames, pool, pooled_names, speech_frames

_FRAMES_AT_ONCE = 512  # Keeps the work in the processor's cache, and memory flat on long input.
_FEWEST_FRAMES = 2

# Strict, or `true` would be read as 1.
Count = Annotated[int, Strict()]
Number = Annotated[float, Strict()]


class FrameOptions(Options):
    frame_ms: Number = Field(20.0, ge=5, le=100)
    hop_ms: Number = Field(10.0, ge=1, le=100)
    pre_emphasis: Number = Field(0.97, ge=0, le=1)
    window: WindowName = "hamming"
    deltas: bool = True
    """Also pool how fast each coefficient changes."""
    speech_range_db: Number | None = Field(30.0, gt=0, le=80)
    """Pool the frames within this range of the loudest. None pools all but digital silence."""


class FrameStream:
    """Features of a stream's frames. They do not depend on how it is cut into blocks."""

    def __init__(self, options: FrameOptions, analyse: Callable[[Floats], Floats]) -> None:
        hop = ms_to_samples(options.hop_ms)
        self._framer = Framer(ms_to_samples(options.frame_ms), hop, options.pre_emphasis)
        self._analyse = analyse
        self._longest_block = _FRAMES_AT_ONCE * hop

    def push(self, block: Samples) -> Floats:
        """A row for each frame that this block completes, as (frames, len(frame_names))."""
        block = as_mono(block)
        if len(block) <= self._longest_block:
            return self._analyse(self._framer.push(block))
        return np.concatenate([self._analyse(frames) for frames in self.cut(block)])

    def cut(self, block: Samples) -> Iterator[Floats]:
        """The frames themselves, a few hundred at a time."""
        for start in range(0, len(block), self._longest_block):
            yield self._framer.push(block[start : start + self._longest_block])


class FramewiseSet(FeatureSet):
    _options: FrameOptions

    frame_names: tuple[str, ...]
    """The name of each column of `frames`."""

    def __init__(self, options: FrameOptions, frame_names: tuple[str, ...]) -> None:
        super().__init__(options)
        self.frame_names = frame_names
        self.names = pooled_names(frame_names, options.deltas)
        self._window = window(options.window, ms_to_samples(options.frame_ms))

    def stream(self) -> FrameStream:
        return FrameStream(self._options, self._analyse)

    def frames(self, samples: Samples) -> Floats:
        """A row for each whole frame of a clip, as (frames, len(frame_names))."""
        return self.stream().push(samples)

    def _describe(self, samples: Samples) -> Row:
        rows, energies = [], []
        for frames in self.stream().cut(samples):
            rows.append(self._analyse(frames))
            energies.append(np.vecdot(frames, frames))
        energy = np.concatenate(energies)
        range_db, hop_ms = self._options.speech_range_db, self._options.hop_ms
        kept = (
            audible_frames(energy) if range_db is None else speech_frames(energy, range_db, hop_ms)
        )
        if np.count_nonzero(kept) < _FEWEST_FRAMES:
            raise Unusable("the speech is too short")
        row = pool(np.concatenate(rows), kept, self._options.deltas)
        return self._without_level(row, float(np.log(energy[kept]).mean()))

    def _without_level(self, row: Row, log_energy: float) -> Row:
        """For a set that depends on level to take it out, given the speech's mean log energy."""
        return row

    @abstractmethod
    def _analyse(self, frames: Floats) -> Floats:
        """Features of pre-emphasised frames that are not yet windowed. There may be none."""
