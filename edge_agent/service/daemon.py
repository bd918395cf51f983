"""The one place where the agent, the journal, the roster, the broker and the page meet."""

import ctypes
import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from edge_agent.agent import Activity, Agent
from edge_agent.audio.microphone import FAULTS, Microphone
from edge_agent.audio.sources import Source
from edge_agent.errors import InputError
from edge_agent.kept import Kept
from edge_agent.kiosk import serve_page
from edge_agent.kiosk.demo import Demo
from edge_agent.mqtt.journal import Journal, JournalError
from edge_agent.mqtt.link import Link, broker_access
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.schemas.control import Command, Status
from edge_agent.mqtt.schemas.results import Reason, Result, Screening
from edge_agent.screening.panel import Panel
from edge_agent.screening.wordlist import load_word_list
from edge_agent.service.clock import ClockWatch
from edge_agent.service.lock import claim
from edge_agent.service.models import ModelStore, chosen_bundles
from edge_agent.settings import Settings

CHORES_EVERY_S = 1.0
RETRY_EVERY_S = 10.0
EXPIRE_EVERY_S = 600.0
_ROSTER_WAIT_S = 3.0
_COMMAND_WAIT_S = 2.0
_BUSY = Reason(code="busy", text="A screening or a room check is under way.")

log = logging.getLogger(__name__)


def _release_free_memory() -> None:
    """glibc would hold on to the megabytes that loading a model or a screening has freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class Service:
    """Enter it, then call `run` or `screen_once`: the caller's thread becomes the agent's loop.

    With `once`, it takes no commands and serves neither the page nor metrics.
    """

    def __init__(
        self,
        settings: Settings,
        source: Source | None = None,
        *,
        synthetic: bool = False,
        once: bool = False,
        demo: Demo | None = None,
    ) -> None:
        self.settings = settings
        self.settings_problem: Reason | None = None
        self.page_url: str | None = None
        self._source = source or Microphone(settings.microphone)
        self._synthetic, self._once, self._demo = synthetic, once, demo
        self._clock = ClockWatch()
        self._models = ModelStore(settings.state_dir)
        self._model_stamp = self._models.stamp()
        self._model_problem: Reason | None = None
        self._unattended: tuple[Activity, str | None] | None = None
        self._ending: Result | Exception | None = None
        self._noticed: tuple = ()
        self._disk_problem: Reason | None = None
        self._chores_at = self._retried_at = self._expired_at = time.monotonic()

    def __enter__(self) -> Self:
        settings = self.settings
        broker_access(settings)
        word_list = load_word_list(settings.words)
        with ExitStack() as parts:
            parts.enter_context(claim(settings.state_dir))
            self.agent = Agent(
                self._first_panel(),
                word_list,
                self._source,
                self._record,
                self._clock.check,
                synthetic=self._synthetic,
            )
            parts.callback(self._source.close)
            self.journal = parts.enter_context(Journal(settings.state_dir, settings.device))
            self.roster = StoredRoster(settings.state_dir)
            self.kept = Kept(settings, self.roster)
            self.link = Link(
                settings, self.journal, self.roster, health=self._health, obey=self._obey
            )
            if not self._once:
                self._open_servers(parts)
            parts.enter_context(self.link)
            parts.callback(self._wind_down)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.step()

    def step(self) -> None:
        """Go round once. It never waits for the broker."""
        if self._unattended and self.agent.activity is not self._unattended[0]:
            self._unattended = None
        if self._unattended and (refusal := self.roster.refusal(self._unattended[1])):
            self._ending = InputError(refusal.text)
            self.agent.cancel()
        self.agent.step()
        if (now := time.monotonic()) - self._chores_at >= CHORES_EVERY_S:
            self._chores_at = now
            self._do_chores(now)
        clock, idle = self._clock, self.agent.activity is None
        state = (self._source.state, idle, clock.synced, clock.problem, self._model_stamp)
        if state != self._noticed:
            self._noticed = state
            self.link.wake()
            if idle:
                _release_free_memory()

    def screen_once(
        self,
        child: str | None = None,
        age: float | None = None,
        on_listening: Callable[[], object] = lambda: None,
    ) -> Result:
        """The caller vouches for consent, unless the roster says otherwise.

        The result is in the journal on return; `deliver` waits until the broker has it.
        """
        if child:
            self.link.wait_connected(_ROSTER_WAIT_S)  # for a withdrawal that is waiting there
        if refusal := self._begin(child, age):
            raise (OSError if refusal == self.journal.refusal() else InputError)(refusal.text)
        has_listened = False
        while self.agent.activity is not None:
            if not has_listened and self._source.state in ("listening", "muted"):
                has_listened = True
                on_listening()
            if not has_listened and self._source.state == "missing":
                raise InputError(f"cannot listen: {self._source.problem}")
            self.step()
        if not isinstance(self._ending, Result):
            raise self._ending or InputError("the screening was cancelled")
        return self._ending

    def deliver(self, result: Result) -> None:
        self.link.wait_until_sent(result, self.settings.publish_timeout_s)

    def _open_servers(self, parts: ExitStack) -> None:
        self.page_url = parts.enter_context(
            serve_page(self.settings, self.agent, self.journal, self.roster, self.kept, self._demo)
        )
        if port := self.settings.metrics_port:
            from edge_agent.service.metrics import render, serve_metrics

            link = self.link
            parts.enter_context(serve_metrics(port, lambda: render(link.status(), link.connected)))

    def _wind_down(self) -> None:
        self.agent.cancel()
        self.journal.retry_unsaved()
        if self.journal.unsaved:
            log.error("Stopping with a result that could not be written; screen that child again")

    def _first_panel(self) -> Panel:
        try:
            return Panel.load(chosen_bundles(self.settings))
        except InputError as error:
            if self._once or self.settings.model or self._model_stamp is None:
                raise
            self._note_model_problem(error, "The shipped model is used instead.")
            return Panel.load()

    def _note_model_problem(self, error: InputError, consequence: str) -> None:
        self._model_problem = Reason(code="model", text=f"{str(error)[:1000]}. {consequence}")
        log.error("%s", self._model_problem.text)

    def _do_chores(self, now: float) -> None:
        self._clock.check()
        if (disk_problem := self.journal.refusal()) != self._disk_problem:
            self._disk_problem = disk_problem
            self.link.wake()
        if now - self._retried_at >= RETRY_EVERY_S:
            self._retried_at = now
            self.journal.retry_unsaved()
            self.roster.retry()
        if self.agent.activity is not None:
            return
        self._switch_model()
        if (elapsed := now - self._expired_at) >= EXPIRE_EVERY_S:
            self._expired_at = now
            self.kept.expire()
            try:
                self.journal.grow_older(elapsed, self.settings.journal_days * 86_400)
            except JournalError as error:
                log.warning("%s", error)

    def _switch_model(self) -> None:
        if self.settings.model or (stamp := self._models.stamp()) == self._model_stamp:
            return
        try:
            self.agent.panel = Panel.load(chosen_bundles(self.settings))
            self._model_problem = None
            log.info("Now using the model %s", self.agent.panel.versions[0].name)
        except InputError as error:
            self._note_model_problem(error, "The earlier model stays in use.")
        self._model_stamp = stamp

    def _record(self, screening: Screening) -> None:
        if refusal := self.roster.refusal(screening.child):
            log.warning("A screening was discarded. %s", refusal.text)
            self._ending = InputError(refusal.text)
            return
        try:
            self._ending = result = self.journal.append(screening)
            log.log(logging.DEBUG if self._once else logging.INFO, "Journalled no. %d", result.seq)
        except JournalError as error:
            log.error("A result is held in memory: %s", error)
            self._ending = error
            if not self._unattended:
                raise  # the page then keeps its checkpoint, and tells the adult

    def _health(self) -> Status:
        state, cause = self._source.state, self._source.problem
        problems = [self._clock.problem, self._model_problem, self.settings_problem]
        if state in FAULTS:
            problems.append(Reason(code=f"microphone_{state}", text=f"{cause[:1000]}."))
        return Status(
            online=True,
            microphone=state,
            screening=self.agent.activity is not None,
            clock_synced=self._clock.synced,
            models=self.agent.panel.versions,
            overruns=self.agent.listener.ring.overruns,
            problems=[problem for problem in problems if problem],
        )

    def _obey(self, command: Command) -> Reason | None:
        """Called on the link's thread."""
        if self._once:
            return _BUSY
        answer = self.agent.call(lambda: self._carry_out(command))
        try:
            return answer.result(_COMMAND_WAIT_S)
        except TimeoutError:
            return _BUSY if answer.cancel() else answer.result()

    def _carry_out(self, command: Command) -> Reason | None:
        if command.action == "cancel":
            if self.agent.activity is None:
                return Reason(code="idle", text="No screening is under way.")
            self.agent.cancel()
            return None
        if not command.consent:
            return Reason(code="no_consent", text="A screening needs consent.")
        return self._begin(command.child, command.age)

    def _begin(self, child: str | None, age: float | None) -> Reason | None:
        if refusal := self.roster.refusal(child) or self.journal.refusal():
            return refusal
        if self.agent.activity is not None:
            return _BUSY
        if self._source.state == "missing":
            return Reason(code="microphone_missing", text=f"{self._source.problem[:1000]}.")
        if age is None and child and (listed := self.roster.lookup(child)):
            age = listed.age
        settings, self._ending = self.settings, None
        activity = self.agent.begin_unattended(
            child, age, settings.silence_timeout_s, prompted=settings.words is not None
        )
        self._unattended = (activity, child)
        return None
