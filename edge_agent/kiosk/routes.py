"""The page's files, its stream of views, and its actions."""

import asyncio
import json
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from edge_agent.errors import InputError
from edge_agent.kiosk.desk import Desk
from edge_agent.kiosk.media import find_emoji, read_media

STATIC = Path(__file__).parent / "static"
MAX_BODY_BYTES = 4096
MAX_UNSENT = 1000

T = TypeVar("T")


class Stream:
    """Server-sent events to one page. While it is open, the page is there."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._loop = asyncio.get_running_loop()
        self._unsent: asyncio.Queue[str | None] = asyncio.Queue()
        self._last_view = ""

    def send(self, kind: str, content: Any) -> None:
        """From the agent's thread."""
        event = f"event: {kind}\ndata: {json.dumps(content)}\n\n"
        if event == self._last_view or self._loop.is_closed():
            return
        if kind == "view":
            self._last_view = event
        self._loop.call_soon_threadsafe(self._queue, event)
        if kind == "replaced":
            self._loop.call_soon_threadsafe(self.close)

    def close(self) -> None:
        self._unsent.put_nowait(None)

    async def pump(self, receive: Receive, send: Send) -> None:
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        watcher = asyncio.create_task(self._close_with_page(receive))
        try:
            event: str | None = "retry: 1000\n\n"
            while event and self._unsent.qsize() < MAX_UNSENT:
                await send(
                    {"type": "http.response.body", "body": event.encode(), "more_body": True}
                )
                event = await self._unsent.get()
            await send({"type": "http.response.body"})
        finally:
            watcher.cancel()

    def _queue(self, event: str) -> None:
        if self._unsent.qsize() <= MAX_UNSENT:
            self._unsent.put_nowait(event)

    async def _close_with_page(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.close()


class Routes:
    def __init__(self, desk: Desk) -> None:
        self.streams: set[Stream] = set()
        self._desk, self._agent = desk, desk.station.agent
        self._static = {path.name: path for path in STATIC.iterdir()}
        routes = [
            Route("/events", self, methods=["GET"]),
            Route("/do/{action}", self._act, methods=["POST"]),
            Route("/media/{number:int}", self._media),
            Route("/emoji/{emoji}", self._emoji),
            Route("/{name:path}", self._page),
        ]
        self.app = Starlette(routes=routes, max_body_size=MAX_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream = Stream()
        self.streams.add(stream)
        self._agent.call(partial(self._desk.connect, stream))
        try:
            await stream.pump(receive, send)
        finally:
            self.streams.remove(stream)
            self._agent.call(partial(self._desk.disconnect, stream))

    async def _act(self, request: Request) -> Response:
        token, name = request.headers.get("x-page-token", ""), request.path_params["action"]
        try:
            arguments = await request.json()
        except (ValueError, RecursionError):
            return JSONResponse({"error": "The request is not JSON."}, 400)
        try:
            return JSONResponse(
                await self._on_agent(partial(self._desk.act, token, name, arguments))
            )
        except InputError as error:
            return JSONResponse({"error": str(error)}, 400)
        except OSError:
            return JSONResponse({"error": "The kiosk cannot use its disk. It may be full."}, 507)

    async def _on_agent(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._agent.call(work))

    async def _media(self, request: Request) -> Response:
        return _file(dict(enumerate(self._desk.files)).get(request.path_params["number"]))

    async def _emoji(self, request: Request) -> Response:
        return _file(find_emoji(request.path_params["emoji"]))

    async def _page(self, request: Request) -> Response:
        return _file(self._static.get(request.path_params["name"] or "index.html"))


def _file(path: Path | None) -> Response:
    if path is None or not path.is_file():
        return Response("Not found", 404)
    content, kind = read_media(path)
    return Response(content, media_type=kind)
