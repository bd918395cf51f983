"""From a device's or a file's own rate and channels to mono at 16 kHz."""

import numpy as np
import soxr
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples

_SWITCH_RATIO = 2.0


class MonoResampler:
    """Follows the channel with the most sound so far.

    Mixing would halve a voice that is on one side, and cancel one that is in opposite phase.
    """

    def __init__(self, rate: float, channels: int) -> None:
        self._energy = np.zeros(channels)
        self._channel = 0
        self._resampler = (
            None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, 1, "float32")
        )

    def push(self, frames: NDArray[np.float32], *, last: bool = False) -> Samples:
        """`frames` has one column for each channel."""
        if len(self._energy) > 1 and len(frames):
            self._energy += frames.var(axis=0) * len(frames)
            if self._energy.max() > _SWITCH_RATIO * self._energy[self._channel]:
                self._channel = int(self._energy.argmax())
        mono = np.ascontiguousarray(frames[:, self._channel])
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono
