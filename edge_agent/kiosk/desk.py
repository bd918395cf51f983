"""What the page shows and what it may ask for. All of it runs on the agent's thread."""

import base64
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field, StrictBool, ValidationError, validate_call

from edge_agent.agent import Busy
from edge_agent.audio import Samples
from edge_agent.audio.listener import Hearing
from edge_agent.errors import InputError
from edge_agent.kept.audio import encode
from edge_agent.kiosk import media, views
from edge_agent.kiosk.admission import Arrival, admit
from edge_agent.kiosk.staff import Staff
from edge_agent.kiosk.station import Station
from edge_agent.kiosk.views import View
from edge_agent.kiosk.visit import Visit
from edge_agent.screening import guided_events as ev
from edge_agent.screening.guided_record import Mark

MARKING_LAPSES_S = 900.0
_METER_EVERY_S = 0.08
_METER_RANGE_DB = (-65.0, -5.0)
_UNSAVED = "The result could not be stored yet. Tell the SLP: the disk may be full."
_SHELVED = "A screening was left unfinished. Scan the same card to go on with it."

Pin = Annotated[str, Field(max_length=20, pattern=r"^[0-9]*$")]
ACTIONS: dict[str, Callable[..., View | None]] = {}


class Page(Protocol):
    token: str

    def send(self, kind: str, content: Any) -> None: ...


def action(method: Callable[..., View | None]) -> Callable[..., View | None]:
    """The page may call this by its name, and its annotations check what the page sends."""
    ACTIONS[method.__name__] = validate_call(config={"defer_build": True})(method)
    return method


class Desk:
    """One page is in charge at a time: the one opened last."""

    def __init__(self, station: Station) -> None:
        self.station = station
        word_list = station.agent.word_list
        cues = media.find_cues(word_list)
        self.files = [*map(media.find_picture, word_list.items), *cues.values()]
        """What the page may fetch, by number: a file's name would give the word away."""
        urls = [f"media/{number}" for number in range(len(self.files))]
        self._picture_urls = urls[: len(word_list.items)]
        self._cue_urls = dict(zip(cues, urls[len(word_list.items) :], strict=True))
        self._staff = Staff(station.settings.state_dir, station.settings.kiosk_pin)
        self._page: Page | None = None
        self._visit: Visit | None = None
        self._notice = ""
        self._marking = False
        self._acted_at = self._metered_at = 0.0
        self._level: View = {}
        station.roster.watch(lambda _: station.agent.call(self._follow_roster))

    def connect(self, page: Page) -> None:
        if self._page:
            self._page.send("replaced", {})
            self.disconnect(self._page)
        self._page = page
        pictures, cues = self._picture_urls, list(self._cue_urls.values())
        page.send(
            "hello", {"token": page.token, "pictures": pictures, "cues": cues, "heard": views.HEARD}
        )
        self.refresh()

    def disconnect(self, page: Page) -> None:
        if page is self._page:
            self._page, self._marking = None, False
            self._staff.lock()
            self.leave()
            self._handle(ev.Pause("page_gone"))

    def act(self, token: str, name: str, arguments: object) -> View:
        if self._page is None or token != self._page.token:
            raise InputError("This page is no longer connected.")
        if name not in ACTIONS or not isinstance(arguments, dict):
            raise InputError("There is no such action.")
        self._marking &= time.monotonic() - self._acted_at < MARKING_LAPSES_S
        self._acted_at = time.monotonic()
        try:
            return ACTIONS[name](self, **arguments) or {}
        except ValidationError:
            raise InputError("The page sent something that the kiosk cannot use.") from None
        finally:
            self.refresh()

    def refresh(self) -> None:
        if self._page:
            self._page.send("view", self._view())

    def show_level(self, hearing: Hearing) -> None:
        low, high = _METER_RANGE_DB
        share = round(min(max((hearing.level_db - low) / (high - low), 0), 1) * 20) / 20
        level, now = {"share": share, "speaking": hearing.speaking}, time.monotonic()
        if self._page and level != self._level and now - self._metered_at >= _METER_EVERY_S:
            self._level, self._metered_at = level, now
            self._page.send("level", level)

    def play(self, samples: Samples) -> None:
        if self._page:
            self._page.send("voice", base64.b64encode(encode(samples, "WAV")).decode())

    @action
    def begin(self, arrival: Arrival) -> View | None:
        agent = self.station.agent
        if self._needs_pin():
            raise InputError("Choose a staff PIN first.")
        if agent.activity is not None:
            raise Busy("Another screening is under way. Wait until it has ended.")
        admitted = admit(self.station, arrival)
        if isinstance(admitted, list):
            return {"missing": admitted}
        self._staff.lock()
        self._visit, self._notice = Visit(self.station, admitted, self), ""
        agent.begin(self._visit)
        return None

    @action
    def leave(self) -> None:
        """From the room check or the last screen. A screening can only be stopped."""
        if self._visit and self._visit.room and not self._visit.finished:
            self.station.agent.cancel()
        if self._visit and self._visit.finished:
            self._visit, self._notice = None, ""

    @action
    def start(self) -> None:
        if self._visit:
            self._visit.start()

    @action
    def presented(self, turn: int) -> None:
        self._handle(ev.Presented(turn))

    @action
    def tap(
        self, button: Literal["repeat", "help", "skip", "adult_spoke", "other_word"], index: int
    ) -> None:
        self._handle(ev.Tap(button, index))

    @action
    def pause(self) -> None:
        self._handle(ev.Pause())

    @action
    def resume(self) -> None:
        self._handle(ev.Resume())

    @action
    def stop(self) -> None:
        self._handle(ev.Stop())

    @action
    def shelve(self) -> None:
        if self._visit and not self._visit.finished and self._visit.screening.phase == "paused":
            self.station.agent.cancel()

    @action
    def confirm(self, child_only: StrictBool) -> None:
        self._handle(ev.Confirm("child_only" if child_only else "others_too"))

    @action
    def mark(self, index: int, places: list[int], mark: Mark | None) -> None:
        if not self._marking:
            raise InputError("Marking is off. Staff can turn it on with the PIN.")
        self._handle(*(ev.Marked(index, place, mark) for place in places))

    @action
    def unlock(self, pin: Pin) -> View:
        self._staff.unlock(pin)
        return views.staff(self.station, self._staff)

    @action
    def lock(self) -> None:
        self._staff.lock()

    @action
    def choose_pin(self, pin: Pin) -> View:
        self._staff.choose_pin(pin)
        return views.staff(self.station, self._staff)

    @action
    def choose_speaker(self, on: StrictBool) -> None:
        self._staff.choose_speaker(on)

    @action
    def choose_marking(self, on: StrictBool) -> None:
        if on:
            self._staff.insist_unlocked()
        self._marking = on

    def _handle(self, *events: ev.Event) -> None:
        if self._visit:
            self._visit.handle(*events)

    def _needs_pin(self) -> bool:
        """Or the first child to find the staff button could choose it, and read the results."""
        return not (self._staff.has_pin or self.station.demo)

    def _follow_roster(self) -> None:
        visit = self._visit
        if visit and (refusal := self.station.roster.refusal(visit.checkpoint.child)):
            self._visit = None
            if not visit.finished:
                self._notice = f"The screening has ended, and nothing is kept. {refusal.text}"
                self.station.agent.cancel()
            self.refresh()

    def _view(self) -> View:
        visit, demo = self._visit, self.station.demo
        view: View = {
            "marking": self._marking,
            "has_pin": self._staff.has_pin,
            "synthetic": self.station.agent.synthetic,
        }
        if visit is None or visit.ending in ("left", "shelved"):
            return view | {
                "screen": "setup" if self._needs_pin() else "start",
                "notice": _SHELVED if visit and visit.ending == "shelved" else self._notice,
                "demo": [asdict(child) for child in demo.children] if demo else [],
            }
        view["child"] = views.child(visit)
        if visit.ending:
            return view | {
                "screen": "done",
                "notice": _UNSAVED if visit.ending == "unsaved" else "",
            }
        cue_urls = self._cue_urls if self._staff.has_speaker else {}
        view |= views.progress(visit.screening, cue_urls)
        view["microphone"] = self.station.agent.listener.source.state
        if visit.room:
            return view | {"screen": "room", "finding": visit.room.finding}
        marks = views.marks(visit.screening) if self._marking else None
        return view | {"screen": "game", "marks": marks}
