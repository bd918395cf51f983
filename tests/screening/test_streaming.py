"""Whole screenings as one stream, through the Python API."""

import numpy as np
import pytest
import soxr

from demo.children import CHILDREN
from edge_agent.api import InputError, Screener
from tests.support.voices import silence, vowel

ROBIN, WREN = (child.answers() for child in CHILDREN)


@pytest.fixture(scope="module")
def screener():
    return Screener()


def screen(screener, answers, blocks=1, rate=16_000):
    stream = screener.start(age=7, rate=rate)
    for block in np.array_split(np.concatenate(answers), blocks):
        stream.push(block)
    return stream.finish()


def test_block_size_makes_no_difference(screener):
    whole = screen(screener, WREN)
    assert whole.outcome == "follow_up"
    assert [answer.text for answer in whole.answers] == screener.prompts
    assert screen(screener, WREN, blocks=997) == whole


def test_a_sound_cards_own_format(screener):
    loud = soxr.resample(np.concatenate(ROBIN), 16_000, 48_000)
    stereo = (np.outer(loud, [0, 32_767])).astype(np.int16)
    assert screen(screener, [stereo], blocks=100, rate=48_000).outcome == "no_concern"


def test_the_practice_items_may_be_left_out(screener):
    assert screen(screener, ROBIN[2:]).outcome == "no_concern"


def test_a_faint_bystander_is_left_out(screener):
    murmur = ROBIN[0] * 0.05 + np.tile(ROBIN[0][:8000], 4)
    assert screen(screener, [*ROBIN[:9], murmur, *ROBIN[9:]]).outcome == "no_concern"


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        (ROBIN[:10], "too_few_utterances"),
        (ROBIN[:-1], "too_few_utterances"),
        (ROBIN + ROBIN[:1], "too_many_utterances"),
        (ROBIN * 3, "too_many_utterances"),
        ([silence(5)], "no_speech"),
    ],
)
def test_a_count_that_does_not_fit_is_could_not_screen(screener, answers, code):
    result = screen(screener, answers)
    assert (result.outcome, result.reasons[0].code) == ("could_not_screen", code)


def test_answers_out_of_step_are_never_a_verdict(screener):
    assert screen(screener, ROBIN[:-2]).outcome in ("review", "could_not_screen")


def test_a_classifier_hears_free_speech():
    result = screen(Screener("cepstral-en"), ROBIN[:3])
    assert (result.outcome, result.evidence) == ("review", "proxy")
    assert 0 <= result.risk <= 1


def test_a_faint_sound_in_free_speech_is_not_a_lost_answer():
    hum = np.pad(vowel(1.5, rms=0.002), 32_000)
    result = screen(Screener("cepstral-en"), [hum, ROBIN[2]])
    assert (result.outcome, len(result.answers)) == ("review", 1)


@pytest.mark.parametrize("audio", [np.zeros((2, 999)), np.full(9, np.nan), np.zeros(9, np.uint8)])
def test_audio_in_the_wrong_form_is_refused(screener, audio):
    with pytest.raises(InputError, match="audio"):
        screener.score(audio, "cat")


def test_a_buzz_is_not_scored(screener):
    assert screener.score(vowel(3), "cat").status == "rejected"


def test_a_quiet_voice_on_a_dc_offset_is_not_taken_for_clipping(screener):
    shifted = [answer * 0.01 + 0.3 for answer in WREN]
    assert screener.score(shifted[2], "cat").status == "scored"
    assert screen(screener, shifted).leaning == "follow_up"


def test_a_stream_keeps_its_number_of_channels(screener):
    stream = screener.start(age=7)
    stream.push(np.zeros((160, 2)))
    with pytest.raises(InputError, match="2 channel"):
        stream.push(np.zeros((160, 3)))
