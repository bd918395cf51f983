"""Where each phone lies in a recording, by PocketSphinx's forced alignment.

It shares nothing with our model, so words cut at its boundaries are a fair test of ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from edge_agent.audio import SAMPLE_RATE, Samples

FRAME = SAMPLE_RATE // 100
CHILD_BELOW_YEARS = 13
CHILD_SLOWING = 1.18
"""The aligner knows only adults. Played this much slower, a child's formants are a woman's."""


@dataclass(frozen=True, slots=True)
class Segment:
    phone: str
    word: int
    start: int
    end: int
    """In samples."""


class Aligner:
    def __init__(self) -> None:
        from pocketsphinx import Decoder

        self._decoder = Decoder(
            lm=None, dict=None, bestpath=False, beam=1e-80, wbeam=1e-60, pbeam=1e-80,
            loglevel="FATAL",
        )  # fmt: skip

    def align(
        self, samples: Samples, words: Sequence[Sequence[Sequence[str]]], *, child: bool = False
    ) -> list[Segment] | None:
        """Each word is a list of its pronunciations. None if the words do not fit the audio."""
        slowing = CHILD_SLOWING if child else 1.0
        margin = 20 * FRAME  # The search has to begin and end in silence.
        slowed = np.pad(soxr.resample(samples, SAMPLE_RATE, SAMPLE_RATE * slowing), margin)
        dither = np.random.default_rng(0).normal(0, 3, len(slowed))
        audio = (slowed / (np.abs(slowed).max() + 1e-9) * 20_000 + dither).astype("<i2").tobytes()
        try:
            self._decoder.set_align_text(" ".join(map(self._entry, words)))
            self._decode(audio)
            self._decoder.set_alignment()
            self._decode(audio)
        except RuntimeError:
            return None

        def position(frame: int) -> int:
            # A frame's 25 ms window is centred about one step after its start.
            return int(np.clip(((frame + 1) * FRAME - margin) / slowing, 0, len(samples)))

        segments: list[Segment] = []
        spoken = 0
        for word in self._decoder.get_alignment():
            if word.name[0].isupper():
                segments += [
                    Segment(p.name, spoken, position(p.start), position(p.start + p.duration))
                    for p in word
                ]
                spoken += 1
        return segments if spoken == len(words) else None

    def _entry(self, pronunciations: Sequence[Sequence[str]]) -> str:
        name = "/".join("_".join(phones) for phones in pronunciations)
        if self._decoder.lookup_word(name) is None:
            for number, phones in enumerate(pronunciations, 1):
                variant = name if number == 1 else f"{name}({number})"
                self._decoder.add_word(variant, " ".join(phones), update=False)
        return name

    def _decode(self, audio: bytes) -> None:
        self._decoder.start_utt()
        try:
            self._decoder.process_raw(audio, full_utt=True)
        finally:
            self._decoder.end_utt()
