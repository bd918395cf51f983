"""Screening from Python, with audio that the caller supplies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.channels import MonoResampler
from edge_agent.audio.endpoint import Endpointer, Utterance
from edge_agent.audio.files import MAX_RATE, MIN_RATE
from edge_agent.audio.listener import Hearing
from edge_agent.errors import InputError
from edge_agent.manifest import MAX_AGE
from edge_agent.mqtt.schemas.results import Answer, Assessment
from edge_agent.screening.lexicon import prompt_from_text
from edge_agent.screening.panel import Panel
from edge_agent.screening.unattended import UnattendedScreening
from edge_agent.screening.wordlist import Item, load_word_list

_MAX_CHANNELS = 32
_SLICE = SAMPLE_RATE // 2


class Screener:
    """Models and a word list, loaded once for any number of screenings. It stores nothing."""

    def __init__(
        self, models: str | Path | Sequence[str | Path] = (), words: str | Path | None = None
    ) -> None:
        self._panel = Panel.load([models] if isinstance(models, str | Path) else models)
        self._word_list = load_word_list(words)
        prompted = words is not None or self._panel.needs_prompts
        self._items = self._word_list.items if prompted else ()

    @property
    def prompts(self) -> list[str]:
        """What to ask for, in order, without the practice items."""
        return [item.prompt.text for item in self._items if not item.practice]

    def score(self, audio: ArrayLike, text: str | None = None, rate: int = SAMPLE_RATE) -> Answer:
        """Score one recording of `text`."""
        frames = _as_frames(audio)
        samples = _resampler(rate, frames).push(frames, last=True)
        prompt = None if text is None else prompt_from_text(text, self._word_list.known_words)
        return self._panel.hear(samples, prompt).answer

    def start(self, age: float | None, rate: int = SAMPLE_RATE) -> "ScreeningStream":
        """Begin a screening in which the child says the prompts in order."""
        if age is not None and not 0 < age <= MAX_AGE:
            raise InputError(f"{age} is not an age in years")
        return ScreeningStream(self._panel, self._items, age, rate)


class ScreeningStream:
    """One screening, fed with blocks of any size. `Screener.start` makes it."""

    def __init__(self, panel: Panel, items: Sequence[Item], age: float | None, rate: int) -> None:
        self._outcome: list[Assessment] = []
        self._screening = UnattendedScreening(panel, items, age, self._outcome.append)
        self._endpointer = Endpointer()
        self._rate = rate
        self._resampler: MonoResampler | None = None
        self._channels = 0

    def push(self, audio: ArrayLike) -> int:
        """Take the next block, and return how many utterances have ended so far."""
        frames = _as_frames(audio)
        if self._resampler is None:
            self._resampler, self._channels = _resampler(self._rate, frames), frames.shape[1]
        if frames.shape[1] != self._channels:
            raise InputError(
                f"the audio had {self._channels} channel(s), and now has another number"
            )
        samples = self._resampler.push(frames)
        # In slices, since the pause that ends an utterance depends on which prompt is next.
        for start in range(0, len(samples), _SLICE):
            piece = samples[start : start + _SLICE]
            self._endpointer.task = self._screening.task
            self._advance(self._endpointer.push(piece), len(piece) / SAMPLE_RATE)
        return self._screening.heard

    def finish(self) -> Assessment:
        self._advance(self._endpointer.flush(), ended=True)
        return self._outcome[0]

    def _advance(self, found: list[Utterance], seconds: float = 0, *, ended: bool = False) -> None:
        if not self._screening.finished:
            self._screening.advance(Hearing("listening", "", seconds, found, ended=ended))


def _as_frames(audio: ArrayLike) -> NDArray[np.float32]:
    """Floats at ±1 or signed integers at full scale; one column for each channel."""
    array = np.asarray(audio)
    frames = array[:, None] if array.ndim == 1 else array
    if frames.ndim != 2 or not 0 < frames.shape[1] <= _MAX_CHANNELS:
        raise InputError(
            f"audio has the shape {array.shape}; give (samples,) or (samples, channels)"
        )
    if frames.dtype in (np.int16, np.int32):
        return (frames / -np.iinfo(frames.dtype).min).astype(np.float32)
    if frames.dtype.kind != "f" or not np.isfinite(frames).all():
        raise InputError("audio must be finite floats, int16 or int32")
    return frames.astype(np.float32)


def _resampler(rate: int, frames: NDArray[np.float32]) -> MonoResampler:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"the rate is {rate} Hz; 8 to 384 kHz can be used")
    return MonoResampler(rate, frames.shape[1])
