"""Keeps other pages in the board's browser from reading, framing or driving the kiosk."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "microphone=(), camera=()",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Opening the page takes it over, so even a link from another site needs a person's tap.
_REFUSAL = '<!doctype html><title>speechscreen</title><a href="{}">Open the kiosk</a>'


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"127.0.0.1{suffix}", f"localhost{suffix}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts:  # another site's name that has been pointed at loopback
            app: ASGIApp = HTMLResponse(_REFUSAL.format(f"http://{self._hosts[0]}/"), 403)
        elif _is_own(headers, f"http://{host}", scope):
            app = self._app
        else:
            app = HTMLResponse(_REFUSAL.format("/"), 403)
        await app(scope, receive, send_guarded)


def _is_own(headers: Headers, origin: str, scope: Scope) -> bool:
    """A browser names the origin of every POST, and the site of every request."""
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return False
    return headers.get("origin", origin if scope["method"] == "GET" else None) == origin
