"""The roster as the kiosk keeps it, to honour consents and erasures offline."""

import json
import logging
import threading
from collections.abc import Callable
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.control import Roster, RosterChild
from edge_agent.mqtt.schemas.results import Reason
from edge_agent.mqtt.storage import make_private_folder, replace_file

FORMAT_VERSION = 1

log = logging.getLogger(__name__)

Hook = Callable[["StoredRoster"], object]


class StoredRoster:
    """Codes are in their written form, as `parse_code` gives them."""

    def __init__(self, state_dir: Path) -> None:
        self.version: int | None = None
        """The last roster that is both stored and carried out by every hook."""
        self._path = state_dir / "roster.json"
        self._lock = threading.RLock()
        self._hooks: list[Hook] = []
        self._roster: Roster | None = None
        self._children: dict[str, RosterChild] = {}
        self.erased: frozenset[str] = frozenset()
        self.erased_results: frozenset[str] = frozenset()
        self.misfiled: frozenset[str] = frozenset()
        self._damaged = self._unstored = self._unfinished = False
        self._load()

    def lookup(self, code: str) -> RosterChild | None:
        return self._children.get(code)

    def refusal(self, code: str | None) -> Reason | None:
        """Why this child must not be screened, whatever a command or an adult says."""
        if code is None:
            return None
        if code in self.erased:
            return Reason(code="erased", text="This child's records have been erased.")
        if (child := self.lookup(code)) and not child.consent:
            return Reason(code="no_consent", text="The roster has no consent for this child.")
        return self._damage()

    def may_keep_audio(self, code: str) -> bool:
        child = self.lookup(code)
        return child is not None and child.consent and child.keep_audio

    def watch(self, hook: Hook) -> None:
        """Call `hook(roster)` now and after each change, to remove what may no longer be kept.

        A hook gets the whole state, not the change, so a power cut cannot make it miss one. If
        it raises, the roster is not confirmed and the hook is called again later.
        """
        with self._lock:
            self._hooks.append(hook)
            self._carry_out([hook])

    def apply(self, roster: Roster) -> None:
        """An older or repeated roster can add erasures, and nothing else."""
        with self._lock:
            known = self._roster
            newest = roster if known is None or roster.version > known.version else known
            erased = self.erased | set(roster.erased)
            merged = Roster(
                version=newest.version,
                children=[child for child in newest.children if child.code not in erased],
                erased=sorted(erased),
                erased_results=sorted(self.erased_results | set(roster.erased_results)),
                misfiled=sorted(self.misfiled | set(roster.misfiled)),
            )
            if merged == known:
                return
            self._adopt(merged)
            self._damaged = False
            self._unstored = self._unfinished = True
            self.retry()

    def retry(self) -> None:
        with self._lock:
            if self._unstored:
                self._store()
            if self._unfinished:
                self._unfinished = False
                self._carry_out(self._hooks)
            if self._roster and not (self._unstored or self._unfinished):
                self.version = self._roster.version

    def problems(self) -> list[Reason]:
        if self._unstored or self._unfinished:
            text = "The latest roster holds, but could not be stored or its erasures finished."
            return [Reason(code="roster_unfinished", text=text)]
        return [damage] if (damage := self._damage()) else []

    def _damage(self) -> Reason | None:
        text = "The stored roster is damaged, so consents are unknown. Connect to the dashboard."
        return Reason(code="roster_damaged", text=text) if self._damaged else None

    def _adopt(self, roster: Roster) -> None:
        # If a code is listed twice, a withdrawal wins.
        listed = sorted(roster.children, key=lambda c: (c.consent, c.keep_audio), reverse=True)
        self.erased = frozenset(roster.erased)
        self.erased_results = frozenset(roster.erased_results)
        self.misfiled = frozenset(roster.misfiled)
        self._children = {child.code: child for child in listed}
        self._roster = roster

    def _carry_out(self, hooks: list[Hook]) -> None:
        for hook in hooks:
            try:
                hook(self)
            except Exception as error:
                # Only the type: the message may name a file that is named after a child's code.
                log.error("Carrying out the roster failed: %s", type(error).__name__)
                self._unfinished = True

    def _store(self) -> None:
        assert self._roster is not None
        content = {"format_version": FORMAT_VERSION, "roster": self._roster.model_dump()}
        try:
            make_private_folder(self._path.parent)
            replace_file(self._path, json.dumps(content).encode())
            self._unstored = False
        except OSError as error:
            log.error("Cannot store the roster: %s", error.strerror)

    def _load(self) -> None:
        try:
            content = json.loads(self._path.read_bytes())
            if content["format_version"] <= FORMAT_VERSION:
                self._adopt(Roster.model_validate(content["roster"]))
                self.retry()
                return
        except (FileNotFoundError, NotADirectoryError):
            return
        except PermissionError as error:
            raise InputError(f"{self._path}: {error.strerror}; run as its owner") from error
        except (OSError, ValueError, KeyError, TypeError):
            self._damaged = True
            return
        raise InputError(f"{self._path}: written by a newer speechscreen; upgrade speechscreen")
