"""Chromium, `speechscreen run` with the shipped model, a real PortAudio stream and Mosquitto."""

import os
import subprocess
import time
import urllib.request

import pytest

from demo.children import CHILDREN
from edge_agent.screening.wordlist import load_word_list
from tests.support import SPEECHSCREEN, free_port, require_program, wait_for
from tests.support.browser import QUIET
from tests.support.kiosk import PIN, WORDS, write_word_list
from tests.support.messages import Tap
from tests.support.mosquitto import Mosquitto
from tests.support.words import in_room


@pytest.fixture(scope="module")
def speech():
    texts = [item.prompt.text for item in load_word_list().items]
    return dict(zip(texts, CHILDREN[0].answers(), strict=False))


class Kiosk:
    def __init__(self, folder, broker, tap, microphone, speech):
        self.tap, self.microphone, self.speech, self.process = tap, microphone, speech, None
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/"
        self._command = [*SPEECHSCREEN, "run", "--broker", broker.url, "--state-dir", folder]
        self._settings = {"KIOSK_PORT": port, "KIOSK_PIN": PIN, "KIOSK_WAIT_S": 60}

    def start(self, **settings):
        self._settings |= settings
        variables = {f"SPEECHSCREEN_{name}": str(value) for name, value in self._settings.items()}
        self.process = subprocess.Popen(self._command, env=os.environ | variables)
        wait_for(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def walk_in(self, page):
        page.goto(self.url)
        page.click("#walk-in")
        page.check("#years [value='7']")
        assert not self.microphone.is_open()
        page.check("#consent")
        page.click("#details-next")
        page.click("#room-start")
        return page.text_content("#room-code b")

    def say(self, page, *words):
        for word in words:
            done = list(WORDS).index(word)
            page.wait_for_selector(f"#trail[aria-valuenow='{done}']")
            # On a busy machine PortAudio may lose sound, and the kiosk then asks again.
            while page.get_attribute("#trail", "aria-valuenow") == str(done):
                page.wait_for_selector("#play.listening")
                self.microphone.play(in_room(self.speech[word], 0.3))
                moved = f"#trail[aria-valuenow='{done + 1}'], #play:not(.listening)"
                page.wait_for_selector(moved)

    def finish(self, page):
        page.click("#child-only")
        page.wait_for_selector("#done")
        wait_for(lambda: not self.microphone.is_open())
        result = self.tap.wait("result")
        assert {each["id"] for each in self.tap.on("result")} == {result["id"]}
        return result

    def _answers(self):
        assert self.process.poll() is None
        try:
            return urllib.request.urlopen(self.url).status == 200
        except OSError:
            return time.sleep(0.2)


@pytest.fixture
def kiosk(tmp_path, page, microphone, speech):
    with Mosquitto(tmp_path / "broker") as broker, Tap(broker.access) as tap:
        made = Kiosk(tmp_path / "state", broker, tap, microphone, speech)
        yield made
        made.kill()


def statuses(result):
    return {answer["text"]: answer["status"] for answer in result["answers"]}


def test_a_whole_screening_reaches_the_broker(kiosk, page, tmp_path):
    kiosk.start(WORDS=write_word_list(tmp_path))
    code = kiosk.walk_in(page)
    kiosk.say(page, *WORDS)
    result = kiosk.finish(page)
    assert (result["child"], result["age"], result["leaning"]) == (code, 7, "no_concern")
    assert statuses(result) == dict.fromkeys(list(WORDS)[1:], "scored")
    assert not any(answer["imitated"] for answer in result["answers"])


def test_silence_gives_no_verdict_though_the_microphone_hears_every_cue(kiosk, browser, tmp_path):
    loud = browser.browser_type.launch(
        executable_path=require_program("chromium"),
        args=QUIET,
        ignore_default_args=["--mute-audio"],
        env=dict(os.environ),  # its speaker is the sink that the microphone records
    )
    page = loud.new_page()
    page.set_default_timeout(120_000)
    kiosk.start(WORDS=write_word_list(tmp_path, ["spoon"]), KIOSK_WAIT_S=1.5)
    kiosk.walk_in(page)
    page.wait_for_selector("#bubble:has-text('You eat soup')")
    page.wait_for_selector("body[style*='--voice: 0.']", state="attached")
    result = kiosk.finish(page)
    loud.close()
    assert result["outcome"] == "could_not_screen"
    (answer,) = result["answers"]
    assert answer["status"] == "skipped" or answer["reason"]["code"] == "overlap"


def test_an_unplugged_microphone_recovers_or_gives_no_verdict(kiosk, page, tmp_path):
    kiosk.start(WORDS=write_word_list(tmp_path))
    kiosk.walk_in(page)
    kiosk.say(page, "ball")
    kiosk.microphone.unplug()
    page.wait_for_selector("#halt:has-text('microphone is not working')")
    kiosk.microphone.plug()
    kiosk.say(page, "spoon")
    kiosk.microphone.unplug()
    page.click("[data-do=stop]")
    result = kiosk.finish(page)
    assert (result["outcome"], result["reasons"][-1]["code"]) == ("could_not_screen", "microphone")
    assert list(statuses(result).values()) == ["scored"] + ["skipped"] * 5


def test_a_restart_midway_goes_on_with_the_same_code(kiosk, page, tmp_path):
    kiosk.start(WORDS=write_word_list(tmp_path))
    code = kiosk.walk_in(page)
    kiosk.say(page, *list(WORDS)[:4])
    page.wait_for_selector("#play.listening")
    kiosk.kill()
    page.wait_for_selector("#offline")
    kiosk.start()
    page.fill("#code", code)
    page.keyboard.press("Enter")
    page.wait_for_selector("#room-notice:has-text('picture 5 of 7')")
    page.click("#room-start")
    kiosk.say(page, *list(WORDS)[4:])
    result = kiosk.finish(page)
    assert (result["child"], result["leaning"]) == (code, "no_concern")
    assert set(statuses(result).values()) == {"scored"}
