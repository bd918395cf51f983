"""The connection, its migrations, and the rule that one writer works at a time."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from dashboard.errors import Refused
from dashboard.storage.ledger import Ledger

SQLITE_FILE = "dashboard.sqlite"
_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",  # a receipt promises that the result outlives a power cut
    "secure_delete=ON",
    "foreign_keys=ON",
    "temp_store=MEMORY",  # or VACUUM would leave a copy in the temporary folder
)
_PERSONAL_TABLES = "children, aliases, results, set_aside"


class Database:
    def __init__(self, state_dir: Path, url: str | None = None) -> None:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.ledger = Ledger(state_dir / "erasures.jsonl")
        self.engine = connect(url or sqlite_url(state_dir / SQLITE_FILE))
        self._lockless = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._writer = threading.RLock()
        try:
            migrate(self.engine)
        except DBAPIError as error:
            self.close()
            advice = "" if url else f"; if it is damaged, move {SQLITE_FILE}* away and restore"
            raise Refused(f"cannot open the database: {error.orig}{advice}") from error

    def read(self) -> Session:
        """Holds no lock between queries: a reader may go on to write while `scrub` waits."""
        return Session(self._lockless, autoflush=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Taking turns keeps a result from slipping in beside an erasure."""
        with self._writer, Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A view that stays the same while others write."""
        with self.engine.connect() as connection:
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def scrub(self) -> bool:
        """Rewrite the files without what was deleted. False if a reader kept old pages alive."""
        with self._writer, self._lockless.connect() as connection:
            if self.engine.name != "sqlite":
                connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {_PERSONAL_TABLES}")
                return True
            # secure_delete misses the copies that rebalancing leaves in a page's unused space.
            connection.exec_driver_sql("VACUUM")
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def close(self) -> None:
        self.engine.dispose()


def sqlite_url(path: Path) -> URL:
    path.touch(mode=0o600)
    return URL.create("sqlite", database=str(path))


def connect(address: str | URL) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise Refused("the database's URL should read postgresql://USER@HOST/NAME") from None
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": 30})
        event.listen(engine, "connect", _set_pragmas)
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise Refused("the database must be PostgreSQL or SQLite")
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"), hide_parameters=True, pool_pre_ping=True
        )
    except ModuleNotFoundError:
        raise Refused('PostgreSQL needs its driver: pip install ".[postgres]"') from None


def _set_pragmas(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def migrate(engine: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", "dashboard.storage:migrations")
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # sqlite3 opens no transaction for DDL
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise Refused("these records were written by a newer speechscreen") from error
