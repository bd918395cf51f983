import numpy as np
import pytest
import soxr
from hypothesis import given

from edge_agent.audio.quality import Clip, measure, prepare
from edge_agent.mqtt.schemas.results import Reason
from tests.support.voices import clips, hiss, silence, vowel
from tests.support.words import in_room, syllable

WORD = in_room(0.5, hiss(0.15, 4000), syllable(), 0.5)


@pytest.mark.parametrize(
    ("sound", "code"),
    [
        (silence(0), "silence"),
        (silence(2), "silence"),
        (silence(2) + 0.3, "silence"),
        (in_room(2, noise_rms=0.05), "no_speech"),
        (in_room(1, vowel(3), 1), "no_speech"),
        (np.clip(WORD * 40, -1, 1), "clipping"),
        (np.clip(WORD * 40, -1, 1) * 0.3, "clipping"),
        (in_room(1, syllable(), 1, noise_rms=0.04), "noise"),
        (in_room(1, syllable(0.05), 1), "too_short"),
        (in_room(*[syllable(), 0.3] * 20), "too_long"),
    ],
)
def test_each_problem_is_named(sound, code):
    assert prepare(sound, "words").code == code


@pytest.mark.parametrize(
    "sound", [WORD, WORD * 0.003, WORD + 0.4, WORD * 0.003 + 0.4, WORD * 30_000, syllable()]
)
def test_quiet_offset_unscaled_and_tightly_trimmed_words_pass(sound):
    assert isinstance(prepare(sound.astype(np.float32), "words"), Clip)


def test_long_silences_are_trimmed_and_do_not_count_as_length():
    clip = prepare(in_room(20, syllable(), 20), "words")
    assert 1.2 < len(clip.samples) / 16_000 < 1.5


def test_the_signal_to_noise_ratio_is_near_the_true_one():
    sound = in_room(1, vowel(0.5, rms=0.1), 1, noise_rms=0.01)
    assert measure(sound).snr_db == pytest.approx(20, abs=3)


def test_telephone_bandwidth_is_noticed():
    narrow = soxr.resample(soxr.resample(WORD, 16_000, 8000), 8000, 16_000)
    assert 3000 <= measure(narrow).bandwidth_hz <= 4200
    assert measure(WORD).bandwidth_hz == 8000


@pytest.mark.parametrize(
    ("sound", "task"),
    [(WORD, "words"), (in_room(*[syllable(), 0.15] * 6), "sentences"), (vowel(3), "vowel")],
)
def test_the_task_is_guessed(sound, task):
    assert prepare(sound, None).task == task


@given(clips())
def test_any_sound_gives_a_clip_or_a_reason(sound):
    result = prepare(sound, None)
    assert isinstance(result, Reason) or (
        len(result.samples) >= 2400 and np.isfinite(result.quality.snr_db)
    )
