"""`doctor`'s way to the broker, one stage at a time: name, TCP, TLS, login, publish."""

import json
import queue
import secrets
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pydantic import ValidationError

from edge_agent.errors import InputError
from edge_agent.mqtt.link import broker_access
from edge_agent.mqtt.schemas.access import BrokerAccess
from edge_agent.mqtt.schemas.connection import Connection, Incoming
from edge_agent.mqtt.schemas.control import Status
from edge_agent.mqtt.schemas.topics import Topic
from edge_agent.service.checks import Finding
from edge_agent.settings import Settings

WAIT_S = 5.0
RENEW_WITHIN_DAYS = 60
_ENROL_AGAIN = "Run `speechscreen enrol` for this site and device, and install what it writes."


def check_broker(settings: Settings) -> Iterator[Finding]:
    """It stops at the first stage that fails."""
    try:
        access = broker_access(settings)
    except InputError as error:
        yield Finding("broker", "failed", str(error), "Mend the broker's settings.")
        return
    for finding in _stages(access, Topic(settings.site, settings.device, "status")):
        yield finding
        if finding.state == "failed":
            return


def _stages(access: BrokerAccess, status: Topic) -> Iterator[Finding]:
    try:
        address = socket.getaddrinfo(access.host, access.port, type=socket.SOCK_STREAM)[0][4][0]
        yield Finding("broker name", "ok", f"{access.host} is {address}")
    except OSError as error:
        advice = "Check the network, and the host in `broker`; or give its IP address."
        yield Finding("broker name", "failed", f"{access.host}: {error.strerror}", advice)
    try:
        plain = socket.create_connection((access.host, access.port), WAIT_S)
    except OSError as error:
        advice = "Start the dashboard or the broker; check the port, and any firewall between."
        yield Finding("broker port", "failed", f"{access.url}: {error.strerror or error}", advice)
        return
    with plain:
        yield Finding("broker port", "ok", f"{access.url} answers")
        if access.tls:
            yield _handshake(access, plain)
    if access.tls and access.cert:
        yield from _own_certificate(access)
    yield from _converse(access, status)


def _handshake(access: BrokerAccess, plain: socket.socket) -> Finding:
    try:
        with access.tls_context().wrap_socket(plain, server_hostname=access.host) as secure:
            days = _days_left(secure.getpeercert())
            detail = f"{secure.version()}; its certificate has {days} days left"
    except ssl.SSLCertVerificationError as error:
        advice = "Check this board's date, that the CA is the site's, and the host in `broker`."
        return Finding("broker TLS", "failed", error.verify_message, advice)
    except OSError as error:
        return Finding("broker TLS", "failed", str(error), "Check that this port speaks TLS.")
    if days < RENEW_WITHIN_DAYS:
        return Finding("broker TLS", "warning", detail, "Renew the broker's certificate.")
    return Finding("broker TLS", "ok", detail)


def _own_certificate(access: BrokerAccess) -> Iterator[Finding]:
    # The standard library's only way to read a certificate file; the board has no other library.
    if decode := getattr(ssl._ssl, "_test_decode_cert", None):  # type: ignore[attr-defined]
        days = _days_left(decode(str(access.cert)))
        if days < 0:
            yield Finding("certificate", "failed", "it has expired", _ENROL_AGAIN)
        elif days < RENEW_WITHIN_DAYS:
            yield Finding("certificate", "warning", f"{days} days left", _ENROL_AGAIN)
        else:
            yield Finding("certificate", "ok", f"{days} days left")


def _days_left(certificate: Any) -> int:
    return int((ssl.cert_time_to_seconds(certificate["notAfter"]) - time.time()) // 86_400)


def _converse(access: BrokerAccess, status: Topic) -> Iterator[Finding]:
    """Only an echo proves a publish: under MQTT 3.1.1 a denied one is acknowledged too.

    The echo is the retained status, with a mark added, so that subscribers learn nothing false.
    """
    heard: queue.SimpleQueue[Incoming] = queue.SimpleQueue()
    # The second subscription is confirmed only after the first one's retained message.
    link = Connection(access, [status, status._replace(kind="replay")], on_message=heard.put)
    if problem := link.start_or_explain():
        wants_tls = problem.code == "broker_silent" and not access.tls
        advice = "If this port speaks TLS, begin `broker` with mqtts://." if wants_tls else None
        yield Finding("broker login", "failed", problem.text, advice or _ENROL_AGAIN)
        return
    with closing(link):
        who = access.username or "no user name"
        yield Finding("broker login", "ok", f"MQTT {link.protocol}, with {who}")
        mark = secrets.token_hex(8)
        link.publish(status, _marked(None if heard.empty() else heard.get().payload, mark))
        try:
            while mark.encode() not in heard.get(timeout=WAIT_S).payload:
                pass
            yield Finding("broker publish", "ok", f"a message on {status} came back")
        except queue.Empty:
            detail = f"a message on {status} did not come back"
            yield Finding("broker publish", "failed", detail, _ENROL_AGAIN)


def _marked(retained: bytes | None, mark: str) -> bytes:
    try:
        status = Status.model_validate_json(retained or b"")
    except ValidationError:
        status = Status(online=False)
    return json.dumps(status.model_dump(mode="json") | {"doctor": mark}).encode()
