"""A connection to the broker that keeps itself up, for kiosks and subscribers alike.

Each attempt has a new paho client and a clean session. paho then never holds a message across
an outage, where it would double a retry, outlive an erasure, or be refused again for ever. What
an outage costs is fetched again by replay.
"""

import logging
import random
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import BaseModel

from edge_agent.mqtt.schemas.access import BrokerAccess
from edge_agent.mqtt.schemas.results import Reason
from edge_agent.mqtt.schemas.topics import Topic

KEEPALIVE_S = 30
CONNACK_WITHIN_S = 5.0
FIRST_RETRY_S, LAST_RETRY_S = 0.1, 15.0

_UNSUPPORTED_VERSION = 132
_PACKET_OVERHEAD_BYTES = 10
_CERTIFICATE_DATE_ERRORS = (9, 10)  # OpenSSL: not yet valid, expired

log = logging.getLogger(__name__)

Ticket = tuple[int, int]
"""Names one publication: the attempt and the packet id."""


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class TooLargeError(ValueError):
    """The broker has said that it takes no packet of this size."""


class _Attempt(paho.Client):
    """One connection from start to end, which tells how it ended."""

    def __init__(self, number: int, **options: Any) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, reconnect_on_failure=False, **options)
        self.number = number
        self.opened = self.ready = False
        self.answer: ReasonCode | None = None
        self.failure: Exception | None = None
        self.max_packet_bytes: int | None = None
        self.unconfirmed: dict[int | None, str] = {}
        self.dialled, self.answered, self.ended = (threading.Event() for _ in range(3))

    def loop_forever(
        self, timeout: float = 1.0, retry_first_connection: bool = False
    ) -> MQTTErrorCode:
        try:
            return super().loop_forever(timeout=5.0)
        except Exception as error:  # paho's thread would die with is_connected() still true
            self.failure = error
            return MQTTErrorCode.MQTT_ERR_UNKNOWN
        finally:
            for event in (self.dialled, self.answered, self.ended):
                event.set()

    def cut(self) -> None:
        raw = self.socket()
        raw = getattr(raw, "_socket", raw)  # paho's WebSocket wrapper has no shutdown()
        if isinstance(raw, socket.socket):
            try:
                socket.socket.shutdown(raw, socket.SHUT_RDWR)
            except OSError:
                log.debug("the socket was already closed")


class Connection:
    """Speaks MQTT 5, or 3.1.1 where the broker has no more. Everything goes at QoS 1.

    Callbacks run on the network thread, and an exception in one is logged. `on_connect` comes
    after the subscriptions are confirmed. `on_ack` gets a ticket and, under MQTT 5, the broker's
    reason for a refusal; it can come before `publish` has returned that ticket.
    """

    def __init__(
        self,
        access: BrokerAccess,
        subscriptions: Sequence[Topic | str] = (),
        *,
        on_message: Callable[[Incoming], object] | None = None,
        on_connect: Callable[[], object] | None = None,
        on_disconnect: Callable[[], object] | None = None,
        on_ack: Callable[[Ticket, str | None], object] | None = None,
        will: tuple[Topic, bytes] | None = None,
    ) -> None:
        self.access = access
        self.problem: Reason | None = None
        """Why there is no connection, or which subscription was denied."""
        self.protocol: str | None = None
        self._subscriptions = [str(topic) for topic in subscriptions]
        self._on_message, self._on_ack = on_message, on_ack
        self._on_connect, self._on_disconnect = on_connect, on_disconnect
        self._will = will
        self._caller_reports = False
        self._attempt: _Attempt | None = None
        self._up, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_up, name="mqtt", daemon=True)

    def start(self) -> Self:
        self._thread.start()
        return self

    __enter__ = start

    def start_or_explain(self, timeout: float = 60) -> Reason | None:
        """Start, and wait for the first attempt. If that fails, close and give the cause."""
        self._caller_reports, deadline = True, time.monotonic() + timeout
        self.start()
        while not self.wait_connected(0.05) and not self.problem:
            if time.monotonic() > deadline:
                text = f"The broker at {self.access.url} did not answer in {timeout:g} s."
                self.problem = Reason(code="broker_silent", text=text)
        if problem := self.problem:
            self.close()
        self._caller_reports = False
        return problem

    def close(self) -> None:
        """Disconnect cleanly, which sends no last will."""
        self._closing.set()
        if attempt := self._attempt:
            attempt.disconnect()
            if attempt.opened and not attempt.ended.wait(1):
                attempt.cut()
        self._up.clear()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        return self._up.is_set()

    def wait_connected(self, timeout: float) -> bool:
        return self._up.wait(timeout)

    def publish(
        self, topic: Topic | str, payload: BaseModel | bytes, *, retain: bool = False
    ) -> Ticket | None:
        """Send now or never: with no connection, nothing is queued and there is no ticket."""
        attempt = self._attempt
        if attempt is None or not self.connected:
            return None
        data = payload if isinstance(payload, bytes) else payload.model_dump_json().encode()
        size = len(data) + len(str(topic)) + _PACKET_OVERHEAD_BYTES
        if attempt.max_packet_bytes and size > attempt.max_packet_bytes:
            raise TooLargeError(f"{size} bytes, over its limit of {attempt.max_packet_bytes}")
        sent = attempt.publish(str(topic), data, qos=1, retain=retain)
        return (attempt.number, sent.mid) if sent.rc == MQTTErrorCode.MQTT_ERR_SUCCESS else None

    def _keep_up(self) -> None:
        delay = FIRST_RETRY_S
        while not self._closing.is_set():
            try:
                attempt = self._run(paho.MQTTv5)
                if _may_lack_mqtt5(attempt) and not self._closing.is_set():
                    attempt = self._run(paho.MQTTv311)
                problem = _explain(attempt, self.access.url)
                delay = FIRST_RETRY_S if attempt.ready else min(delay * 2, LAST_RETRY_S)
            except (OSError, ValueError) as error:
                problem, delay = Reason(code="broker_credentials", text=str(error)), LAST_RETRY_S
            self._note(problem)
            # Jitter, or a district's kiosks would all return to a restarted broker at once.
            self._closing.wait(delay * random.uniform(0.5, 1))

    def _note(self, problem: Reason) -> None:
        if problem != self.problem and not (self._closing.is_set() or self._caller_reports):
            log.warning("%s", problem.text)
        self.problem = problem

    def _run(self, protocol: MQTTProtocolVersion) -> _Attempt:
        attempt = self._attempt = self._prepare(protocol)
        attempt.connect_async(self.access.host, self.access.port, KEEPALIVE_S)
        attempt.loop_start()
        attempt.dialled.wait()
        if not attempt.answered.wait(CONNACK_WITHIN_S) or self._closing.is_set():
            attempt.cut()
        attempt.ended.wait()
        self._up.clear()
        attempt.cut()
        if attempt.ready:
            _call(self._on_disconnect)
        return attempt

    def _prepare(self, protocol: MQTTProtocolVersion) -> _Attempt:
        access, websocket = self.access, self.access.scheme.startswith("ws")
        attempt = _Attempt(
            self._attempt.number + 1 if self._attempt else 1,
            # Random, so that boards cloned from one SD card do not evict each other.
            client_id=f"speechscreen{secrets.token_hex(5)}",
            protocol=protocol,
            transport="websockets" if websocket else "tcp",
        )
        if websocket:
            attempt.ws_set_options(access.path or "/mqtt")
        if access.tls:
            attempt.tls_set_context(access.tls_context())
        if access.username:
            attempt.username_pw_set(access.username, access.password)
        if self._will:
            attempt.will_set(str(self._will[0]), self._will[1], qos=1, retain=True)
        attempt.on_socket_open = self._opened
        attempt.on_connect = self._answered
        attempt.on_subscribe = self._subscribed
        attempt.on_message = self._received
        attempt.on_publish = self._acknowledged
        return attempt

    def _opened(self, attempt: Any, _: Any, raw: Any) -> None:
        getattr(raw, "_socket", raw).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        attempt.opened = True
        attempt.dialled.set()

    def _answered(self, attempt: Any, _: Any, __: Any, answer: ReasonCode, properties: Any) -> None:
        attempt.answer = answer
        attempt.answered.set()
        if answer.is_failure:
            return
        attempt.max_packet_bytes = getattr(properties, "MaximumPacketSize", None)
        self.protocol = "5" if attempt.protocol == paho.MQTTv5 else "3.1.1"
        self.problem = None
        # One packet each: a topic's retained messages then come before the next confirmation.
        for topic in self._subscriptions:
            attempt.unconfirmed[attempt.subscribe(topic, qos=1)[1]] = topic
        self._announce_if_ready(attempt)

    def _subscribed(self, attempt: Any, _: Any, mid: int, answers: Any, __: Any) -> None:
        topic = attempt.unconfirmed.pop(mid, None)
        if answers[0].is_failure:
            text = f"The broker does not let this login subscribe to {topic}."
            self._note(Reason(code="subscription_denied", text=text))
        self._announce_if_ready(attempt)

    def _announce_if_ready(self, attempt: _Attempt) -> None:
        if not attempt.unconfirmed and not attempt.ready:
            attempt.ready = True
            log.debug("Connected to %s with MQTT %s", self.access.url, self.protocol)
            self._up.set()
            _call(self._on_connect)

    def _received(self, _: Any, __: Any, message: paho.MQTTMessage) -> None:
        incoming = Incoming(message.topic, bytes(message.payload), bool(message.retain))
        _call(self._on_message, incoming)

    def _acknowledged(self, attempt: Any, _: Any, mid: int, answer: ReasonCode, __: Any) -> None:
        _call(self._on_ack, (attempt.number, mid), str(answer) if answer.is_failure else None)


def _call(callback: Callable[..., object] | None, *arguments: object) -> None:
    try:
        if callback:
            callback(*arguments)
    except Exception:
        log.exception("Handling an event from the broker failed")


def _may_lack_mqtt5(attempt: _Attempt) -> bool:
    """An older broker refuses the version, hangs up, or misreads the packet and waits."""
    if attempt.answer is None:
        return attempt.opened
    return attempt.answer.value == _UNSUPPORTED_VERSION


def _explain(attempt: _Attempt, url: str) -> Reason:
    failure = attempt.failure
    if attempt.answer is not None and attempt.answer.is_failure:
        code, cause = "broker_login", f"it refused the login ({attempt.answer})"
    elif attempt.answer is not None:
        code, cause = "broker_lost", "the connection broke"
    elif isinstance(failure, socket.gaierror):
        code, cause = "broker_name", "its name is not known on this network"
    elif isinstance(failure, ssl.SSLCertVerificationError):
        code, cause = "broker_tls", f"its certificate is not trusted ({failure.verify_message})"
        if failure.verify_code in _CERTIFICATE_DATE_ERRORS:
            cause += "; check this computer's date"
    elif isinstance(failure, ssl.SSLError):
        code, cause = "broker_tls", f"TLS failed ({failure.reason})"
    elif attempt.opened:
        code, cause = "broker_silent", "it gave no answer; it may want TLS or a client certificate"
    else:
        code, cause = "broker_unreachable", str(getattr(failure, "strerror", None) or failure)
    return Reason(code=code, text=f"No connection to the broker at {url}: {cause}."[:1000])
