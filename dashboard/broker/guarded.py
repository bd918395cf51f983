"""amqtt's broker, with the checks that it lacks.

As of 0.12 it replaces a session before checking the login, publishes any last will, hands every
retained message to each new client, never notices a silent peer, drops what it has acknowledged
if the sender leaves at once, reads packets of any size, and can wait for ever on an MQTT 5
greeting. The tests hold each of these against the installed version.
"""

import asyncio
import logging
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action, BrokerConfig, ListenerConfig
from amqtt.errors import AMQTTError
from amqtt.mqtt.connack import NOT_AUTHORIZED, UNACCEPTABLE_PROTOCOL_VERSION, ConnackPacket
from amqtt.mqtt.packet import MQTTFixedHeader
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler
from amqtt.session import Session

from dashboard.broker.acl import Client, Use

MAX_PACKET_BYTES = 4_100_000
MAX_GREETING_BYTES = 16_384
GREETING_WITHIN_S = 10.0

_NEVER_RETAINED = ("/result", "/replay", "/command", "/reply")
_VERSION_3_1_1 = b"\x00\x04MQTT\x04"

log = logging.getLogger(__name__)


class Login(NamedTuple):
    username: str | None
    password: str | None
    serial: int | None
    """Of a client certificate that the site's CA signed."""


class _Peer(StreamReaderAdapter):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader)
        self.transport = writer.transport
        self.login: Login | None = None
        self.patience_s: float | None = GREETING_WITHIN_S
        self.heard_at = time.monotonic()

    async def read(self, n: int = -1) -> bytes:
        if n > (MAX_PACKET_BYTES if self.login else MAX_GREETING_BYTES):
            raise ConnectionError("packet too large")
        data = await super().read(n)
        self.heard_at = time.monotonic()
        return data


class GuardedBroker(Broker):
    def __init__(self, identify: Callable[[Login], Client | None]) -> None:
        super().__init__(BrokerConfig(listeners={"default": ListenerConfig(bind=None)}, plugins={}))
        self._identify = identify
        self._peers: set[_Peer] = set()
        self._clients: dict[str | None, Client] = {}
        """By user name."""

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = _Peer(reader, writer)
        self._peers.add(peer)
        try:
            with suppress(AMQTTError, OSError, EOFError, ValueError):
                await self._converse(peer, StreamWriterAdapter(writer))
        except Exception:
            log.debug("A client's connection ended in an error", exc_info=True)
        finally:
            self._peers.discard(peer)
            writer.close()

    def drop_lapsed(self, everyone: bool = False) -> None:
        """Hang up on peers that fell silent, which sends their will, and on revoked ones."""
        now = time.monotonic()
        for peer in list(self._peers):
            silent = peer.patience_s and now - peer.heard_at > peer.patience_s
            if everyone or silent or (peer.login and not self._identify(peer.login)):
                peer.transport.abort()

    async def _converse(self, peer: _Peer, writer: StreamWriterAdapter) -> None:
        header = await MQTTFixedHeader.from_stream(peer)
        if header is None:
            return
        body = await peer.read(header.remaining_length)
        if not body.startswith(_VERSION_3_1_1):
            await ConnackPacket.build(0, UNACCEPTABLE_PROTOCOL_VERSION).to_stream(writer)
            return
        greeting = asyncio.StreamReader()
        greeting.feed_data(bytes(header.to_bytes()) + body)
        greeting.feed_eof()
        handler, session = await BrokerProtocolHandler.init_from_connect(
            StreamReaderAdapter(greeting), writer, self.plugins_manager
        )
        login = Login(session.username, session.password, _serial(session.ssl_object))
        if (client := self._identify(login)) is None:
            await ConnackPacket.build(0, NOT_AUTHORIZED).to_stream(writer)
            return
        peer.login, peer.patience_s = login, 1.5 * session.keep_alive
        self._clients[client.username] = client
        session.username = client.username
        # No session outlives its connection or can be taken over: replay fills the gaps.
        session.client_id, session.clean_session = f"{client.username}/{id(session)}", True
        session.parent = session.keep_alive = 0
        session.will_flag = session.will_flag and client.may("write", session.will_topic or "")
        session.transitions.connect()
        handler.attach(session, peer, writer)
        self._sessions[session.client_id] = (session, handler)
        try:
            await handler.mqtt_connack_authorize(True)
            await handler.start()
            await self._client_message_loop(session, handler)
        finally:
            await self._cleanup_session(session.client_id)

    async def _handle_message_delivery(
        self, client_session: Session, handler: BrokerProtocolHandler, wait_deliver: Any
    ) -> bool:
        """Also pass on all that has queued up, before a disconnect can discard it."""
        waiting = client_session.delivered_message_queue
        carry_on = await super()._handle_message_delivery(client_session, handler, wait_deliver)
        while carry_on and not waiting.empty():
            queued = asyncio.get_running_loop().create_future()
            queued.set_result(waiting.get_nowait())
            carry_on = await super()._handle_message_delivery(client_session, handler, queued)
        return carry_on

    async def retain_message(
        self,
        source_session: Session | None,
        topic_name: str | None,
        data: bytes | bytearray | None,
        qos: int | None = None,
    ) -> None:
        """Or a subscriber could fill memory with replays, and a result outlive its erasure."""
        if topic_name and not topic_name.endswith(_NEVER_RETAINED):
            await super().retain_message(source_session, topic_name, data, qos)

    async def _topic_filtering(self, session: Session, topic: str, action: Action) -> bool:
        """As in Mosquitto, any subscription is granted and each message is checked."""
        use: Use = "write" if action == Action.PUBLISH else "read"
        return action == Action.SUBSCRIBE or self._clients[session.username].may(use, topic)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        (wanted, qos), client = subscription, self._clients[session.username]
        if handler := self._get_handler(session):
            sending = [
                handler.mqtt_publish(topic, kept.data, min(qos, kept.qos or 0), retain=True)
                for topic, kept in self._retained_messages.items()
                if self._matches(topic, wanted) and client.may("read", topic)
            ]
            await asyncio.gather(*sending, return_exceptions=True)


def _serial(tls: ssl.SSLObject | None) -> int | None:
    certificate = tls.getpeercert() if tls else None
    return int(str(certificate["serialNumber"]), 16) if certificate else None
