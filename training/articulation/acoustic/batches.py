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
from training.articulation.acoustic.splicing import (
    Mark,
    Piece,
    Recording,
    Splicer,
    without_a_consonant,
)

FRAME_COUNTS = (*[FEWEST_STEPS] * 3, 88, 88, 160, WINDOW_STEPS, WINDOW_STEPS)
SHARES = {
    "learners": 0.38, "readers": 0.21, "words": 0.09, "kokoro": 0.2, "piper": 0.08, "flite": 0.04,
}  # fmt: skip
NON_SPEECH_SHARE = 0.06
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
    return ANYTHING if mark.rating >= WRONG_BELOW else ANYTHING + 1 + INDEX[mark.phone]


def kind_of(recording: Recording) -> str:
    clip = recording.clip
    return clip.speaker.partition(":")[0] if clip.source == "synthetic" else clip.source


class Batches(torch.utils.data.IterableDataset):
    def __init__(
        self, recordings: Sequence[Recording], non_speech: Sequence[Samples], seconds: float
    ) -> None:
        self._recordings, self._non_speech, self._seconds = recordings, non_speech, seconds
        self._splicer = Splicer(recordings)
        weights = [len(r.clip.phones) * (CHILD_WEIGHT if r.clip.child else 1) for r in recordings]
        totals: Counter[str] = Counter()
        for recording, weight in zip(recordings, weights, strict=True):
            totals[kind_of(recording)] += int(weight)
        kinds = map(kind_of, recordings)
        shares = [SHARES[k] * weight / totals[k] for k, weight in zip(kinds, weights, strict=True)]
        self._cumulative = np.cumsum(shares).tolist()

    def __iter__(self) -> Iterator[Batch]:
        rng = random.Random(torch.initial_seed())
        while True:
            yield self.batch(rng.choice(FRAME_COUNTS), rng)

    def batch(self, frames: int, rng: random.Random) -> Batch:
        length = frames * STEP
        count = max(int(self._seconds * SAMPLE_RATE / length), 1)
        samples = np.zeros((count, length + FRAME - HOP), np.float32)
        phones = np.full((count, frames), NO_SPEECH)
        ratings = np.zeros((count, frames), np.float32)
        labels = np.zeros((count, frames), np.int64)
        spans, stretches, label_counts = [], [], []
        for row in range(count):
            piece, stretch = self._example(length, rng)
            spare = int(length / max(stretch, 1)) - 2 * MARGIN - len(piece.samples)
            lead = rng.randint(0, min(spare, rng.choice([0, 1600, 4000, 12_000])))
            trail = rng.randint(0, min(spare - lead, rng.choice([0, 3200, 8000, length])))
            start = MARGIN + lead
            samples[row, start : start + len(piece.samples)] = piece.samples
            for i, mark in enumerate(piece.marks):
                first, last = (round((start + t) * stretch / STEP) for t in (mark.start, mark.end))
                phones[row, first:last] = INDEX[mark.phone]
                ratings[row, first:last] = mark.rating / 2
                labels[row, i] = label(mark)
            spans.append((MARGIN, start + len(piece.samples) + trail))
            stretches.append(stretch)
            label_counts.append(len(piece.marks))
        return Batch(
            torch.from_numpy(samples).half(),
            torch.tensor(spans),
            torch.tensor(stretches),
            torch.from_numpy(phones),
            torch.from_numpy(ratings),
            torch.from_numpy(labels[:, : max(*label_counts, 1)].copy()),
            torch.tensor(label_counts),
        )

    def _example(self, length: int, rng: random.Random) -> tuple[Piece, float]:
        """A clip that fits in `length` once it is stretched, and that stretch."""
        if rng.random() < NON_SPEECH_SHARE:
            return self._noise(length - 2 * MARGIN, rng), 1.0
        (recording,) = rng.choices(self._recordings, cum_weights=self._cumulative)
        while True:
            # Faster playback raises pitch and formants to a child's; the stretch restores the pace.
            raised = not recording.clip.child and rng.random() < 0.5
            speed = rng.uniform(1.1, 1.42) if raised else rng.choice([1, rng.uniform(0.9, 1.13)])
            stretch = rng.choice([1.0, speed, speed * rng.uniform(0.9, 1.4)])
            room = int(length / max(stretch, 1)) - 2 * MARGIN
            piece = self._speech(recording, int(room * speed), rng)
            if 0.16 * SAMPLE_RATE < len(piece.samples) / speed < room - 2:
                break
            (recording,) = rng.choices(self._recordings, cum_weights=self._cumulative)
        samples = piece.samples
        if speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "HQ")
        marks = [
            Mark(m.phone, m.rating, int(m.start / speed), int(m.end / speed)) for m in piece.marks
        ]
        return Piece(samples / (samples.std() + 1e-6), marks), stretch

    def _speech(self, recording: Recording, room: int, rng: random.Random) -> Piece:
        if rng.random() < (0.2 if room < 2 * SAMPLE_RATE else 0.7):
            return self._splicer.words(recording, room - 3000, rng)
        piece = self._word(recording, rng)
        while room - len(piece.samples) > 1.3 * SAMPLE_RATE and rng.random() < 0.85:
            piece = piece.then(self._word(recording, rng), rng.randrange(4000))
        return piece

    def _word(self, recording: Recording, rng: random.Random) -> Piece:
        spliced = rng.random() < (0.15 if recording.clip.source == "synthetic" else 0.5)
        for _ in range(4):  # Little words cut from fluent speech are hardly there.
            if spliced:
                word = self._splicer.non_word(recording, rng)
            else:
                word = self._splicer.words(recording, 0, rng)
            if word.marks[-1].end - word.marks[0].start > 0.25 * SAMPLE_RATE:
                break
        return without_a_consonant(word, rng) if rng.random() < 0.2 else word

    def _noise(self, room: int, rng: random.Random) -> Piece:
        sound = rng.choice(self._non_speech)
        start = rng.randrange(max(len(sound) - room, 1))
        sound = sound[start : start + room][:: rng.choice([1, 1, -1])]
        sound = soxr.resample(sound, SAMPLE_RATE * rng.uniform(0.6, 1.5), SAMPLE_RATE, "QQ")[:room]
        return Piece(sound / (sound.std() + 1e-3), [])
