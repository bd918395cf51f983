"""A read-only subscriber that misses nothing: it fills each gap by replay, and drops repeats."""

import logging
import queue
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from pydantic import TypeAdapter, ValidationError

from edge_agent.mqtt.schemas.access import BrokerAccess
from edge_agent.mqtt.schemas.connection import Connection, Incoming
from edge_agent.mqtt.schemas.control import Replay, Status
from edge_agent.mqtt.schemas.results import Result, ResultPayload, Tombstone
from edge_agent.mqtt.schemas.topics import Topic

ASK_AGAIN_S = 2.0
ASK_AT_ONCE = 500
"""Half of what Mosquitto queues for one subscriber before it drops messages."""

log = logging.getLogger(__name__)


class Heard(NamedTuple):
    topic: Topic
    message: Result | Tombstone | Status


@dataclass
class Coverage:
    """Which numbers of one journal have arrived."""

    complete: int
    """All up to here."""
    last: int = 0
    beyond: set[int] = field(default_factory=set)
    asked_until: int | None = None
    quiet_since: float = field(default_factory=time.monotonic)

    def add(self, seq: int) -> None:
        self.last = max(self.last, seq)
        if seq > self.complete:
            self.beyond.add(seq)
        self.skip_to(self.complete)

    def skip_to(self, complete: int) -> None:
        before = self.complete
        self.complete = max(self.complete, complete)
        while self.complete + 1 in self.beyond:
            self.complete += 1
            self.beyond.remove(self.complete)
        if self.complete > before:
            self.quiet_since = time.monotonic()
        if self.asked_until is not None and self.complete >= self.asked_until:
            self.asked_until, self.quiet_since = None, 0  # answered in full, so ask on at once

    def first_gap(self) -> tuple[int, int] | None:
        wanted = range(self.complete + 1, min(self.last, self.complete + ASK_AT_ONCE) + 1)
        missing = [seq for seq in wanted if seq not in self.beyond]
        return (missing[0], missing[-1]) if missing else None


class Subscriber:
    """With `history`, it also fetches what the kiosks sent before it started."""

    def __init__(
        self, access: BrokerAccess, site: str = "+", device: str = "+", *, history: bool = False
    ) -> None:
        self._history = history
        self._inbox: queue.Queue[Incoming] = queue.Queue(10_000)
        self._entries: TypeAdapter[Result | Tombstone] = TypeAdapter(ResultPayload)
        self._seen: set[tuple[str, str]] = set()
        self._offline: set[Topic] = set()
        self._journals: dict[tuple[Topic, str], Coverage] = {}
        self._asked_at = 0.0
        topics = [Topic(site, device, "status"), Topic(site, device, "result")]
        self.connection = Connection(access, topics, on_message=self._inbox.put)

    def __enter__(self) -> Self:
        """Wait for the subscriptions, or raise `ConnectionError` with the cause."""
        if problem := self.connection.start_or_explain():
            raise ConnectionError(problem.text)
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def listen(self, timeout: float | None = None) -> Iterator[Heard]:
        """Yield statuses, and each entry once, until `timeout` seconds have passed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while deadline is None or time.monotonic() < deadline:
            self._ask_for_gaps()
            try:
                if heard := self._read(self._inbox.get(timeout=0.25)):
                    yield heard
            except queue.Empty:
                continue

    def next_result(self, timeout: float = 60) -> Result:
        for _, message in self.listen(timeout):
            if isinstance(message, Result):
                return message
        raise TimeoutError(f"no result reached the subscriber in {timeout:g} s")

    def _read(self, incoming: Incoming) -> Heard | None:
        try:
            topic = Topic.parse(incoming.topic)
            kiosk = topic._replace(kind="replay")
            if topic.kind == "status":
                status = Status.model_validate_json(incoming.payload)
                self._note_status(kiosk, status, incoming.retained)
                return Heard(topic, status)
            entry = self._entries.validate_json(incoming.payload)
        except ValidationError:
            if incoming.payload:
                log.warning("Ignored a malformed message on %r", incoming.topic)
            return None
        if entry.device != topic.device:
            log.warning("Ignored a message on %r that names another device", incoming.topic)
            return None
        self._coverage(kiosk, entry.journal, entry.seq - 1).add(entry.seq)
        if (entry.type, entry.id) in self._seen:
            return None
        self._seen.add((entry.type, entry.id))
        return Heard(topic, entry)

    def _note_status(self, kiosk: Topic, status: Status, retained: bool) -> None:
        (self._offline.discard if status.online else self._offline.add)(kiosk)
        for span in status.spans():
            coverage = self._coverage(kiosk, span.journal, span.seq)
            coverage.last = span.seq
            coverage.skip_to(span.first_seq - 1)
            if retained and self._history:
                coverage.quiet_since = 0

    def _coverage(self, kiosk: Topic, journal: str, before_now: int) -> Coverage:
        start = 0 if self._history else before_now
        return self._journals.setdefault((kiosk, journal), Coverage(start))

    def _ask_for_gaps(self) -> None:
        now = time.monotonic()
        if now - self._asked_at < 0.2:
            return
        self._asked_at = now
        for (kiosk, journal), coverage in self._journals.items():
            due = now - coverage.quiet_since >= ASK_AGAIN_S and kiosk not in self._offline
            if due and (gap := coverage.first_gap()):
                coverage.quiet_since, coverage.asked_until = now, gap[1]
                self.connection.publish(kiosk, Replay(journal=journal, seq=gap[0], until=gap[1]))
