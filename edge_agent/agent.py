"""The agent's loop: it listens for one activity at a time, and hands each screening on."""

import queue
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Protocol, TypeVar

from edge_agent.audio.listener import Hearing, Listener
from edge_agent.audio.sources import Source
from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.results import Assessment, Screening, SpeechTask
from edge_agent.screening.panel import Panel
from edge_agent.screening.unattended import UnattendedScreening
from edge_agent.screening.wordlist import WordList

_IDLE_WAIT_S = 0.5

T = TypeVar("T")


class Activity(Protocol):
    """A screening or a room check. The agent calls it only on the loop's thread."""

    @property
    def task(self) -> SpeechTask | None:
        """What to listen for now. None keeps the microphone closed."""

    @property
    def finished(self) -> bool: ...

    def advance(self, hearing: Hearing) -> None:
        """Called about 30 times a second while the microphone is open, and twice while closed."""

    def abort(self) -> None:
        """It was cancelled, or the agent is stopping."""


class Busy(InputError):
    """Another activity is under way."""


class Agent:
    """Other threads may read its attributes, but act on it only through `call`."""

    def __init__(
        self,
        panel: Panel,
        word_list: WordList,
        source: Source,
        on_screening: Callable[[Screening], object],
        clock_synced: Callable[[], bool] = lambda: False,
        *,
        synthetic: bool = False,
    ) -> None:
        self.panel = panel
        """An activity keeps the one that it began with, so this can be replaced at any time."""
        self.word_list = word_list
        self.listener = Listener(source)
        self.synthetic = synthetic
        self.activity: Activity | None = None
        self.progressed = time.monotonic()
        """When the loop last went round."""
        self._on_screening = on_screening
        self._clock_synced = clock_synced
        self._calls: queue.SimpleQueue[tuple[Callable[[], object], Future]] = queue.SimpleQueue()

    def call(self, action: Callable[[], T]) -> "Future[T]":
        """Run an action on the loop's thread, from any thread."""
        future: Future[T] = Future()
        self._calls.put((action, future))
        return future

    def begin(self, activity: Activity) -> None:
        if self.activity is not None:
            raise Busy("a screening or a room check is already under way")
        self.activity = activity
        self.listener.listen_for(activity.task)

    def begin_unattended(
        self,
        child: str | None,
        age: float | None,
        silence_timeout_s: float,
        *,
        prompted: bool = False,
    ) -> UnattendedScreening:
        """The caller has checked the consent.

        Models that need no prompts hear free speech, unless `prompted` asks for the word list.
        """
        word_list = self.word_list if prompted or self.panel.needs_prompts else None
        screening = UnattendedScreening(
            self.panel,
            word_list.items if word_list else (),
            age,
            lambda assessment: self.publish(assessment, child, age, word_list),
            silence_timeout_s if self.listener.source.live else None,
        )
        self.begin(screening)
        return screening

    def cancel(self) -> None:
        activity, self.activity = self.activity, None
        self.listener.listen_for(None)
        if activity is not None:
            activity.abort()

    def publish(
        self,
        assessment: Assessment,
        child: str | None,
        age: float | None,
        word_list: WordList | None,
        *,
        walk_in: bool = False,
        screening_id: str | None = None,
    ) -> Screening:
        """Stamp an assessment and hand it to the journal, which keeps one of each id."""
        screening = Screening(
            **dict(assessment),
            id=screening_id or str(uuid.uuid4()),
            time=datetime.now(UTC).replace(microsecond=0),
            clock_synced=self._clock_synced(),
            child=child,
            age=age,
            walk_in=walk_in,
            word_list=word_list.version if word_list else None,
            synthetic=self.synthetic,
        )
        self._on_screening(screening)
        return screening

    def step(self) -> None:
        """Go round once. It waits half a second at the most."""
        self._serve_calls(0 if self.listener.is_open else _IDLE_WAIT_S)
        try:
            self._follow_activity()
            hearing = self.listener.poll()
            if self.activity is not None:
                self.activity.advance(hearing)
                self._follow_activity()
        except BaseException:
            self.cancel()  # or the microphone would outlive the loop, if that is on a thread
            raise
        self.progressed = time.monotonic()

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                self.step()
        finally:
            self.cancel()

    def _follow_activity(self) -> None:
        if self.activity is not None and self.activity.finished:
            self.activity = None
        self.listener.listen_for(self.activity.task if self.activity else None)

    def _serve_calls(self, wait_s: float) -> None:
        while True:
            try:
                action, future = self._calls.get(timeout=wait_s)
            except queue.Empty:
                return
            wait_s = 0
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(action())
                except Exception as error:
                    future.set_exception(error)
