"""New utterances from aligned ones: runs of words, non-words, and words with a consonant gone.

Two words of one speaker, joined in the middle of a vowel that they share, make a non-word in a
real voice: "tap" and "cat" give "tat". That keeps the model from learning the vocabulary.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_agent.audio import Samples
from edge_agent.screening.phones import VOWELS
from training.articulation.acoustic.clips import UNSURE, Clip

FADE = 96
_RAMP = np.linspace(0, 1, FADE, dtype=np.float32)


@dataclass(frozen=True, slots=True)
class Mark:
    phone: str
    rating: float
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Piece:
    samples: Samples
    marks: list[Mark]

    def then(self, other: "Piece", pause: int = 0) -> "Piece":
        shift = len(self.samples) + pause
        samples = np.concatenate([self.samples, np.zeros(pause, np.float32), other.samples])
        moved = [Mark(m.phone, m.rating, m.start + shift, m.end + shift) for m in other.marks]
        return Piece(samples, self.marks + moved)


@dataclass(frozen=True)
class Recording:
    clip: Clip
    samples: Samples

    @cached_property
    def word_spans(self) -> list[tuple[int, int]]:
        """Each word's first and last phone."""
        firsts = np.flatnonzero(np.diff(self.clip.words, prepend=-1)).tolist()
        return list(zip(firsts, [i - 1 for i in [*firsts[1:], len(self.clip.words)]], strict=True))

    def start_of(self, phone: int, rng: random.Random) -> int:
        """Where to cut before a phone: a little early, if a pause leaves room."""
        room = self.clip.starts[phone] - (self.clip.ends[phone - 1] if phone else 0)
        return self.clip.starts[phone] - min(room, rng.choice([0, 0, 300, 1200, 1600, 4000, 8000]))

    def end_of(self, phone: int, rng: random.Random) -> int:
        following = self.clip.starts[phone + 1 : phone + 2] or [len(self.samples)]
        return min(
            following[0], self.clip.ends[phone] + rng.choice([0, 500, 1600, 1600, 4000, 8000])
        )

    def middle_of(self, phone: int) -> int:
        return (self.clip.starts[phone] + self.clip.ends[phone]) // 2

    def cut(self, first: int, last: int, start: int, end: int) -> Piece:
        clip = self.clip
        marks = [
            Mark(clip.phones[i], clip.ratings[i], clip.starts[i] - start, clip.ends[i] - start)
            for i in range(first, last + 1)
        ]
        runs_on = clip.ends[last] in clip.starts[last + 1 : last + 2]
        if clip.source == "readers" and runs_on and marks[-1].phone in ("T", "D"):
            marks[-1] = replace(marks[-1], rating=UNSURE)  # Fluent readers drop or flap it.
        return Piece(self.samples[start:end].copy(), marks)


def _faded(piece: Piece) -> Piece:
    if len(piece.samples) > 2 * FADE:
        piece.samples[:FADE] *= _RAMP
        piece.samples[-FADE:] *= _RAMP[::-1]
    return piece


class Splicer:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._vowels: dict[tuple[str, str], list[tuple[Recording, int]]] = defaultdict(list)
        for recording in recordings:
            clip = recording.clip
            for i, phone in enumerate(clip.phones):
                if phone in VOWELS and clip.ends[i] - clip.starts[i] >= 6 * FADE + 400:
                    for owner in (clip.speaker, clip.source):
                        self._vowels[owner, phone].append((recording, i))

    def words(self, recording: Recording, longest: int, rng: random.Random) -> Piece:
        """As many words in a row as fit in `longest` samples, and at least one."""
        clip, spans = recording.clip, recording.word_spans
        word = rng.randrange(len(spans))
        first, last = spans[word]
        for _, later in spans[word + 1 :]:
            if clip.ends[later] - clip.starts[first] <= longest:
                last = later
        for earlier, _ in reversed(spans[:word]):
            if clip.ends[last] - clip.starts[earlier] <= longest:
                first = earlier
        start, end = recording.start_of(first, rng), recording.end_of(last, rng)
        return _faded(recording.cut(first, last, start, end))

    def non_word(self, recording: Recording, rng: random.Random) -> Piece:
        """The start of one word and the end of another; or a plain word, if none will join."""
        clip = recording.clip
        first, last = rng.choice(recording.word_spans)
        joint = rng.choice(
            [i for i in range(first, last + 1) if clip.phones[i] in VOWELS] or [last]
        )
        donors = self._vowels.get((clip.speaker, clip.phones[joint]), [])
        if len(donors) < 3:
            donors = self._vowels.get((clip.source, clip.phones[joint]), [])
        if not donors or clip.ends[joint] - clip.starts[joint] < 6 * FADE:
            return self.words(recording, 0, rng)
        donor, vowel = rng.choice(donors)
        final = donor.word_spans[donor.clip.words[vowel]][1]
        head = recording.cut(
            first, joint, recording.start_of(first, rng), recording.middle_of(joint)
        )
        tail = donor.cut(vowel, final, donor.middle_of(vowel), donor.end_of(final, rng))
        levels = head.samples[-3 * FADE :].std(), tail.samples[: 3 * FADE].std()
        tail.samples[:] *= np.clip(levels[0] / (levels[1] + 1e-6), 0.4, 2.5)
        tail.samples[:FADE] = tail.samples[:FADE] * _RAMP + head.samples[-FADE:] * _RAMP[::-1]
        joined = Piece(head.samples[:-FADE], head.marks[:-1]).then(tail)
        at = len(head.marks) - 1
        rating = min(head.marks[at].rating, joined.marks[at].rating)
        joined.marks[at] = replace(joined.marks[at], start=head.marks[at].start, rating=rating)
        return _faded(joined)


def without_a_consonant(piece: Piece, rng: random.Random) -> Piece:
    """Cuts out the first or last consonant, or the second of two at the start."""
    marks = piece.marks
    if len(marks) < 2 or not any(mark.phone in VOWELS for mark in marks):
        return piece
    gone = rng.choice([0, len(marks) - 1, len(marks) - 1, int(marks[1].phone not in VOWELS)])
    if marks[gone].phone in VOWELS:
        return piece
    spill = rng.randrange(320)  # A boundary is seldom exact.
    start = max(marks[gone].start - spill, 0) if gone else 0
    end = marks[gone].end + spill if gone < len(marks) - 1 else len(piece.samples)
    after = [Mark(m.phone, m.rating, m.start - end, m.end - end) for m in marks[gone + 1 :]]
    if gone == 0 and marks[0].phone == "S" and after[0].phone in ("P", "T", "K"):
        after[0] = replace(after[0], rating=UNSURE)  # "stop" without its s sounds like "dop".
    before = _faded(Piece(piece.samples[:start].copy(), marks[:gone]))
    return before.then(_faded(Piece(piece.samples[end:].copy(), after)))
