"""Messages on their way from the network thread to the link's, within bounds."""

import threading
from collections import deque
from typing import NamedTuple

from edge_agent.mqtt.schemas.connection import Incoming
from edge_agent.mqtt.schemas.topics import Kind


class Limit(NamedTuple):
    max_bytes: int
    max_waiting: int


LIMITS: dict[Kind, Limit] = {
    # In the order of subscribing. A retained roster and receipt thus come before any result
    # leaves, and can erase or renumber it first.
    "roster": Limit(4_000_000, 3),
    "receipt": Limit(4096, 200),
    "status": Limit(65_536, 20),
    "replay": Limit(4096, 200),
    "command": Limit(4096, 200),
}


class Inbox:
    """Each kind has its own room, so a flood of replays cannot crowd out a withdrawal.

    When a kind has no room its oldest message goes, since a later roster or receipt replaces it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Kind, deque[Incoming]] = {
            kind: deque(maxlen=limit.max_waiting) for kind, limit in LIMITS.items()
        }

    def put(self, kind: Kind, message: Incoming) -> bool:
        """True if there is now one more to `take`."""
        with self._lock:
            waiting = self._waiting[kind]
            before = len(waiting)
            waiting.append(message)
            return len(waiting) > before

    def take(self, kind: Kind) -> Incoming:
        with self._lock:
            return self._waiting[kind].popleft()
