"""Runs the page's web server on a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

import uvicorn

from edge_agent.kiosk.desk import Desk
from edge_agent.kiosk.guard import Guard
from edge_agent.kiosk.routes import Routes


class _Server(uvicorn.Server):
    def __init__(self, routes: Routes, port: int) -> None:
        config = uvicorn.Config(
            Guard(routes.app, port),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self._routes = routes
        self.stop: Future[None] = Future()

    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, all term."""
        await asyncio.wrap_future(self.stop)
        for stream in self._routes.streams:
            stream.close()


@contextmanager
def serve(desk: Desk, listener: socket.socket) -> Iterator[str]:
    port = listener.getsockname()[1]
    server = _Server(Routes(desk), port)
    thread = threading.Thread(target=partial(server.run, [listener]), name="page", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{port}/"
    finally:
        server.stop.set_result(None)
        thread.join(5)
