"""Device health for Prometheus, on loopback. It says nothing about any screening's outcome."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.control import MicrophoneState, Status


def render(status: Status, connected: bool) -> str:
    gauges: dict[str, tuple[str, dict[str, int | None]]] = {
        "broker_connected": ("Whether the broker is connected.", {"": connected}),
        "journal_seq": ("The last number used in the journal.", {"": status.seq}),
        "backlog": ("Results that no receipt covers.", {"": status.backlog}),
        "clock_synced": ("Whether the clock is in sync.", {"": status.clock_synced}),
        "screening": ("Whether a screening is under way.", {"": status.screening}),
        "overruns": ("Times that audio was lost since the start.", {"": status.overruns}),
        "microphone": (
            "The microphone's state.",
            {f'{{state="{s}"}}': s == status.microphone for s in get_args(MicrophoneState)},
        ),
        "problem": ("Problems, by code.", {f'{{code="{p.code}"}}': 1 for p in status.problems}),
    }
    lines = []
    for name, (meaning, values) in gauges.items():
        lines += [f"# HELP speechscreen_{name} {meaning}", f"# TYPE speechscreen_{name} gauge"]
        lines += [f"speechscreen_{name}{label} {int(n or 0)}" for label, n in values.items()]
    return "\n".join(lines) + "\n"


@contextmanager
def serve_metrics(port: int, text: Callable[[], str]) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path.partition("?")[0] != "/metrics":
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(text().encode())

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise InputError(f"metrics_port {port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
