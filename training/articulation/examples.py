"""Evidence with known answers, from speakers and voices that the acoustic model has not heard."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import fftconvolve
from tqdm import tqdm

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.inference.articulation.acoustic import AcousticModel, Hearing
from edge_agent.inference.articulation.alignment import Aligner
from edge_agent.inference.articulation.confusions import INDEX, NOTHING, word_costs
from edge_agent.inference.articulation.evidence import Evidence, gather_evidence
from edge_agent.screening.phones import VOWELS, Phones
from edge_agent.screening.prompts import Prompt
from training.articulation import interference
from training.articulation.acoustic.clips import read_clips
from training.articulation.acoustic.non_speech import non_speech
from training.articulation.acoustic.splicing import Piece, Recording, Splicer, without_a_consonant
from training.articulation.misprompts import Slot, Slots, misprompt, phones_of
from training.synthesis import childlike

WORD_DRAWS = {"learners": 3, "words": 4, "synthetic": 3}
"""How many single words are taken from each held-out recording."""
NON_SPEECH_DRAWS = 600
CLEARLY_OTHER = 2.4
"""A word this far from the prompt, in nats a phone, is no mispronunciation of it."""


@dataclass(frozen=True)
class Example:
    evidence: Evidence
    speaker: str
    source: str
    ratings: list[float] | None
    """For each expected phone, from 0 to 2. None: this was no try at the prompt."""
    rewritten: bool = False
    """The errors come from a rewritten prompt or a cut, not from the speaker."""


def distance(prompt: Phones, said: Phones) -> float:
    """The cost for each phone of reading `said` as a try at `prompt`."""
    log_probs = np.full((2 * len(said) + len(prompt), NOTHING + 1), -30, np.float32)
    log_probs[:, NOTHING] = 0
    spikes = 2 * np.arange(len(said))
    log_probs[spikes, NOTHING], log_probs[spikes, [INDEX[phone] for phone in said]] = -30, 0
    costs = word_costs(prompt)
    found = Aligner(log_probs).align(costs)
    paid = costs[np.arange(len(prompt)), found.said].sum() - found.options[0, found.said[0]]
    return float(paid / max(len(prompt), len(said)))


def _slots(piece: Piece) -> Slots:
    return [Slot(mark.phone, mark.rating) for mark in piece.marks]


def _sentence(recording: Recording) -> list[Slots]:
    slots = list(map(Slot, recording.clip.phones, recording.clip.ratings))
    return [slots[first : last + 1] for first, last in recording.word_spans]


class ExampleMaker:
    def __init__(self, corpora: Path, work: Path, acoustic: AcousticModel) -> None:
        self._acoustic = acoustic
        self._random, self._rng = random.Random(0), np.random.default_rng(0)
        clips = read_clips(work)
        self._recordings = [
            Recording(clip, interference.read(clip.file(corpora, work)))
            for clip in clips
            if clip.held_out
        ]
        self._splicer = Splicer(self._recordings)
        readers = [clip for clip in clips if clip.source == "readers"][::15]
        self._talkers = [interference.read(clip.file(corpora, work)) for clip in readers]
        self._noises = interference.seen_noises(corpora, held_out=True)
        self._rooms = interference.recorded_rooms(corpora, seen=True)
        self._sentences = [_sentence(r) for r in self._recordings if r.clip.source == "learners"]
        words = {phones_of(word) for r in self._recordings for word in _sentence(r)}
        self._vocabulary = sorted(word for word in words if len(word) > 1)
        self._short_words = [word for word in self._vocabulary if len(word) <= 4]

    def __iter__(self) -> Iterator[Example]:
        for recording in tqdm(self._recordings, "Listening", disable=None):
            if recording.clip.source == "learners":
                yield from self._sentence_examples(recording)
            for _ in range(WORD_DRAWS[recording.clip.source]):
                yield from self._word_examples(recording)
        for number in range(NON_SPEECH_DRAWS):
            sound = non_speech(self._noises, self._talkers, self._rng)
            evidence = _evidence(self._hear(sound), [self._random.choice(self._short_words)])
            yield Example(evidence, f"noise{number}", "noise", None)

    def _sentence_examples(self, recording: Recording) -> Iterator[Example]:
        words, who = _sentence(recording), (recording.clip.speaker, recording.clip.source)
        for hearing in self._acoustic.hear(recording.samples), self._hear(recording.samples, 1):
            yield _try(hearing, words, who)
            share = self._random.choice([0.15, 0.3, 0.6])
            rewritten = [misprompt(word, share, self._random) for word in words]
            yield _try(hearing, rewritten, who, rewritten=True)
        other = self._random.choice(self._sentences)
        if not {*map(phones_of, other)} & {*map(phones_of, words)}:
            yield Example(_evidence(hearing, list(map(phones_of, other))), *who, None)
        word = self._random.choice(self._vocabulary)
        if min(distance(word, phones_of(said)) for said in words) > CLEARLY_OTHER:
            yield Example(_evidence(hearing, [word]), *who, None)

    def _word_examples(self, recording: Recording) -> Iterator[Example]:
        rng, clip = self._random, recording.clip
        who = clip.speaker, clip.source
        piece = self._splicer.words(recording, 0, rng)
        word = _slots(piece)
        brief = piece.marks[-1].end - piece.marks[0].start < 0.25 * SAMPLE_RATE
        if brief or len(word) < 2 or np.mean([slot.rating for slot in word]) < 1.2:
            return
        raised = 1 if clip.child else rng.choice([1, rng.uniform(1.1, 1.3)])
        hearing = self._hear(childlike(piece.samples, raised))
        if clip.source == "learners" and not _was_cut_well(hearing, phones_of(word)):
            return
        yield _try(hearing, [word], who)
        for share in (0.4, rng.choice([0.4, 1.0])):
            yield _try(hearing, [misprompt(word, share, rng)], who, rewritten=True)
        for other in rng.choice(self._vocabulary), *rng.sample(self._short_words, 3):
            if distance(other, phones_of(word)) > CLEARLY_OTHER:
                yield Example(_evidence(hearing, [other]), *who, None)
        if rng.random() < 0.05:
            yield Example(
                _evidence(hearing, [*map(phones_of, rng.choice(self._sentences))]), *who, None
            )
        if rng.random() < 0.1:  # "A cat" is a try at "cat".
            before = self._splicer.words(recording, 0, rng).samples[: SAMPLE_RATE // 3]
            yield _try(
                self._hear(np.concatenate([before, piece.samples])), [word], who, rewritten=True
            )
        shorter = without_a_consonant(piece, rng)
        if shorter is not piece and rng.random() < 0.5:
            left = _slots(shorter)
            gone = next(
                (i for i, slot in enumerate(left) if slot.phone != word[i].phone), len(left)
            )
            left.insert(gone, Slot(word[gone].phone, 0))
            yield _try(self._hear(shorter.samples), [left], who, rewritten=True)

    def _hear(self, samples: Samples, harsh_share: float = 0.5) -> Hearing:
        rng = self._rng
        if rng.random() < harsh_share:
            samples = np.pad(samples, (rng.integers(3000), rng.integers(800, 4000)))
            rooms = [*self._rooms[:2], *(interference.simulated_room(rng) for _ in range(2))]
            if rng.random() < 0.7:
                samples = fftconvolve(samples, self._random.choice(rooms))[: len(samples)]
            if rng.random() < 0.6:
                noise = interference.babble(
                    self._random.sample(self._talkers, 5), len(samples), rng
                )
            else:
                noise = interference.coloured_noise(len(samples), rng)
            samples = interference.unit_level(samples) + noise * 10 ** -rng.uniform(0.7, 1.6)
            if rng.random() < 0.1:
                narrow = soxr.resample(samples, SAMPLE_RATE, 8000)
                samples = soxr.resample(narrow, 8000, SAMPLE_RATE)
        return self._acoustic.hear(samples.astype(np.float32))


def _was_cut_well(hearing: Hearing, word: Phones) -> bool:
    """The aligner sometimes misses a learner's word altogether, and leaves no vowel in the cut."""
    found = Aligner(hearing.log_probs).align(word_costs(word)).said
    heard = [said != NOTHING for said in found]
    return np.mean(heard) > 0.5 and any(h and p in VOWELS for h, p in zip(heard, word, strict=True))


def _evidence(hearing: Hearing, words: Sequence[Phones]) -> Evidence:
    return gather_evidence(hearing, Prompt.from_phones(tuple(words)).words)


def _try(
    hearing: Hearing, words: Sequence[Slots], who: tuple[str, str], *, rewritten: bool = False
) -> Example:
    ratings = [slot.rating for word in words for slot in word]
    return Example(_evidence(hearing, list(map(phones_of, words))), *who, ratings, rewritten)
