"""What every view needs: the records, the account, its site, and who may see what."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from flask import abort, current_app, g
from flask_login import current_user
from sqlalchemy.orm import Session

from dashboard.fleet.link import Link
from dashboard.storage import audit
from dashboard.storage.database import Database
from dashboard.storage.models import Child, Kiosk, Result, SetAside, Site
from dashboard.web.staging import Staging

Access = Literal["anyone", "aide", "slp", "manager"]
"""Each includes those before it. A manager is an SLP who is not limited to one site."""

View = TypeVar("View", bound=Callable[..., object])
Record = TypeVar("Record", Child, Result, Kiosk, SetAside)


@dataclass(frozen=True)
class Parts:
    database: Database
    link: Link
    default_site: str
    staging: Staging = field(default_factory=Staging)


def parts() -> Parts:
    return current_app.extensions["speechscreen"]


def open_to(access: Access) -> Callable[[View], View]:
    """A view without this is for SLPs."""

    def mark(view: View) -> View:
        vars(view)["access"] = access
        return view

    return mark


def may(access: Access) -> bool:
    if access == "anyone":
        return True
    if not current_user.is_authenticated:
        return False
    slp = current_user.role == "slp"
    return {"aide": True, "slp": slp, "manager": slp and current_user.site is None}[access]


def reading() -> Session:
    if "reader" not in g:
        g.reader = parts().database.read()
    return g.reader


@contextmanager
def writing(roster: bool = False) -> Iterator[Session]:
    """With `roster`, the site's kiosks hear of the change once it is committed."""
    with parts().database.write() as session:
        yield session
    if roster:
        parts().link.roster_changed(site().name)


def site() -> Site:
    return g.site


def fetch(session: Session, table: type[Record], number: int) -> Record:
    """Another site's record does not exist for an account limited to one site."""
    record = session.get(table, number) if 0 < number < 2**31 else None
    if record is None or current_user.site not in (None, record.site):
        abort(404)
    if record.site != site().name:
        g.site = reading().get_one(Site, record.site)
    return record


def log(session: Session, action: str, child_id: int | None = None) -> None:
    audit.record(session, current_user.username, action, site().name, child_id)


def log_access(action: str, child_id: int | None = None) -> None:
    with writing() as session:
        log(session, action, child_id)
