"""An endless supply of clean batches with their labels, made on the CPU."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr
import torch
from torch import Tensor

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.logmel import FRAME, HOP
from edge_agent.inference.articulation.acoustic import FEWEST_STEPS, MARGIN, STEP, WINDOW_STEPS
from edge_agent.inference.articulation.confusions import INDEX
from training.articulation.acoustic.network import BLANK
from training.articulation.acoustic.non_speech import non_speech
from training.articulation.acoustic.splicing import (
    Mark,
    Piece,
    Recording,
    Splicer,
    without_a_consonant,
)

WINDOWS = (28, 40, FEWEST_STEPS, 76, 104, 144, 196, 256, WINDOW_STEPS)
"""Each clip joins others of its length, so that little time goes on padding."""
SHARES = {
    "learners": 0.37, "readers": 0.26, "words": 0.06,
    "kokoro": 0.22, "piper": 0.05, "flite": 0.02, "espeak": 0.02,
}  # fmt: skip
SPLICED_SHARES = {"learners": 0.45, "readers": 0.5, "words": 0.8, "synthetic": 0.15}
"""The isolated words are few. Heard whole, they teach that their microphones say nothing else."""
NON_SPEECH_SHARE = 0.08
CHILD_WEIGHT = 2.0

ANYTHING = BLANK + 1
"""The label of a phone that the experts doubted. `ANYTHING + 1 + p` is anything but phone p."""
RIGHT_FROM, WRONG_BELOW = 1.3, 0.5
NO_SPEECH = -1


class Batch(NamedTuple):
    samples: Tensor
    """(clips, samples), the speech at unit level."""
    spans: Tensor
    """(clips, 2): the samples between which the microphone is open."""
    stretches: Tensor
    """(clips,): by how much to slow the spectrogram. The frame labels allow for it."""
    frame_phones: Tensor
    frame_ratings: Tensor
    labels: Tensor
    label_counts: Tensor


def label(mark: Mark) -> int:
    if mark.rating >= RIGHT_FROM:
        return INDEX[mark.phone]
    return ANYTHING + 1 + INDEX[mark.phone] if mark.rating < WRONG_BELOW else ANYTHING


def kind_of(recording: Recording) -> str:
    clip = recording.clip
    return clip.speaker.partition(":")[0] if clip.source == "synthetic" else clip.source


class _Example(NamedTuple):
    piece: Piece
    stretch: float


class Batches:
    def __init__(
        self, recordings: Sequence[Recording], noises: Sequence[Samples], seconds: float, seed: int
    ) -> None:
        self._recordings, self._noises, self._seconds = recordings, noises, seconds
        self._talkers = [recording.samples for recording in recordings]
        self._random, self._rng = random.Random(seed), np.random.default_rng(seed)
        self._splicer = Splicer(recordings)
        weights = [len(r.clip.phones) * (CHILD_WEIGHT if r.clip.child else 1) for r in recordings]
        totals: Counter[str] = Counter()
        for recording, weight in zip(recordings, weights, strict=True):
            totals[kind_of(recording)] += int(weight)
        kinds = map(kind_of, recordings)
        shares = [SHARES[k] * weight / totals[k] for k, weight in zip(kinds, weights, strict=True)]
        self._cumulative = np.cumsum(shares).tolist()

    def __iter__(self) -> Iterator[Batch]:
        waiting: dict[int, list[_Example]] = {steps: [] for steps in WINDOWS}
        while True:
            example = self._example()
            needed = (len(example.piece.samples) + 2 * MARGIN) * max(example.stretch, 1) / STEP
            if self._random.random() < 0.3:  # The agent always pads to this.
                needed = max(needed, FEWEST_STEPS)
            if steps := next((steps for steps in WINDOWS if steps >= needed), None):
                waiting[steps].append(example)
                if len(waiting[steps]) * steps * STEP >= self._seconds * SAMPLE_RATE:
                    yield self._batch(waiting[steps], steps)
                    waiting[steps].clear()

    def _batch(self, examples: Sequence[_Example], steps: int) -> Batch:
        rng, count, length = self._random, len(examples), steps * STEP
        samples = np.zeros((count, length + FRAME - HOP), np.float32)
        phones = np.full((count, steps), NO_SPEECH)
        ratings = np.zeros((count, steps), np.float32)
        labels = np.zeros((count, steps), np.int64)
        spans = []
        for row, (piece, stretch) in enumerate(examples):
            spare = max(int(length / max(stretch, 1)) - 2 * MARGIN - len(piece.samples), 0)
            lead = rng.randint(0, min(spare, rng.choice([0, 1600, 8000])))
            trail = rng.randint(0, min(spare - lead, rng.choice([0, 3200, 8000, length])))
            start = MARGIN + lead
            samples[row, start : start + len(piece.samples)] = piece.samples
            for i, mark in enumerate(piece.marks):
                first, last = (round((start + t) * stretch / STEP) for t in (mark.start, mark.end))
                phones[row, first:last] = INDEX[mark.phone]
                ratings[row, first:last] = mark.rating / 2
                labels[row, i] = label(mark)
            spans.append((MARGIN, start + len(piece.samples) + trail))
        label_counts = [len(example.piece.marks) for example in examples]
        return Batch(
            torch.from_numpy(samples),
            torch.tensor(spans),
            torch.tensor([example.stretch for example in examples]),
            torch.from_numpy(phones),
            torch.from_numpy(ratings),
            torch.from_numpy(labels[:, : max(*label_counts, 1)].copy()),
            torch.tensor(label_counts),
        )

    def _example(self) -> _Example:
        rng = self._random
        if rng.random() < NON_SPEECH_SHARE:
            return _Example(Piece(non_speech(self._noises, self._talkers, self._rng), []), 1.0)
        while True:
            (recording,) = rng.choices(self._recordings, cum_weights=self._cumulative)
            # Faster playback raises pitch and formants to a child's; the stretch restores the pace.
            raised = not recording.clip.child and rng.random() < 0.4
            speed = rng.uniform(1.1, 1.4) if raised else rng.choice([1, rng.uniform(0.9, 1.13)])
            piece = self._speech(recording)
            if len(piece.samples) / speed > 0.16 * SAMPLE_RATE:
                break
        samples = piece.samples
        if speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "HQ")
        marks = [
            Mark(m.phone, m.rating, int(m.start / speed), int(m.end / speed)) for m in piece.marks
        ]
        stretch = rng.choice([1.0, speed, speed * rng.uniform(0.9, 1.4)])
        return _Example(Piece(samples / (samples.std() + 1e-6), marks), stretch)

    def _speech(self, recording: Recording) -> Piece:
        rng, source = self._random, recording.clip.source
        if rng.random() < {"learners": 0.36, "readers": 0.25}.get(source, 0.04):
            seconds = rng.uniform(1, 7 if source == "learners" else 3.5)
            return self._splicer.words(recording, int(seconds * SAMPLE_RATE), rng)
        for _ in range(4):  # Little words cut from fluent speech are hardly there.
            if rng.random() < SPLICED_SHARES[source]:
                word = self._splicer.non_word(recording, rng)
            else:
                word = self._splicer.words(recording, 0, rng)
            if word.marks[-1].end - word.marks[0].start > 0.25 * SAMPLE_RATE:
                break
        return without_a_consonant(word, rng) if rng.random() < 0.2 else word
