"""Tells a journal that is at home from one that was cloned or restored."""

import hashlib
from contextlib import suppress
from pathlib import Path

from edge_agent.mqtt.storage import open_private

# A Pi's serial number, a Rockchip or Allwinner board's, and a PC's. The machine id and host name
# are no use: they are on the card, and are cloned with it.
_SERIAL_FILES = (
    "/sys/firmware/devicetree/base/serial-number",
    "/sys/devices/soc0/serial_number",
    "/sys/class/net/eth0/address",
    "/sys/class/net/wlan0/address",
)


def board_serial() -> bytes:
    for name in _SERIAL_FILES:
        with suppress(OSError):
            path = Path(name)
            # Type 0 is an address that is fixed in the hardware.
            if path.name != "address" or path.with_name("addr_assign_type").read_text() == "0\n":
                return path.read_bytes()
    return b""


class Origin:
    """Two small files beside the journal, which witness where it was and how far it got."""

    def __init__(self, state_dir: Path) -> None:
        self._anchor = state_dir / "journal.anchor"
        self._last = state_dir / "journal.last"

    def fingerprint(self) -> str:
        """Changes with the board, and when the folder is copied: no copy keeps a change time."""
        if not self._anchor.exists():
            open_private(self._anchor).close()
        changed = self._anchor.stat().st_ctime_ns
        return hashlib.sha256(b"%d %s" % (changed, board_serial())).hexdigest()[:16]

    def note(self, journal: str, seq: int) -> None:
        with suppress(OSError), open_private(self._last) as file:
            file.write(f"{journal} {seq:016d}\n".encode())

    def last_noted(self) -> tuple[str, int] | None:
        try:
            journal, seq = self._last.read_text().split()
            return journal, int(seq)
        except (OSError, ValueError):
            return None
