"""The staff PIN, and the choices made behind it."""

import hashlib
import hmac
import logging
import math
import re
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from edge_agent.errors import InputError
from edge_agent.mqtt.storage import make_private_folder, replace_file

FILE_NAME = "kiosk.json"
FORMAT_VERSION = 1
FREE_TRIES = 5
UNLOCKED_S = 180.0
_FIRST_WAIT_S = 30.0
_LONGEST_WAIT_S = 3600.0
_ROUNDS = 100_000

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    salt: str = ""
    pin_hash: str | None = None
    failures: int = 0
    """Stored, so that pulling the plug gives no fresh tries."""
    has_speaker: bool = True


class Staff:
    """There is no default PIN. One in the settings wins over one chosen on the page."""

    def __init__(
        self, state_dir: Path, fixed_pin: str | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.pin_is_fixed = fixed_pin is not None
        self._path, self._fixed_pin, self._clock = state_dir / FILE_NAME, fixed_pin, clock
        self._failed_at = clock()
        self._unlocked_until = -math.inf
        try:
            self._stored = _Stored.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            self._stored = _Stored()
        except ValueError:
            log.error("%s is damaged. Delete it to choose a PIN again.", self._path)
            self._stored = _Stored(pin_hash="damaged")

    @property
    def has_pin(self) -> bool:
        return self.pin_is_fixed or self._stored.pin_hash is not None

    @property
    def has_speaker(self) -> bool:
        return self._stored.has_speaker

    def unlock(self, pin: str) -> None:
        failures = self._stored.failures
        if failures >= FREE_TRIES:
            wait_s = min(_FIRST_WAIT_S * 2 ** min(failures - FREE_TRIES, 20), _LONGEST_WAIT_S)
            if (left_s := self._failed_at + wait_s - self._clock()) > 0:
                raise InputError(f"Too many wrong PINs. Try again in {_say_wait(left_s)}.")
        if not self._matches(pin):
            self._failed_at = self._clock()
            self._store(failures=failures + 1)
            raise InputError("That is not the PIN.")
        self._unlocked_until = self._clock() + UNLOCKED_S
        if failures:
            self._store(failures=0)

    def lock(self) -> None:
        self._unlocked_until = -math.inf

    def insist_unlocked(self) -> None:
        if self._clock() > self._unlocked_until:
            raise InputError("Enter the staff PIN first.")
        self._unlocked_until = self._clock() + UNLOCKED_S

    def choose_pin(self, pin: str) -> None:
        if self.has_pin:
            self.insist_unlocked()
        if self.pin_is_fixed:
            raise InputError("This PIN is set in the kiosk's configuration.")
        if not re.fullmatch(r"[0-9]{4,8}", pin):
            raise InputError("A PIN has 4 to 8 digits.")
        if len(set(pin)) == 1 or pin in "01234567890" or pin in "9876543210":
            raise InputError("A child could guess that one. Choose another.")
        salt = secrets.token_hex(16)
        self._store(salt=salt, pin_hash=_hash(pin, salt), failures=0)
        self._unlocked_until = self._clock() + UNLOCKED_S

    def choose_speaker(self, has_speaker: bool) -> None:
        self.insist_unlocked()
        self._store(has_speaker=has_speaker)

    def _matches(self, pin: str) -> bool:
        if self._fixed_pin is not None:
            return hmac.compare_digest(pin.encode(), self._fixed_pin.encode())
        return hmac.compare_digest(_hash(pin, self._stored.salt), self._stored.pin_hash or "")

    def _store(self, **changes: object) -> None:
        self._stored = self._stored.model_copy(update=changes)
        make_private_folder(self._path.parent)
        replace_file(self._path, self._stored.model_dump_json().encode())


def _hash(pin: str, salt: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", pin.encode(), salt.encode(), _ROUNDS).hex()


def _say_wait(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 90 else f"{math.ceil(seconds / 60)} minutes"
