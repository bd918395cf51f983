"""The payloads that keep kiosks and subscribers in step."""

from typing import Literal

from pydantic import AwareDatetime, StrictBool

from edge_agent.mqtt.schemas.base import Age, Count, Message, Name, Sentence
from edge_agent.mqtt.schemas.codes import ChildCode
from edge_agent.mqtt.schemas.results import Reason, Version

MicrophoneState = Literal["closed", "opening", "listening", "missing", "frozen", "muted"]


class JournalSpan(Message):
    """The entries of one journal that a kiosk still holds."""

    journal: Name
    first_seq: Count = 1
    seq: Count


class Status(Message):
    """A kiosk's health. The last will holds only `online`."""

    online: bool
    time: AwareDatetime | None = None
    software: Sentence | None = None
    journal: Name | None = None
    seq: Count | None = None
    """The last number used in this journal."""
    first_seq: Count = 1
    """The first entry that can still be replayed. Earlier ones had a receipt, and expired."""
    older_journals: list[JournalSpan] = []
    """Closed journals that this kiosk still replays and takes receipts for."""
    backlog: Count | None = None
    """Results that no receipt covers yet."""
    microphone: MicrophoneState | None = None
    overruns: Count | None = None
    """How often audio was lost since the agent started."""
    screening: bool | None = None
    clock_synced: bool | None = None
    models: list[Version] = []
    roster_version: Count | None = None
    """The roster that has been applied, erasures included."""
    problems: list[Reason] = []

    def spans(self) -> list[JournalSpan]:
        """All that a subscriber can ask this kiosk for."""
        if self.journal is None or self.seq is None:
            return self.older_journals
        current = JournalSpan(journal=self.journal, first_seq=self.first_seq, seq=self.seq)
        return [*self.older_journals, current]


class Replay(Message):
    """Send this journal's entries again, from `seq` on."""

    journal: Name
    seq: Count
    until: Count | None = None
    """The last entry wanted. By default, all."""


class Receipt(Message):
    """The store of record holds every entry of this journal up to `seq`."""

    journal: Name
    seq: Count
    id: Name | None = None
    """The id of the entry at `seq`. By it, a kiosk restored from a backup learns that it was."""


class Command(Message):
    id: Name
    time: AwareDatetime
    """When it was sent. A late command is refused."""
    action: Literal["start", "cancel"]
    child: ChildCode | None = None
    age: Age | None = None
    consent: StrictBool = False


class Reply(Message):
    id: Name
    """The command's."""
    ok: bool
    reason: Reason | None = None


class RosterChild(Message):
    code: ChildCode
    age: Age | None = None
    """To a tenth of a year, so that it does not give the birth date away."""
    consent: bool
    keep_audio: bool = False
    sign_off: Literal["no_concern", "follow_up"] | None = None
    """The SLP's decision, sent only with `keep_audio`: it labels the kept words."""


class Roster(Message):
    """All the children that a kiosk may screen. A higher version replaces a lower one whole."""

    version: Count
    children: list[RosterChild] = []
    erased: list[ChildCode] = []
    """Every child ever erased: the kiosk removes their results and audio."""
    erased_results: list[Name] = []
    """The ids of results to erase, with their audio, that were filed under another code."""
    misfiled: list[Name] = []
    """The ids of results that were moved to another child: their audio goes, and they stay."""
