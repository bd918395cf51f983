import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.audio.endpoint import Endpointer
from tests.support.voices import hiss, silence, vowel
from tests.support.words import in_room, syllable

THREE_WORDS = in_room(0.6, syllable(), 0.7, syllable(0.5), 0.9, syllable(0.2), 0.3)


def cut(sound, task="words"):
    endpointer = Endpointer(task)
    return endpointer.push(sound) + endpointer.flush()


def holds(utterance, part):
    return part.tobytes() in utterance.samples.tobytes()


@given(st.lists(st.integers(0, len(THREE_WORDS)), max_size=30))
def test_block_sizes_make_no_difference(edges):
    endpointer = Endpointer()
    found = [u for block in np.split(THREE_WORDS, sorted(edges)) for u in endpointer.push(block)]
    found += endpointer.flush()
    assert [u.samples.tobytes() for u in found] == [u.samples.tobytes() for u in cut(THREE_WORDS)]
    assert len(found) == 3


@pytest.mark.parametrize("gain", [0.01, 0.1, 3])
def test_level_makes_no_difference(gain):
    lengths = [len(u.samples) for u in cut(THREE_WORDS * np.float32(gain))]
    assert lengths == [len(u.samples) for u in cut(THREE_WORDS)]


def test_a_weak_first_f_and_a_last_s_after_a_closure_are_kept():
    sound = in_room(1, hiss(0.25, rms=0.0006), syllable(), 0.1, hiss(0.25, 4000, 0.002), 1)
    (fox,) = cut(sound)
    assert holds(fox, sound[16_000 : 16_000 + int(0.95 * 16_000)])


def test_a_pause_parts_words_but_not_a_sentence():
    assert len(cut(THREE_WORDS, "sentences")) == 1
    assert len(cut(in_room(0.5, syllable(), 0.2, syllable(), 1))) == 1


def test_a_word_comes_out_within_half_a_second_of_its_end():
    assert len(Endpointer().push(in_room(1, syllable(), 0.52))) == 1


@pytest.mark.parametrize("sound", [in_room(syllable(), 1), in_room(1, syllable()), syllable()])
def test_a_word_at_the_very_start_or_end_is_found(sound):
    assert len(cut(sound)) == 1


def test_a_held_vowel_is_not_taken_for_the_background():
    (found,) = cut(in_room(0.3, vowel(12), 1), "vowel")
    assert len(found.samples) >= 12 * 16_000


@pytest.mark.parametrize(
    "sound",
    [silence(3), in_room(3, noise_rms=0.05), in_room(1, hiss(0.4), 1), in_room(1, np.ones(8), 1)],
    ids=["silence", "noise", "breath", "click"],
)
def test_what_has_no_voice_is_no_utterance(sound):
    assert cut(sound.astype(np.float32)) == []


def test_an_overrun_spoils_only_the_word_that_it_touched():
    endpointer = Endpointer()
    before, after = np.split(THREE_WORDS, [int(1.9 * 16_000)])
    found = endpointer.push(before) + endpointer.push(after, after_gap=True) + endpointer.flush()
    assert [u.spoiled and u.spoiled.code for u in found] == [None, "overrun", None]


def test_endless_talk_is_cut_and_spoiled():
    found = cut(in_room(*[syllable(), 0.2] * 45))
    assert [u.spoiled and u.spoiled.code for u in found] == ["too_long", "too_long", None]


def test_discarded_audio_never_comes_out():
    endpointer = Endpointer()
    endpointer.push(in_room(1, syllable()))
    assert endpointer.speaking
    endpointer.discard()
    assert endpointer.push(in_room(2)) == []
