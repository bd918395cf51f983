"""Decides which missing entries to ask for, and when."""

from collections.abc import Iterable, Iterator
from itertools import islice

from sqlalchemy import and_, select
from sqlalchemy.orm import Session

from dashboard.fleet import journals
from dashboard.storage.models import Journal, Kiosk
from edge_agent.mqtt.schemas.control import Replay
from edge_agent.mqtt.schemas.topics import Topic

ENTRIES_PER_ROUND = 500
"""From all kiosks together: Mosquitto drops what is queued past 1,000."""
GAPS_PER_JOURNAL = 20
QUIET_S = 1.0
"""What seems missing while a kiosk is sending may be on its way."""
FIRST_WAIT_S, LAST_WAIT_S = 3.0, 1800.0


class Replays:
    def __init__(self) -> None:
        self._not_before: dict[int, float] = {}
        self._wait_s: dict[int, float] = {}

    def advanced(self, journal_ids: Iterable[int], now: float) -> None:
        for journal_id in journal_ids:
            self._not_before[journal_id] = now + QUIET_S
            self._wait_s.pop(journal_id, None)

    def due(self, session: Session, now: float) -> Iterator[tuple[Topic, Replay]]:
        """Each request that brings nothing doubles the wait for the next."""
        its_kiosk = and_(Kiosk.site == Journal.site, Kiosk.device == Journal.device)
        behind = select(Journal).join(Kiosk, its_kiosk)
        behind = behind.filter(Kiosk.online, Journal.stored < Journal.offered)
        room = ENTRIES_PER_ROUND
        for journal in session.scalars(behind).all():
            if not room or self._not_before.setdefault(journal.id, now + QUIET_S) > now:
                continue
            wait_s = self._wait_s.get(journal.id, FIRST_WAIT_S)
            self._not_before[journal.id] = now + wait_s
            self._wait_s[journal.id] = min(2 * wait_s, LAST_WAIT_S)
            for gap in islice(journals.gaps(session, journal), GAPS_PER_JOURNAL):
                if wanted := gap[:room]:
                    room -= len(wanted)
                    request = Replay(journal=journal.name, seq=wanted[0], until=wanted[-1])
                    yield Topic(journal.site, journal.device, "replay"), request
