"""Through real PortAudio, from a private PulseAudio."""

import threading

import numpy as np
import pytest

from edge_agent.audio.listener import Listener
from edge_agent.audio.microphone import Microphone
from tests.support import wait_for
from tests.support.pulse import microphone  # noqa: F401
from tests.support.words import in_room, syllable


@pytest.fixture
def listener(microphone):  # noqa: F811
    listener = Listener(Microphone(microphone.name))
    listener.device = microphone
    yield listener
    listener.listen_for(None)


def reach(listener, *states):
    found = []

    def poll():
        hearing = listener.poll()
        found.extend(hearing.utterances)
        return hearing.microphone in states

    wait_for(poll)
    return found


def hear(listener, sound):
    player = threading.Thread(target=listener.device.play, args=[sound])
    player.start()
    found = wait_for(lambda: listener.poll().utterances)
    player.join()
    return found


def test_a_word_is_captured_at_the_devices_own_rate_and_only_while_open(listener):
    wait_for(lambda: listener.poll() and listener.source.description)
    assert not listener.device.is_open()
    listener.listen_for("words")
    reach(listener, "listening", "muted")
    assert listener.device.is_open()
    assert "16000" not in listener.source.description

    word = syllable()
    (heard,) = hear(listener, in_room(word, 0.3, noise_rms=1e-4))
    match = np.correlate(heard.samples, word).max() / np.dot(word, word)
    assert match == pytest.approx(1, abs=0.2)

    listener.listen_for(None)
    wait_for(lambda: not listener.device.is_open())
    assert listener.poll().microphone == "closed"


@pytest.mark.parametrize(
    ("fault", "mend", "state"), [("unplug", "plug", "missing"), ("freeze", "thaw", "frozen")]
)
def test_a_fault_is_named_and_capture_recovers(listener, fault, mend, state):
    listener.listen_for("words")
    reach(listener, "listening", "muted")
    getattr(listener.device, fault)()
    reach(listener, state)
    getattr(listener.device, mend)()
    reach(listener, "listening", "muted")
    (heard,) = hear(listener, in_room(0.6, syllable(), 0.3, noise_rms=1e-4))
    assert heard.spoiled is None


def test_a_word_cut_by_unplugging_is_spoiled(listener):
    listener.listen_for("words")
    reach(listener, "listening", "muted")
    player = threading.Thread(target=listener.device.play, args=[in_room(*[syllable(), 0.1] * 18)])
    player.start()
    wait_for(lambda: listener.poll().speaking)
    for _ in range(15):
        listener.poll()
    listener.device.unplug()
    assert [utterance.spoiled.code for utterance in reach(listener, "missing")] == ["overrun"]
    player.join()


def test_pure_silence_is_called_muted(listener):
    listener.listen_for("words")
    reach(listener, "muted")
    assert "muted" in listener.source.problem


def test_an_unknown_name_lists_the_microphones(listener):
    wrong = Listener(Microphone("no such thing"))
    reach(wrong, "missing")
    assert "'mic'" in wrong.source.problem
