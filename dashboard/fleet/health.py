"""How each of a site's kiosks is doing."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from dashboard.fleet import journals
from dashboard.storage.models import Journal, Kiosk, Site
from edge_agent.mqtt.schemas.control import Status


class Health(NamedTuple):
    kiosk: Kiosk
    status: Status
    missing: int
    """Results known to exist that have not arrived."""
    lost: int
    roster_current: bool
    erasure_waiting: bool

    @property
    def needs_attention(self) -> bool:
        deaf = self.status.microphone in ("missing", "frozen", "muted")
        return bool(deaf or self.status.problems)


def of_site(session: Session, site: Site) -> list[Health]:
    by_device = defaultdict(list)
    for journal in session.scalars(select(Journal).filter_by(site=site.name)):
        by_device[journal.device].append(journal)
    return [
        Health(
            kiosk,
            kiosk.status,
            sum(journals.missing(session, journal) for journal in by_device[kiosk.device]),
            sum(journal.lost for journal in by_device[kiosk.device]),
            roster_current=kiosk.roster_version == site.roster_version,
            erasure_waiting=site.erasure_version is None
            or (kiosk.roster_version or 0) < site.erasure_version,
        )
        for kiosk in session.scalars(select(Kiosk).filter_by(site=site.name).order_by(Kiosk.device))
    ]
