"""The buffer between capture and everything else."""

import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from edge_agent.audio import Samples


class Block(NamedTuple):
    samples: Samples
    after_gap: bool
    """Audio was lost just before these samples."""


class RingBuffer:
    """A fixed store for one writer and one reader.

    The writer never waits for the reader: it overwrites the oldest audio, and the reader is told.
    """

    def __init__(self, capacity: int) -> None:
        self._store = np.zeros(capacity, np.float32)
        self._written = 0
        self._read = 0
        self._gaps: deque[int] = deque()
        self._changed = threading.Condition()  # held only while samples are copied
        self.overruns = 0

    def write(self, samples: Samples) -> None:
        capacity = len(self._store)
        kept = samples[-capacity:]
        with self._changed:
            self._written += len(samples)
            start = (self._written - len(kept)) % capacity
            before_wrap = min(len(kept), capacity - start)
            self._store[start : start + before_wrap] = kept[:before_wrap]
            self._store[: len(kept) - before_wrap] = kept[before_wrap:]
            if self._written - self._read > capacity:
                self._read = self._written - capacity
                while self._gaps and self._gaps[0] <= self._read:
                    self._gaps.popleft()
                self._gaps.appendleft(self._read)
                self.overruns += 1
            self._changed.notify()

    def mark_gap(self) -> None:
        """Say that the device lost audio before the next write."""
        with self._changed:
            self.overruns += 1
            if not self._gaps or self._gaps[-1] != self._written:
                self._gaps.append(self._written)

    def read(self, timeout_s: float = 0) -> Block:
        """Take all unread audio up to the next gap; wait for some if there is none."""
        with self._changed:
            self._changed.wait_for(lambda: self._written > self._read, timeout_s)
            after_gap = bool(self._gaps) and self._gaps[0] == self._read
            if after_gap:
                self._gaps.popleft()
            end = self._gaps[0] if self._gaps else self._written
            samples = self._store.take(np.arange(self._read, end) % len(self._store))
            self._read = end
        return Block(samples, after_gap)

    def wipe(self) -> None:
        """Overwrite all audio, read or not."""
        with self._changed:
            self._store[:] = 0
            self._read = self._written
            self._gaps.clear()
