"""Serves the pages on a thread. uvicorn, because one silent client cannot stall its TLS."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import uvicorn
from a2wsgi import WSGIMiddleware
from flask import Flask

from dashboard.errors import Refused

_WORKERS = 8


@contextmanager
def serving(app: Flask, host: str, port: int, tls: tuple[Path, Path] | None) -> Iterator[int]:
    """Yields the port. `tls` is a certificate and its key."""
    cert, key = tls or (None, None)
    config = uvicorn.Config(
        cast(Any, WSGIMiddleware(cast(Any, app), _WORKERS)),
        ssl_certfile=cert,
        ssl_keyfile=key,
        ssl_keyfile_password="none",  # or OpenSSL would wait for one on the terminal
        access_log=False,  # an address may hold a sign-in link
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError as error:
        raise Refused(f"{cert}: not a certificate with its unencrypted key ({error})") from error
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise Refused(f"cannot serve on {host}:{port}: {error.strerror}") from error
    # asyncio sets this only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="pages", daemon=True)
    with listener:
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join(10)
