"""Tells systemd how the service is doing (sd_notify). Without systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            abstract = address.startswith("@")
            channel.setblocking(False)
            channel.sendto(message.encode(), f"\0{address[1:]}" if abstract else address)


class Watchdog:
    """Fed by the loop that listens and scores, so that it starves if that loop hangs."""

    def __init__(self) -> None:
        self._every_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6
        self._next = 0.0

    def feed(self) -> None:
        if self._every_s and (now := time.monotonic()) >= self._next:
            self._next = now + self._every_s
            notify("WATCHDOG=1")
