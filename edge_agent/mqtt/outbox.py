"""Decides which journal entries go to the broker next, and notes what became of them."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, islice

from edge_agent.mqtt.journal import Journal, JournalError, is_tombstone
from edge_agent.mqtt.numbering import Place
from edge_agent.mqtt.schemas.connection import Ticket, TooLargeError
from edge_agent.mqtt.schemas.control import Replay
from edge_agent.mqtt.schemas.results import Reason

WINDOW = 20
RETRY_REFUSED_S = 60.0
BREAKS_TO_BLAME = 3

log = logging.getLogger(__name__)


class Outbox:
    """For one thread. New entries go before replays, and a refused one holds up no other."""

    def __init__(self, journal: Journal, publish: Callable[[bytes], Ticket | None]) -> None:
        self.problem: Reason | None = None
        self._journal = journal
        self._publish = publish
        self._in_flight: dict[Ticket, Place] = {}
        self._acknowledged: set[Place] = set()
        self._tombstones: set[Place] = set()
        self._replays: dict[Place, None] = {}
        self._refused: dict[Place, float] = {}
        """When each may be tried again."""
        self._breaks: dict[Place, int] = {}
        """How many connections broke with this entry in flight."""

    def replay(self, request: Replay) -> None:
        """Requests queue and merge, so that asking again and again cannot starve the end."""
        for span in self._journal.spans():
            if span.journal == request.journal:
                last = span.seq if request.until is None else min(span.seq, request.until)
                for seq in range(max(request.seq, span.first_seq), last + 1):
                    self._replays[Place(span.journal, seq)] = None

    def acknowledged(self, ticket: Ticket, refusal: str | None) -> None:
        if (place := self._in_flight.pop(ticket, None)) is None:
            return
        self._breaks.pop(place, None)
        if refusal:
            self._refuse(place, "publish_denied", f"The broker refused a result ({refusal})")
            return
        self._acknowledged.add(place)
        self._forgive(place)

    def disconnected(self) -> None:
        """A broker may answer an oversized message only by hanging up."""
        for place in self._in_flight.values():
            self._breaks[place] = self._breaks.get(place, 0) + 1
            if self._breaks[place] >= BREAKS_TO_BLAME and len(self._in_flight) == 1:
                cause = "The broker hangs up on a result, which may be over its size limit"
                self._refuse(place, "publish_too_large", cause)
        self._in_flight.clear()

    def is_refused(self, place: Place) -> bool:
        return place in self._refused

    def record(self) -> None:
        if self._acknowledged:
            with suppress(JournalError):  # remembered here, and at worst sent again next run
                self._journal.mark_sent(self._acknowledged, self._tombstones)
                self._tombstones -= self._acknowledged
                self._acknowledged.clear()

    def pump(self) -> None:
        while len(self._in_flight) <= WINDOW // 2 and (places := self._due()):
            for place in places:
                # After a break, suspects go alone, to learn which of them caused it.
                alone = self._breaks.keys() & {place, *self._in_flight.values()}
                if (alone and self._in_flight) or not self._send(place):
                    return

    def _due(self) -> list[Place]:
        now = time.monotonic()
        waiting = {place for place, retry in self._refused.items() if retry > now}
        busy = waiting | self._acknowledged | set(self._in_flight.values())
        room = WINDOW - len(self._in_flight)
        new = [place for place in self._journal.unsent(room + len(busy)) if place not in busy]
        asked = chain(self._refused, self._replays)
        again = islice((place for place in asked if place not in busy), room)
        return list(dict.fromkeys([*new, *again]))[:room]

    def _send(self, place: Place) -> bool:
        """False if there is no connection."""
        if payload := self._journal.payload(place):
            try:
                if (ticket := self._publish(payload)) is None:
                    return False
                self._in_flight[ticket] = place
                if is_tombstone(payload):
                    self._tombstones.add(place)
            except TooLargeError as error:
                self._refuse(place, "publish_too_large", f"A result for the broker has {error}")
        else:
            self._forgive(place)
        self._replays.pop(place, None)
        return True

    def _forgive(self, place: Place) -> None:
        self._refused.pop(place, None)
        if not self._refused:
            self.problem = None

    def _refuse(self, place: Place, code: str, cause: str) -> None:
        if self.problem is None or self.problem.code != code:
            log.warning("%s", cause)
        self.problem = Reason(code=code, text=f"{cause}. It is kept, and will be sent again.")
        self._refused[place] = time.monotonic() + RETRY_REFUSED_S
