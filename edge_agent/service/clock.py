"""Whether the time of day can be believed. A Pi has no clock battery."""

import ctypes
import logging
import time

from edge_agent.mqtt.schemas.results import Reason

JUMP_S = 5.0
REPORT_JUMP_FOR_S = 600.0
_UNSYNCED_ERROR_US = 16_000_000  # where the kernel's error bound stops growing

log = logging.getLogger(__name__)


def kernel_is_synced() -> bool:
    """Asks the kernel, so it holds for timesyncd, chrony and ntpd alike."""
    fields = (ctypes.c_long * 16)()  # struct ntptimeval: seconds, fraction, maximum error, ...
    return ctypes.CDLL(None).ntp_gettime(fields) >= 0 and fields[2] < _UNSYNCED_ERROR_US


def _boot_time() -> float:
    return time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class ClockWatch:
    def __init__(self) -> None:
        self.synced = kernel_is_synced()
        self.problem: Reason | None = None
        self._boot_time = _boot_time()
        self._report_until = 0.0
        self._doubted = False

    def check(self) -> bool:
        before, self._boot_time = self._boot_time, _boot_time()
        if abs(jump_s := self._boot_time - before) > JUMP_S:
            text = f"The clock jumped by {jump_s:+.0f} s. Order results by seq, not by time."
            log.warning("%s", text)
            self.problem = Reason(code="clock_jumped", text=text)
            self._report_until = time.monotonic() + REPORT_JUMP_FOR_S
            # A jump that brings the clock into sync is a correction; one after that is suspect.
            self._doubted = self._doubted or self.synced
        elif time.monotonic() > self._report_until:
            self.problem, self._doubted = None, False
        self.synced = kernel_is_synced() and not self._doubted
        return self.synced
