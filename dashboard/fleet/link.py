"""The dashboard's end of every topic. One thread stores what arrives, and answers the kiosks."""

import logging
import queue
import secrets
import threading
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from dashboard.errors import Refused, without_data
from dashboard.fleet import intake, rosters
from dashboard.fleet.replays import Replays
from dashboard.storage.database import Database
from dashboard.storage.models import Kiosk
from edge_agent.mqtt.schemas.access import BrokerAccess
from edge_agent.mqtt.schemas.connection import Connection, Incoming, TooLargeError
from edge_agent.mqtt.schemas.control import Command, Receipt, Reply
from edge_agent.mqtt.schemas.topics import Topic

BATCH = 200
MAX_WAITING = 1_000
TICK_S = 0.25
REPLY_WITHIN_S = 10.0
RESEND_ROSTER_S = 30.0

log = logging.getLogger(__name__)

_Device = tuple[str, str]


class Link:
    def __init__(self, database: Database, access: BrokerAccess) -> None:
        self._database = database
        self._inbox: queue.Queue[tuple[Topic, bytes]] = queue.Queue(MAX_WAITING)
        self._connection = Connection(
            access,
            [Topic("+", "+", kind) for kind in ("result", "reply", "status")],
            on_message=self._admit,
            on_connect=self._start_afresh,
        )
        self._changed_sites: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._replies: dict[tuple[str, str, str], queue.SimpleQueue[Reply]] = {}
        self._fault: str | None = None
        self._start_afresh()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="store", daemon=True)

    def _start_afresh(self) -> None:
        """A restarted broker may have lost all that was retained."""
        self._replays = Replays()
        self._receipts: dict[int, int] = {}
        self._rosters: dict[_Device, tuple[int, float]] = {}
        """The version last sent to each kiosk, and when."""
        self._rosters_of: date | None = None

    def start(self) -> None:
        self._thread.start()
        self._connection.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(30)
        self._connection.close()

    def wait_connected(self, timeout: float) -> bool:
        return self._connection.wait_connected(timeout)

    @property
    def problem(self) -> str | None:
        """Why results are not being stored."""
        problem = self._connection.problem
        return problem.text if problem else self._fault

    def roster_changed(self, site: str) -> None:
        self._changed_sites.put(site)

    def command(self, kiosk: Kiosk, **fields: Any) -> Reply:
        """Never retained or repeated: it must not open a microphone later."""
        command = Command(id=secrets.token_hex(12), time=datetime.now(UTC), **fields)
        key = (kiosk.site, kiosk.device, command.id)
        self._replies[key] = queue.SimpleQueue()
        try:
            topic = Topic(kiosk.site, kiosk.device, "command")
            if not kiosk.connected or self._connection.publish(topic, command) is None:
                raise Refused("That kiosk is not connected.")
            return self._replies[key].get(timeout=REPLY_WITHIN_S)
        except queue.Empty:
            raise Refused("The kiosk did not answer.") from None
        finally:
            del self._replies[key]

    def _admit(self, message: Incoming) -> None:
        topic = Topic.parse(message.topic)
        if topic.kind == "reply":
            with suppress(ValidationError, KeyError):
                reply = Reply.model_validate_json(message.payload)
                self._replies[topic.site, topic.device, reply.id].put(reply)
        elif message.payload or topic.kind == "result":  # an empty one clears a retained status
            # Waiting slows the broker down. What is dropped all the same comes back by replay.
            with suppress(queue.Full):
                self._inbox.put((topic, message.payload[: intake.MAX_MESSAGE_BYTES + 1]), timeout=2)

    def _work(self) -> None:
        batch: list[intake.Incoming] = []
        asked_at = 0.0
        while not self._stopping.is_set():
            try:
                batch = batch or self._take()
                if batch:
                    self._store(batch)
                    batch = []
                self._send_rosters()
                if self._inbox.empty() and time.monotonic() - asked_at > TICK_S:
                    asked_at = time.monotonic()
                    self._ask_for_missing()
                self._fault = None
            except Exception as error:
                if not self._fault:
                    log.error("Results cannot be stored:\n%s", without_data(error))
                self._fault = "The database cannot be written to; its disk may be full."
                self._rosters_of = None
                self._stopping.wait(1)

    def _take(self) -> list[intake.Incoming]:
        batch = []
        with suppress(queue.Empty):
            batch.append(intake.parse(*self._inbox.get(timeout=TICK_S)))
            while len(batch) < BATCH:
                batch.append(intake.parse(*self._inbox.get(timeout=0.005)))
        return batch

    def _store(self, batch: list[intake.Incoming]) -> None:
        try:
            with self._database.write() as session:
                changes = intake.store(session, batch)
        except OperationalError:
            raise
        except Exception as error:
            # One message that the database cannot take must not hold up the others.
            if len(batch) > 1:
                self._store(batch[: len(batch) // 2])
                self._store(batch[len(batch) // 2 :])
            elif isinstance(batch[0].content, intake.Unusable):
                raise
            else:
                log.error("A message could not be stored:\n%s", without_data(error))
                self._store([batch[0]._replace(content=intake.Unusable("It cannot be stored."))])
        else:
            self._answer(changes)

    def _answer(self, changes: intake.Changes) -> None:
        """Only now that the commit is done may a receipt go out."""
        now = time.monotonic()
        self._replays.advanced(changes.advanced, now)
        waiting = {(kiosk.site, kiosk.device) for kiosk in changes.kiosks if kiosk.status.backlog}
        for journal in changes.journals:
            device = (journal.site, journal.device)
            if self._receipts.get(journal.id) != journal.stored or device in waiting:
                receipt = Receipt(journal=journal.name, seq=journal.stored, id=journal.stored_uid)
                if self._connection.publish(Topic(*device, "receipt"), receipt, retain=True):
                    self._receipts[journal.id] = journal.stored
        for kiosk in changes.kiosks:
            version, sent_at = self._rosters.get((kiosk.site, kiosk.device), (-1, 0.0))
            held = kiosk.roster_version or 0
            if held > version or (held < version and now - sent_at > RESEND_ROSTER_S):
                self._rosters.pop((kiosk.site, kiosk.device), None)
                changes.roster_sites.add(kiosk.site)
        for site in changes.roster_sites:
            self.roster_changed(site)

    def _send_rosters(self) -> None:
        if not self._connection.connected:
            return
        sites = {self._changed_sites.get() for _ in range(self._changed_sites.qsize())}
        if self._rosters_of != date.today():  # children grow older
            self._rosters_of = date.today()
            with self._database.read() as session:
                sites.update(session.scalars(select(Kiosk.site).distinct()))
        for site in sites:
            with self._database.write() as session:
                roster = rosters.current(session, site)
                devices = session.scalars(select(Kiosk.device).filter_by(site=site)).all()
            payload = roster.model_dump_json(exclude_defaults=True).encode()
            for device in devices:
                if self._rosters.get((site, device), (-1,))[0] != roster.version:
                    self._rosters[site, device] = (roster.version, time.monotonic())
                    try:
                        self._connection.publish(
                            Topic(site, device, "roster"), payload, retain=True
                        )
                    except TooLargeError as error:
                        log.error("The broker does not take the roster of %s: %s", site, error)

    def _ask_for_missing(self) -> None:
        if self._connection.connected:
            with self._database.read() as session:
                for topic, request in self._replays.due(session, time.monotonic()):
                    self._connection.publish(topic, request)
