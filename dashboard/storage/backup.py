"""A backup is one SQLite file, whichever database it came from, and restores into either."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, Table, delete, func, insert, inspect, select, text, update
from sqlalchemy.exc import DatabaseError

from dashboard.errors import Refused
from dashboard.storage import accounts, erasure
from dashboard.storage.database import Database, connect, migrate, sqlite_url
from dashboard.storage.models import AuditEntry, Base, Site

_TABLES = [table for table in Base.metadata.sorted_tables if table.name != "sign_in_links"]


def back_up(database: Database, path: Path) -> None:
    if path.exists():
        raise Refused(f"{path} exists; choose a new name")
    if not path.parent.is_dir():
        raise Refused(f"there is no folder {path.parent}")
    with TemporaryDirectory(dir=path.parent) as scratch:
        copy = connect(sqlite_url(unfinished := Path(scratch) / "backup"))
        migrate(copy)
        with database.snapshot() as source, copy.begin() as target:
            for table in _TABLES:
                _copy(table, source, target)
        copy.dispose()
        unfinished.rename(path)


def restore(database: Database, path: Path) -> None:
    """Replace the records. Erasures, withdrawals, accounts and audit entries since then stay."""
    erasure.catch_up(database)
    with TemporaryDirectory(dir=database.ledger.path.parent) as scratch:
        # An older backup is migrated, which must not change the user's file.
        copy = connect(sqlite_url(shutil.copyfile(path, Path(scratch) / "backup")))
        try:
            with copy.connect() as source:
                whole = source.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
                usable = whole and inspect(source).has_table("erasures")
        except DatabaseError:
            usable = False
        try:
            if not usable:
                raise Refused(f"{path} is damaged, or not a backup of the dashboard")
            migrate(copy)
            with copy.connect() as source:
                _replace(database, source)
        finally:
            copy.dispose()
    erasure.catch_up(database)
    database.scrub()


def _replace(database: Database, source: Connection) -> None:
    with database.write() as session:
        target = session.connection()
        sent = target.execute(select(func.max(Site.roster_version))).scalar() or 0
        kept = ["audit", "accounts"] if accounts.any_exist(session) else ["audit"]
        tables = [table for table in _TABLES if table.name not in kept]
        for table in reversed(tables):
            target.execute(delete(table))
        for table in tables:
            _copy(table, source, target)
            if target.dialect.name == "postgresql" and "id" in table.c:
                _resume_numbering(table, target)
        _merge_audit(source, target)
        # Kiosks hold a later roster than the backup knows of, so the next one needs a new version.
        target.execute(update(Site).values(roster_digest=""))
        target.execute(update(Site).filter(Site.roster_version < sent).values(roster_version=sent))


def _copy(table: Table, source: Connection, target: Connection) -> None:
    rows = source.execute(select(table).execution_options(yield_per=2000))
    for some in rows.mappings().partitions():
        target.execute(insert(table), [dict(row) for row in some])


def _merge_audit(source: Connection, target: Connection) -> None:
    entries = select(*(column for column in AuditEntry.__table__.c if column.name != "id"))
    present = set(target.execute(entries))
    if missing := [row._asdict() for row in source.execute(entries) if row not in present]:
        target.execute(insert(AuditEntry), missing)


def _resume_numbering(table: Table, target: Connection) -> None:
    highest = target.execute(select(func.max(table.c.id))).scalar() or 0
    target.execute(
        text(
            "SELECT setval(s, greatest(:highest, nextval(s))) "
            "FROM CAST(pg_get_serial_sequence(:name, 'id') AS regclass) AS s"
        ),
        {"highest": highest, "name": table.name},
    )
