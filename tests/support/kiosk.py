"""A kiosk with a scripted room and a scorer that goes by pitch, for tests of the page's logic."""

import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np

from edge_agent.agent import Agent
from edge_agent.inference.scoring import Score, SoundScore
from edge_agent.kept import Kept
from edge_agent.kiosk import serve_page
from edge_agent.kiosk.desk import Desk
from edge_agent.kiosk.station import Station
from edge_agent.mqtt.journal import Journal
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import Roster, RosterChild
from edge_agent.mqtt.schemas.results import Reason
from edge_agent.screening.panel import Panel
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.wordlist import load_word_list
from edge_agent.settings import Settings
from tests.support.bundles import bundle_info
from tests.support.words import in_room, syllable

PIN = "4071"
WORDS = {
    "ball": ("B AO L", "⚽", "You can kick it. What is it?"),
    "spoon": ("S P UW N", "🥄", "You eat soup with it. What is it?"),
    "cat": ("K AE T", "🐱", "This pet says meow. What is it?"),
    "frog": ("F R AA G", "🐸", "It hops and says ribbit. What is it?"),
    "cloud": ("K L AW D", "☁️", "It floats in the sky and brings rain. What is it?"),
    "duck": ("D AH K", "🦆", "This bird says quack. What is it?"),
    "sandwich": ("S AE N D W IH CH", "🥪", "You make it with two slices of bread. What is it?"),
}
RIGHT, FRONTED, OTHER_WORD = (syllable(f0_hz=hz) for hz in (200, 300, 400))
ALL_RIGHT = (RIGHT,) * len(WORDS)


def write_word_list(folder, words=WORDS):
    path = folder / "short.toml"
    path.write_text(
        "".join(
            f'[[items]]\nword = "{word}"\nphones = "{WORDS[word][0]}"\n'
            f'picture = "{WORDS[word][1]}"\nhint = "{WORDS[word][2]}"\n'
            f"practice = {str(word == 'ball').lower()}\n"
            for word in words
        ),
        "utf-8",
    )
    return path


class PitchScorer:
    """Hears `RIGHT`, `FRONTED` and `OTHER_WORD` as what their names say."""

    judges_sounds = True
    bundle = SimpleNamespace(info=bundle_info())

    def __init__(self):
        self.scored = []

    def score(self, samples, prompt, bandwidth_hz):
        self.scored.append(prompt.text)
        pitch = max((400, 300, 200), key=lambda hz: _alike(samples, round(16_000 / hz), hz))
        if pitch == 400:
            return Reason(code="different_word", text="Another word.")
        forms = tuple(word[0] for word in prompt.words)
        sounds = [
            SoundScore(phone, 0.01, "error", "T")
            if phone == "K" and pitch == 300
            else SoundScore(phone, 0.99, "correct" if phone in CONSONANTS else "unscored")
            for form in forms
            for phone in form.phones
        ]
        return Score(0.1, forms, tuple(sounds))


def _alike(samples, lag, hz):
    """Of two pitches an octave apart, the higher wins if it fits at all."""
    return samples[lag:] @ samples[:-lag] / (samples @ samples) + (hz == 400) * 0.2


class Room:
    """A source that gives 50 ms at each poll: of what was said, or else of the background."""

    live = ended = False
    problem = ""

    def __init__(self):
        self.state, self.openings, self.plugged, self.pace_s = "closed", 0, True, 0
        self.unheard = np.zeros(0, np.float32)
        self._ring, self._background = None, in_room(0.05)

    def say(self, *parts):
        self.unheard = in_room(*parts)

    def open(self, ring):
        self._ring = ring
        self.openings += 1

    def close(self):
        self._ring, self.state = None, "closed"

    def poll(self):
        if self._ring is not None:
            time.sleep(self.pace_s)
            self.state = "listening" if self.plugged else "missing"
            block, self.unheard = self.unheard[:800], self.unheard[800:]
            self._ring.write(block if len(block) else self._background)


class Screen:
    """Stands in for the page."""

    token = "token"

    def __init__(self):
        self.events, self.view = [], None

    def send(self, kind, content):
        self.events.append((kind, content))
        self.view = content if kind == "view" else self.view


class Booth(ExitStack):
    """Drive it by `do` and `answer`, or from a browser inside `served`."""

    def __init__(self, folder, demo=None, **settings):
        super().__init__()
        defaults = {"kiosk_pin": PIN, "kiosk_port": 0, "words": str(write_word_list(folder))}
        self.settings = Settings(state_dir=folder / "state", **defaults | settings)
        self.journal = self.enter_context(Journal(self.settings.state_dir, "kiosk"))
        self.roster = StoredRoster(self.settings.state_dir)
        self.kept = Kept(self.settings, self.roster)
        self.room, self.scorer = Room(), PitchScorer()
        word_list = load_word_list(self.settings.words)
        self.agent = Agent(Panel([self.scorer]), word_list, self.room, self.journal.append)
        self._parts = (self.settings, self.agent, self.journal, self.roster, self.kept, demo)
        self.desk, self.screen = Desk(Station(*self._parts)), Screen()
        self.desk.connect(self.screen)

    @property
    def view(self):
        return self.screen.view

    @property
    def result(self):
        (result,) = self.journal.recent()
        return result

    def enrol(self, code=None, **fields):
        child = RosterChild(**{"code": code or new_code(), "age": 7, "consent": True} | fields)
        self.send_roster(children=[child])
        return child.code

    def send_roster(self, **fields):
        self.roster.apply(Roster(version=(self.roster.version or 0) + 1, **fields))

    def do(self, action, **arguments):
        return self.desk.act(self.screen.token, action, arguments)

    def tap(self, button):
        self.do("tap", button=button, index=self.view["index"])

    def step(self):
        self.agent.call(lambda: None)  # so that an idle agent does not wait
        self.agent.step()

    def run_until(self, condition, *, presenting=True):
        for _ in range(5000):
            if condition():
                return
            if presenting and self.view.get("phase") == "presenting":
                self.do("presented", turn=self.view["turn"])
            self.step()
        raise AssertionError(f"stuck at {self.view}")

    def begin(self, code):
        self.do("begin", arrival={"code": code})
        self.do("start")

    def answer(self, *sounds):
        for sound in sounds:
            self.run_until(lambda: self.view["phase"] == "listening")
            self.room.say(0.5, sound, 0.7)
            self.run_until(lambda: self.view["phase"] != "listening", presenting=False)

    def screen_child(self, code, sounds=ALL_RIGHT, child_only=True):
        self.begin(code)
        self.answer(*sounds)
        self.do("confirm", child_only=child_only)
        self.step()

    @contextmanager
    def served(self):
        """The agent runs in real time on a thread."""
        self.room.pace_s, stop = 0.05, threading.Event()
        loop = threading.Thread(target=self.agent.run, args=[stop])
        with serve_page(*self._parts) as url:
            loop.start()
            try:
                yield url
            finally:
                stop.set()
                loop.join()
