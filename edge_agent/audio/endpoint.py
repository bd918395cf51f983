"""Cuts a stream into utterances."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import Samples, activity
from edge_agent.audio.activity import FRAME, FRAMES_PER_SECOND, SILENT_DB
from edge_agent.audio.quality import MAX_SECONDS, MIN_VOICED_S, too_long
from edge_agent.mqtt.schemas.results import Reason, SpeechTask

OVERRUN = Reason(code="overrun", text="Some of the sound was lost while it was being recorded.")

# All in frames of 10 ms.
_STEP = 5
_HANGOVER: dict[SpeechTask, int] = {"words": 45, "sentences": 110, "vowel": 50}
# A first /f/ or a last /s/ may lie below the background, so this much is kept on trust.
_ROLL: dict[SpeechTask, int] = {"words": 40, "sentences": 60, "vowel": 20}
_LOOK_BACK = 200
_NOISE_MEMORY = 800
_CAPACITY = int(max(MAX_SECONDS.values())) * FRAMES_PER_SECOND + 2 * _LOOK_BACK

# A word must clear a steady background by the first, and a restless one by the second.
_ONSET_DB = (11.0, 22.0)
_ONSET_PER_SPREAD = 6.0


@dataclass(frozen=True, slots=True)
class Utterance:
    samples: Samples
    level_db: float
    spoiled: Reason | None = None
    """Why it must not be scored."""
    lead_in_s: float = math.inf
    """The quiet held before it: near 0 if it was already under way at the last `discard`."""


class Endpointer:
    """Finds voiced sounds that stand out from the background, and waits for each to end.

    Every 50 ms it looks again at all that it holds, against the latest noise floor. So it finds a
    word at the very start of a stream too, and the size of the blocks makes no difference.
    """

    def __init__(self, task: SpeechTask = "words") -> None:
        self.task = task
        self.speaking = False
        self.level_db = SILENT_DB
        self.noise_db = SILENT_DB
        self._audio = np.zeros(_CAPACITY * FRAME, np.float32)
        self._levels = np.zeros(_CAPACITY)
        self._held = 0
        self._frames = 0
        self._history = np.zeros(0)
        self._gaps: list[int] = []
        self._found_any = False

    def push(self, samples: Samples, after_gap: bool = False) -> list[Utterance]:
        if after_gap and self._held // FRAME not in self._gaps:
            self._gaps.append(self._held // FRAME)
        found = []
        while len(samples):
            room = (self._frames + _STEP) * FRAME - self._held
            taken, samples = samples[:room], samples[room:]
            self._audio[self._held : self._held + len(taken)] = taken
            self._held += len(taken)
            if len(taken) == room:
                self._measure_new_frames()
                found += self._cut(ended=False)
        return found

    def flush(self) -> list[Utterance]:
        """The stream has ended: give up what is still held."""
        self._measure_new_frames()
        found = self._cut(ended=True) if len(self._history) else []
        self.discard()
        return found

    def discard(self) -> None:
        """Overwrite what is held, so that it is never scored. The noise floor is kept."""
        self._audio[:] = 0
        self._held = self._frames = 0
        self._gaps = []
        self.speaking = False

    def _measure_new_frames(self) -> None:
        new = self._audio[self._frames * FRAME : self._held]
        levels = activity.decibels(activity.frame_power(activity.frame_spectra(new)))
        if not len(levels):
            return
        self._levels[self._frames : self._frames + len(levels)] = levels
        self._frames += len(levels)
        self.level_db = float(levels.max())
        if self.task == "vowel" and activity.voiced_seconds(new, np.array([len(levels) // 2])):
            if len(self._history):
                return  # a held vowel is as steady as a background, but is none
            levels = levels - 2 * max(_ONSET_DB)
        self._history = np.concatenate([self._history[-_NOISE_MEMORY:], levels])

    def _find_active(self, levels: activity.Levels) -> NDArray[np.intp]:
        self.noise_db = float(activity.low_percentile(self._history))
        spread_db = float(activity.low_percentile(self._history, 30)) - self.noise_db
        onset_db = min(max(_ONSET_PER_SPREAD * spread_db, _ONSET_DB[0]), _ONSET_DB[1])
        if len(levels) <= _STEP or activity.peak_db(levels) < self.noise_db + onset_db:
            return np.arange(0)
        return activity.active_frames(levels, self.noise_db, share=0.58, range_db=27)

    def _cut(self, *, ended: bool) -> list[Utterance]:
        levels = self._levels[: self._frames]
        active = self._find_active(levels)
        if ended and not len(active) and not self._found_any:
            active = np.arange(self._frames)  # a file that holds one word and no background
        self.speaking = bool(len(active))
        if not self.speaking:
            self._drop(self._frames - _LOOK_BACK)
            return []

        hangover, roll = _HANGOVER[self.task], _ROLL[self.task]
        pauses = np.flatnonzero(np.diff(active) > hangover)
        active = active[: pauses[0] + 1] if len(pauses) else active
        first, last = int(active[0]), int(active[-1])
        overlong = last - first > MAX_SECONDS[self.task] * FRAMES_PER_SECOND
        if self._frames - last <= hangover and not (ended or overlong):
            self._drop(first - _LOOK_BACK)
            return []

        start, end = max(first - roll, 0), min(last + roll, self._frames)
        samples = self._audio[start * FRAME : end * FRAME].copy()
        level_db = activity.peak_db(levels[start:end])
        lost = any(start <= gap <= end for gap in self._gaps)
        is_voiced = activity.voiced_seconds(samples, active - start) >= MIN_VOICED_S
        self._drop(min(last + roll // 2, self._frames))
        self.speaking = False
        if not is_voiced:  # a breath, a knock or a rustle
            return self._cut(ended=ended) if len(pauses) else []
        self._found_any = True
        spoiled = OVERRUN if lost else too_long(self.task) if overlong else None
        later = self._cut(ended=ended) if len(pauses) else []
        return [Utterance(samples, level_db, spoiled, first / FRAMES_PER_SECOND), *later]

    def _drop(self, frames: int) -> None:
        if frames <= 0:
            return
        self._audio[: self._held - frames * FRAME] = self._audio[frames * FRAME : self._held]
        self._levels[: self._frames - frames] = self._levels[frames : self._frames]
        self._held -= frames * FRAME
        self._frames -= frames
        self._gaps = [gap - frames for gap in self._gaps if gap >= frames]
