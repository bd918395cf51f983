"""The broker that runs inside the dashboard or the demo, on a thread of its own."""

import asyncio
import hmac
import logging
import ssl
import threading
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import click

from dashboard.broker.acl import ANY_SITE, Client, Role
from dashboard.broker.guarded import GuardedBroker, Login
from dashboard.broker.registry import Records, Registry, new_password, password_hash
from edge_agent.mqtt.schemas.access import BrokerAccess

LOOPBACK = "127.0.0.1"
CHECK_EVERY_S = 1.0

log = logging.getLogger(__name__)


class EmbeddedBroker:
    """Plain MQTT on loopback and, with `tls_host`, MQTT over TLS there. Both need a login.

    `folder` is the one that `enrol` keeps; changes to it count at once. Port 0 picks a free port.
    """

    def __init__(
        self, folder: Path, port: int = 0, *, tls_host: str | None = None, tls_port: int = 8883
    ) -> None:
        self.registry = Registry(folder)
        self.port, self.tls_host, self.tls_port = port, tls_host, tls_port
        self._records = Records()
        self._guests: dict[str, Client] = {}
        """By their password's hash."""
        self._tls: ssl.SSLContext | None = None
        self._tls_loaded_at = 0
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="broker", daemon=True)

    @property
    def url(self) -> str:
        return f"mqtt://{LOOPBACK}:{self.port}"

    def access(self, role: Role, site: str = ANY_SITE, name: str = "local") -> BrokerAccess:
        """A login on loopback that lasts as long as this broker, and is written nowhere."""
        if role == "kiosk" and site == ANY_SITE:
            raise ValueError("a kiosk belongs to one site")
        client, password = Client(role, site, name), new_password()
        self._guests[password_hash(password)] = client
        return BrokerAccess("mqtt", LOOPBACK, self.port, "", client.username, password)

    def start(self) -> Self:
        # amqtt logs whole payloads when verbose, and a warning for each dropped connection.
        for noisy in ("amqtt", "transitions"):
            logging.getLogger(noisy).setLevel(logging.CRITICAL)
        self._records = self.registry.read()
        self._thread.start()
        self._started.result()
        return self

    __enter__ = start

    def stop(self) -> None:
        if self._thread.is_alive():
            self._started.result().call_soon_threadsafe(self._stop.set)
            self._thread.join(10)

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except Exception as error:
            if self._started.done():
                raise
            self._started.set_exception(error)

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: log.debug("%s", context["message"]))
        broker = GuardedBroker(self._identify)
        await broker.start()
        servers: list[asyncio.Server] = []
        try:
            servers.append(await _listen(broker, LOOPBACK, self.port))
            self.port = servers[-1].sockets[0].getsockname()[1]
            if self.tls_host is not None:
                self._tls = self._tls_context(self.tls_host)
                servers.append(await _listen(broker, self.tls_host, self.tls_port, self._tls))
                self.tls_port = servers[-1].sockets[0].getsockname()[1]
            self._started.set_result(loop)
            while not self._stop.is_set():
                self._refresh()
                broker.drop_lapsed()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stop.wait(), CHECK_EVERY_S)
        finally:
            for server in servers:
                server.close()
            broker.drop_lapsed(everyone=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(broker.shutdown(), 3)

    def _tls_context(self, host: str) -> ssl.SSLContext:
        self.registry.server_certificate([] if host in ("", "0.0.0.0", "::") else [host])
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.registry.ca_file)
        context.verify_mode = ssl.CERT_OPTIONAL
        context.load_cert_chain(self.registry.server_cert, self.registry.server_key)
        return context

    def _refresh(self) -> None:
        """Take up what `enrol` has changed. A file in mid-change is read again next time."""
        with suppress(OSError, click.UsageError):
            self._records = self.registry.read()
            if self._tls:
                changed = self.registry.server_cert.stat().st_mtime_ns
                if changed != self._tls_loaded_at:
                    self._tls.load_cert_chain(self.registry.server_cert, self.registry.server_key)
                    self._tls_loaded_at = changed

    def _identify(self, login: Login) -> Client | None:
        if client := self._match(login):
            return client
        self._refresh()
        return self._match(login)

    def _match(self, login: Login) -> Client | None:
        hashed, now = password_hash(login.password or ""), datetime.now(UTC)
        if (guest := self._guests.get(hashed)) and guest.username == login.username:
            return guest
        clients = self._records.clients
        # A certificate needs no user name.
        for username in clients.keys() & {login.username} if login.username else clients:
            enrolment = clients[username]
            for credential in enrolment.credentials:
                by_certificate = login.serial == int(credential.serial, 16)
                by_password = hmac.compare_digest(hashed, credential.password_sha256)
                if (by_certificate or by_password) and credential.expires > now:
                    return enrolment.client
        return None


async def _listen(
    broker: GuardedBroker, host: str, port: int, tls: ssl.SSLContext | None = None
) -> asyncio.Server:
    try:
        return await asyncio.start_server(broker.serve, host, port, ssl=tls)
    except OSError as error:
        raise click.UsageError(
            f"the embedded broker cannot listen on {host}:{port}: {error.strerror}"
        ) from error
