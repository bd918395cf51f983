import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo.children import CHILDREN
from edge_agent.errors import InputError
from edge_agent.inference.articulation.confusions import NOTHING
from edge_agent.inference.scoring import load_scorer
from edge_agent.screening.phones import PHONES, VOWELS
from edge_agent.screening.wordlist import load_word_list
from tests.support import require_program
from tests.support.voices import hiss, vowel
from training.articulation import unseen
from training.articulation.acoustic.clips import Clip
from training.articulation.acoustic.non_speech import non_speech
from training.articulation.acoustic.realign import best_places, realigned
from training.articulation.acoustic.splicing import Recording, Splicer, without_a_consonant
from training.articulation.alignment import Aligner
from training.articulation.examples import CLEARLY_OTHER, distance
from training.articulation.misprompts import Slot, misprompt, phones_of
from training.articulation.nonwords import made_up_word, mangled_listed_word
from training.synthesis import childlike, parse_words, say
from training.synthesis.notation import ESPEAK, KOKORO, PIPER, dictionary, spell

RANDOMS = st.integers(0, 10_000).map(random.Random)


def recording(*words):
    """Each phone is 0.1 s of a constant that names it, so a cut shows what it holds."""
    phones = [phone for word in words for phone in word.split()]
    numbers = [number for number, word in enumerate(words) for _ in word.split()]
    starts = list(range(0, 1600 * len(phones), 1600))
    places = phones, numbers, starts, [start + 1600 for start in starts]
    clip = Clip("a", "readers", "a", False, False, *places, [2.0] * len(phones))
    return Recording(clip, np.repeat([PHONES.index(p) + 1.0 for p in phones], 1600).astype("f"))


@given(RANDOMS)
def test_spliced_and_cut_words_hold_what_their_marks_say(rng):
    source = recording("T AE P", "K AE T", "S P AE N")
    for piece in (word := Splicer([source]).non_word(source, rng), without_a_consonant(word, rng)):
        for mark in (mark for mark in piece.marks if mark.phone not in VOWELS):
            value = piece.samples[(mark.start + mark.end) // 2]
            # The second half of a spliced word is turned down: a constant has no level to match.
            assert round(value, 1) in (
                PHONES.index(mark.phone) + 1,
                round(0.4 * (PHONES.index(mark.phone) + 1), 1),
            )
        assert [mark.phone for mark in piece.marks].count("AE") == 1


def test_splicing_makes_words_that_nobody_said():
    source, rng = recording("T AE P", "K AE T", "S AE N"), random.Random(0)
    pieces = [Splicer([source]).non_word(source, rng) for _ in range(80)]
    assert len({tuple(mark.phone for mark in piece.marks) for piece in pieces}) == 9


@given(RANDOMS)
def test_a_misprompt_rates_exactly_its_changes_as_errors(rng):
    said = tuple(phone.rstrip("012") for phone in made_up_word(rng))
    changed = misprompt([Slot(phone, 2.0) for phone in said], 0.7, rng)
    remaining = iter(said)
    assert all(slot.phone in remaining for slot in changed if slot.rating)
    assert (phones_of(changed) == said) == all(slot.rating for slot in changed)


@given(RANDOMS, st.sampled_from([made_up_word, mangled_listed_word]))
def test_made_up_words_can_be_spoken_and_are_never_the_unseen_ones(rng, make):
    word = make(rng)
    assert all(spell([word], symbols).count("\u02c8") == 1 for symbols in (PIPER, KOKORO, ESPEAK))
    bare = tuple(phone.rstrip("012") for phone in word)
    assert set(bare) <= set(PHONES)
    assert all(bare not in dictionary()[kept_out] for kept_out in unseen.WORDS)


def test_the_demo_children_are_among_the_unseen_voices():
    assert {child.voice for child in CHILDREN} <= set(unseen.VOICES)


def test_a_garbled_try_is_nearer_than_another_word():
    assert distance(("F", "R", "AA", "G"), ("P", "W", "AA", "D")) < CLEARLY_OTHER
    assert distance(("F", "R", "AA", "G"), ("M", "IY", "T")) > CLEARLY_OTHER


def test_text_and_phones_are_spelt_for_the_voices():
    words = parse_words("A balloon, {W AE B IH T}?")
    assert spell(words, KOKORO) == "\u0259 b\u0259l\u02c8un, w\u02c8\xe6b\u026at?"
    with pytest.raises(InputError, match="'wabbit' is not in the dictionary"):
        parse_words("wabbit")
    with pytest.raises(InputError, match="'Q' is not an ARPAbet phone"):
        spell(parse_words("{Q AE}"), PIPER)


def test_a_childlike_voice_is_higher():
    spectrum = np.abs(np.fft.rfft(childlike(vowel(1.25, 200), 1.25), 16_000))
    assert spectrum[100:300].argmax() + 100 == pytest.approx(250, abs=3)


def test_the_aligner_finds_the_hiss_of_a_synthetic_word():
    require_program("flite")
    samples = say("a {M AE S}", "flite:slt")
    *_, nucleus, last = Aligner().align(samples, [[["AH"]], [["M", "AE", "S"]]])
    treble = [
        np.diff(samples[s.start : s.end]).std() / samples[s.start : s.end].std()
        for s in (nucleus, last)
    ]
    assert (last.phone, last.word, treble[1] > 2 * treble[0]) == ("S", 1, True)


@given(RANDOMS)
def test_realignment_recovers_known_places_and_pauses(rng):
    phones = rng.sample(range(NOTHING), rng.randint(1, 8))
    words = sorted(rng.choices(range(3), k=len(phones)))
    frames, starts, ends = [NOTHING] * rng.randrange(5), [], []
    for i, phone in enumerate(phones):
        if i and words[i] != words[i - 1]:
            frames += [NOTHING] * rng.choice([0, 3, 9])
        starts.append(len(frames))
        frames += [phone] * rng.randint(3, 9)
        ends.append(len(frames))
    scores = 5 * np.eye(NOTHING + 1)[frames + [NOTHING] * rng.randrange(5)] - 5
    assert best_places(scores, phones, words) == (starts, ends)


def test_realignment_puts_the_s_of_a_word_on_its_hiss():
    words = [item.prompt.text for item in load_word_list().items]
    samples = CHILDREN[0].answers()[words.index("juice")]
    clip = realigned(recording("JH UW S").clip, samples, load_scorer().acoustic)
    _, nucleus, last = (samples[a:b] for a, b in zip(clip.starts, clip.ends, strict=True))
    assert np.diff(last).std() / last.std() > 2 * np.diff(nucleus).std() / nucleus.std()


@given(st.integers(0, 10_000))
def test_made_up_noises_are_at_unit_level(seed):
    sparse = np.pad(hiss(0.2), (30_000, 9000)).astype(np.float32)
    sound = non_speech([sparse, vowel(3, 300)], [vowel(1, 200)], np.random.default_rng(seed))
    assert sound.std() == pytest.approx(1, abs=0.01)
