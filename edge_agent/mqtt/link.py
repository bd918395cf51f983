"""The kiosk's end of every topic. All its work is on one thread, never on paho's."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Self

from pydantic import ValidationError

from edge_agent import __version__
from edge_agent.errors import InputError
from edge_agent.mqtt import home_assistant
from edge_agent.mqtt.commands import CommandDesk, Obey
from edge_agent.mqtt.inbox import LIMITS, Inbox
from edge_agent.mqtt.journal import Journal, JournalError
from edge_agent.mqtt.numbering import Place
from edge_agent.mqtt.outbox import Outbox
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.schemas.access import AccessError, BrokerAccess
from edge_agent.mqtt.schemas.connection import Connection, Incoming, Ticket
from edge_agent.mqtt.schemas.control import Receipt, Replay, Roster, Status
from edge_agent.mqtt.schemas.results import Reason, Result
from edge_agent.mqtt.schemas.topics import Kind, Topic
from edge_agent.settings import Settings

LAST_WILL = b'{"online":false}'
HEARTBEAT_S = 60.0
MIN_STATUS_GAP_S = 0.2
EVENTS_AT_ONCE = 200

log = logging.getLogger(__name__)


class DeliveryError(OSError):
    """The broker does not have the result, which stays in the journal."""


def broker_access(settings: Settings) -> BrokerAccess:
    try:
        return BrokerAccess.from_url(
            settings.broker,
            credentials=settings.broker_credentials,
            username=settings.broker_username,
            password=settings.broker_password,
            ca=settings.broker_ca,
            cert=settings.broker_cert,
            key=settings.broker_key,
            plaintext=settings.broker_plaintext,
        )
    except AccessError as error:
        raise InputError(str(error)) from error


def _takes_no_commands(_: object) -> Reason:
    return Reason(code="busy", text="This kiosk is not taking commands.")


class Link:
    """`health` gives the part of the status that only the agent knows."""

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        roster: StoredRoster,
        *,
        health: Callable[[], Status] = lambda: Status(online=True),
        obey: Obey = _takes_no_commands,
    ) -> None:
        self._settings, self._journal, self._roster = settings, journal, roster
        self._health = health
        self._topic = partial(Topic, settings.site, settings.device)
        self._desk = CommandDesk(settings.state_dir, obey)
        self._events: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._inbox = Inbox()
        self._connection = Connection(
            broker_access(settings),
            [self._topic(kind) for kind in LIMITS],
            on_message=self._admit,
            on_connect=lambda: self._events.put(self._connected),
            on_disconnect=lambda: self._events.put(self._disconnected),
            on_ack=lambda *ack: self._events.put(partial(self._acknowledged, *ack)),
            will=(self._topic("status"), LAST_WILL),
        )
        self._outbox = Outbox(journal, partial(self._connection.publish, self._topic("result")))
        self._online = self._closing = self._status_stale = False
        self._reported: Status | None = None
        self._reported_at = self._twin_until = 0.0
        self._stamps: deque[datetime | None] = deque(maxlen=500)
        self._ignored: dict[Kind, Reason] = {}
        self._farewell: Ticket | None = None
        self._progress = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="link", daemon=True)
        journal.listeners.append(self.wake)
        roster.watch(lambda changed: journal.erase(changed.erased, changed.erased_results))

    def start(self) -> Self:
        self._thread.start()
        self._connection.start()
        return self

    __enter__ = start

    def close(self) -> None:
        """A clean disconnect sends no will, so say goodbye first."""
        self._events.put(None)
        self._thread.join(3)
        self._connection.close()
        self._journal.listeners.remove(self.wake)

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        return self._connection.connected

    def wake(self) -> None:
        """Look for new entries and a changed status. The journal calls this itself."""
        self._events.put(lambda: None)

    def wait_connected(self, timeout: float) -> bool:
        """Wait until connected, with a retained roster applied, or until an attempt has failed."""
        deadline = time.monotonic() + timeout
        with self._progress:
            while not (self._online or self._connection.problem) and time.monotonic() < deadline:
                self._progress.wait(0.02)
        return self._online

    def wait_until_sent(self, result: Result, timeout: float) -> None:
        place = Place(result.journal, result.seq)

        def settled() -> bool:
            return self._journal.is_sent(result.id) or self._outbox.is_refused(place)

        with self._progress:
            self._progress.wait_for(settled, timeout)
        if not self._journal.is_sent(result.id):
            problem = self._outbox.problem or self._connection.problem
            cause = problem.text if problem else f"The broker did not answer in {timeout:g} s."
            raise DeliveryError(f"{cause} The result is in the journal; the next run sends it.")

    def status(self) -> Status:
        health = self._health()
        problems = [
            *health.problems,
            *self._journal.problems(),
            *self._roster.problems(),
            *self._ignored.copy().values(),
            self._connection.problem,
            self._outbox.problem,
        ]
        if time.monotonic() < self._twin_until:
            text = "Another kiosk uses this name, as after cloning a card. Give each its own."
            problems.append(Reason(code="duplicate_device", text=text))
        known: dict[str, object] = {"software": __version__, "roster_version": self._roster.version}
        try:
            *older, current = self._journal.spans()
            known |= current.model_dump()
            known |= {"older_journals": older, "backlog": self._journal.backlog()}
        except JournalError as error:  # the status matters most when the card is dying
            problems.append(Reason(code="journal_unreadable", text=f"{str(error)[:1000]}."))
        return health.model_copy(update=known | {"problems": list(filter(None, problems))})

    def _admit(self, message: Incoming) -> None:
        kind = Topic.parse(message.topic).kind
        if len(message.payload) > (limit := LIMITS[kind].max_bytes):
            self._events.put(partial(self._ignore, kind, f"over {limit} bytes"))
        elif message.payload and self._inbox.put(kind, message):
            self._events.put(lambda: self._handle(kind, self._inbox.take(kind)))

    def _work(self) -> None:
        while not self._closing:
            try:
                self._take_events(MIN_STATUS_GAP_S if self._status_stale else HEARTBEAT_S / 4)
                self._outbox.record()
                if self._online and not self._closing:
                    try:
                        self._outbox.pump()
                    finally:
                        self._report()
            except Exception:
                log.exception("The link to the broker met an error, and carries on")
                time.sleep(0.5)
            with self._progress:
                self._progress.notify_all()
        self._say_goodbye()

    def _take_events(self, wait_s: float) -> None:
        try:
            for taken in range(EVENTS_AT_ONCE):
                if (event := self._events.get(not taken, wait_s)) is None:
                    self._closing = True
                    return
                event()
        except queue.Empty:
            return

    def _say_goodbye(self) -> None:
        status = self.status().model_copy(update={"online": False, "time": datetime.now(UTC)})
        self._farewell = self._connection.publish(self._topic("status"), status, retain=True)
        deadline = time.monotonic() + 2
        while self._farewell and self.connected and time.monotonic() < deadline:
            self._take_events(0.1)
        self._outbox.record()

    def _connected(self) -> None:
        self._online = True
        self._reported = None  # a restarted broker may have lost the retained status
        if self._settings.home_assistant:
            self._connection.publish(*home_assistant.discovery(self._topic("status")), retain=True)

    def _disconnected(self) -> None:
        self._online = False
        self._outbox.disconnected()

    def _acknowledged(self, ticket: Ticket, refusal: str | None) -> None:
        if ticket == self._farewell:
            self._farewell = None
        self._outbox.acknowledged(ticket, refusal)

    def _report(self) -> None:
        since = time.monotonic() - self._reported_at
        self._status_stale = since < MIN_STATUS_GAP_S
        if self._status_stale:
            return
        status = self.status()
        if status != self._reported or since >= HEARTBEAT_S:
            stamped = status.model_copy(update={"time": datetime.now(UTC)})
            self._reported, self._reported_at = status, time.monotonic()
            self._stamps.append(stamped.time)
            self._connection.publish(self._topic("status"), stamped, retain=True)

    def _handle(self, kind: Kind, message: Incoming) -> None:
        try:
            if kind == "roster":
                self._roster.apply(Roster.model_validate_json(message.payload))
            elif kind == "receipt":
                self._journal.take_receipt(Receipt.model_validate_json(message.payload))
            elif kind == "replay" and not message.retained:
                self._outbox.replay(Replay.model_validate_json(message.payload))
            elif kind == "status" and not message.retained:
                self._hear_own_status(Status.model_validate_json(message.payload))
            elif kind == "command" and not self._closing:
                reply = self._desk.answer(message.payload, message.retained)
                if reply is None:
                    self._ignore(kind, "it has no usable id")
                else:
                    self._connection.publish(self._topic("reply"), reply)
            self._ignored.pop(kind, None)
        except ValidationError as error:
            first = error.errors()[0]
            self._ignore(kind, ": ".join([*map(str, first["loc"]), first["msg"]])[:200])

    def _hear_own_status(self, heard: Status) -> None:
        if not heard.online:
            self._reported = None  # the late will of a connection that we have replaced
        elif heard.time not in self._stamps:
            self._twin_until = time.monotonic() + 3 * HEARTBEAT_S

    def _ignore(self, kind: Kind, cause: str) -> None:
        text = f"A {kind} message was ignored: {cause}."
        log.warning("%s", text)
        if kind == "roster":  # it may have held a withdrawal, so somebody must know
            self._ignored[kind] = Reason(code="roster_refused", text=text)
