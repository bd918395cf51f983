"""Decides whether a command is fresh and new, and so may be carried out."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from edge_agent.mqtt.schemas.base import Message, Name
from edge_agent.mqtt.schemas.control import Command, Reply
from edge_agent.mqtt.schemas.results import Reason
from edge_agent.mqtt.storage import replace_file

MAX_AGE_S = 60
REMEMBERED = 200

Obey = Callable[[Command], Reason | None]
"""Carries a command out, or says why not."""


class _Identified(Message):
    id: Name


class CommandDesk:
    def __init__(self, state_dir: Path, obey: Obey) -> None:
        self._obey = obey
        # On disk, so that a command repeated just after a restart is still a repeat.
        self._path = state_dir / "commands.json"
        self._obeyed: list[str] = []
        self._refused: dict[str, Reason] = {}
        with suppress(OSError, ValueError, TypeError):
            self._obeyed = list(json.loads(self._path.read_bytes()))

    def answer(self, payload: bytes, retained: bool) -> Reply | None:
        """A repeat gets the first answer again. A message with no usable id gets none."""
        try:
            name = _Identified.model_validate_json(payload).id
        except ValidationError:
            return None
        if name in self._obeyed:
            return Reply(id=name, ok=True)
        if refusal := self._refused.get(name) or self._try(payload, retained):
            self._refused = dict([*self._refused.items(), (name, refusal)][-REMEMBERED:])
            return Reply(id=name, ok=False, reason=refusal)
        self._obeyed = [*self._obeyed, name][-REMEMBERED:]
        with suppress(OSError):
            replace_file(self._path, json.dumps(self._obeyed).encode())
        return Reply(id=name, ok=True)

    def _try(self, payload: bytes, retained: bool) -> Reason | None:
        if retained:
            return Reason(code="retained", text="A retained command is never carried out.")
        try:
            command = Command.model_validate_json(payload)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            return Reason(code="malformed", text=f"{first['loc'][0]}: {cause}")
        age_s = (datetime.now(UTC) - command.time).total_seconds()
        if abs(age_s) > MAX_AGE_S:
            text = (
                f"The command's time is {abs(age_s):.0f} s from this kiosk's, and {MAX_AGE_S} s "
                "is the limit. Send it again, or check both clocks."
            )
            return Reason(code="late", text=text)
        return self._obey(command)
