"""Wires the database, the broker, the link and the pages together."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock, Timeout

from dashboard.errors import Refused
from dashboard.fleet.link import Link
from dashboard.settings import Settings
from dashboard.storage import accounts, children, erasure
from dashboard.storage.database import Database
from dashboard.web.app import create_app
from dashboard.web.context import Parts
from dashboard.web.server import serving
from edge_agent.mqtt.schemas.access import AccessError, BrokerAccess, is_loopback

if TYPE_CHECKING:
    from dashboard.broker.embedded import EmbeddedBroker

_EVERYWHERE = ("0.0.0.0", "::")
_LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]


@contextmanager
def sole_database(settings: Settings) -> Iterator[Database]:
    """The records, for the one process that may change them."""
    settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.state_dir / "lock", 0, thread_local=False))
        except Timeout:
            raise Refused(
                f"a dashboard is running in {settings.state_dir}; stop it first"
            ) from None
        database = Database(settings.state_dir, settings.database)
        stack.callback(database.close)
        erasure.catch_up(database)
        yield database


def address(settings: Settings, port: int) -> str:
    host = socket.gethostname() if settings.host in _EVERYWHERE else settings.host
    host = settings.public_name or (f"[{host}]" if ":" in host else host)
    return f"{'https' if _uses_https(settings) else 'http'}://{host}:{port}"


def _uses_https(settings: Settings) -> bool:
    return bool(settings.tls_cert) or not is_loopback(settings.host)


class Dashboard:
    """`with Dashboard(settings) as dashboard:` serves on threads of its own."""

    database: Database
    link: Link
    url: str
    broker: "EmbeddedBroker | None" = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.database = stack.enter_context(sole_database(self.settings))
            with self.database.write() as session:
                children.ensure_site(session, self.settings.site)
            self.link = Link(self.database, self._open_broker(stack))
            self.link.start()
            stack.callback(self.link.stop)
            self._serve(stack)
            if self.broker:
                self.link.wait_connected(30)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def first_link(self) -> str | None:
        """The link that makes the first account, while there is none."""
        with self.database.write() as session:
            if accounts.any_exist(session):
                return None
            return f"{self.url}/welcome?token={accounts.issue_link(session, None)}"

    def _open_broker(self, stack: ExitStack) -> BrokerAccess:
        settings = self.settings
        if settings.broker:
            try:
                return BrokerAccess.from_url(
                    settings.broker,
                    credentials=settings.broker_credentials,
                    plaintext=settings.broker_plaintext,
                )
            except AccessError as error:
                raise Refused(str(error)) from error
        from dashboard.broker.embedded import EmbeddedBroker

        broker = EmbeddedBroker(
            settings.state_dir / "broker",
            tls_host=settings.broker_host or settings.host,
            tls_port=settings.broker_port,
        )
        self.broker = stack.enter_context(broker)
        return broker.access("dashboard")

    def _serve(self, stack: ExitStack) -> None:
        settings, https = self.settings, _uses_https(self.settings)
        # Without TLS, only the name keeps another site's page from posing as ours.
        names = [*_LOOPBACK_NAMES, settings.host, settings.public_name or "localhost"]
        self.app = create_app(
            Parts(self.database, self.link, settings.site),
            _secret(settings.state_dir / "session.key"),
            https,
            hosts=None if https else names,
        )
        tls = self._certificate() if https else None
        port = stack.enter_context(serving(self.app, settings.host, settings.port, tls))
        self.url = address(settings, port)

    def _certificate(self) -> tuple[Path, Path]:
        settings = self.settings
        if settings.tls_cert:
            return settings.tls_cert, settings.tls_key or settings.tls_cert
        from dashboard.broker.registry import Registry

        names = {settings.host, settings.public_name or "localhost"} - set(_EVERYWHERE)
        return Registry(settings.state_dir / "broker").page_certificate(names)


def _secret(path: Path) -> bytes:
    path.touch(mode=0o600)
    if len(path.read_bytes()) < 32:
        path.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
