"""What a classifier that passes the gate is allowed to hear."""

from types import SimpleNamespace

import numpy as np
import pytest

from edge_agent.inference.scoring import Score
from edge_agent.screening.panel import Panel
from tests.support.bundles import bundle_info
from tests.support.voices import hiss, pulse_train, vowel

TIME = np.arange(48_000) / 16_000
PULSES = np.cumsum(1 / (240 + np.cumsum(np.random.default_rng(0).normal(0, 0.6, 800))))
HELD = pulse_train(PULSES, 1.0, 3)
NOT_VOICES = {
    "mains hum": sum(np.sin(2 * np.pi * 120 * k * TIME) / k for k in range(1, 9)) / 10,
    "whine": np.sin(2 * np.pi * 1000 * TIME) / 10 + hiss(3, 100, rms=0.003),
    "buzzer": vowel(3),
    "closed mouth": pulse_train(PULSES, 1.0, 3, formants=(250,)),
    "hiss after a blip": np.concatenate([vowel(0.3), hiss(3, 100, rms=0.1)]),
}


def panel(task):
    classifier = SimpleNamespace(
        judges_sounds=False,
        bundle=SimpleNamespace(info=bundle_info(tasks=[task])),
        score=lambda *_: Score(0.1),
    )
    return Panel([classifier], SimpleNamespace(hears_speech=lambda _: False))


def screen(sound, task):
    voice = panel("vowel")
    return voice.assess([voice.hear(sound.astype(np.float32), None, task)], 7)


def test_a_held_vowel_decides_only_if_it_was_asked_for():
    assert screen(HELD, "vowel").outcome == "no_concern"
    unasked = screen(HELD, None)
    assert (unasked.outcome, unasked.reasons[0].code) == ("review", "unasked_vowel")


@pytest.mark.parametrize("name", NOT_VOICES)
def test_a_hum_is_no_held_vowel(name):
    assert screen(NOT_VOICES[name], "vowel").outcome == "could_not_screen"


def test_a_drone_does_not_slip_past_the_ear_of_a_model_for_sentences():
    assert panel("sentences").hear(HELD, None).answer.reason.code == "no_speech"
