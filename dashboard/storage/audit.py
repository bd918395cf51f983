"""The audit log. An action is fixed wording, never a user's text about a child."""

from sqlalchemy.orm import Session

from dashboard import clock
from dashboard.storage.models import AuditEntry


def record(
    session: Session,
    username: str,
    action: str,
    site: str | None = None,
    child_id: int | None = None,
) -> None:
    session.add(
        AuditEntry(at=clock.now(), username=username, action=action, site=site, child_id=child_id)
    )
