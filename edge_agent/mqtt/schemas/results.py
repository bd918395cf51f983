"""What a screening found: the payloads of the `result` topic."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from edge_agent.mqtt.schemas.base import Age, Count, Label, Message, Name, Sentence, Share
from edge_agent.mqtt.schemas.codes import ChildCode

Outcome = Literal["no_concern", "follow_up", "review", "could_not_screen"]
Leaning = Literal["no_concern", "follow_up"]
Evidence = Literal["clinical", "simulated", "proxy"]
Verdict = Literal["correct", "error", "uncertain", "unscored"]
Position = Literal["initial", "medial", "final"]
SpeechTask = Literal["words", "sentences", "vowel"]

OMITTED = "-"
"""The `heard` of a sound that was left out."""

OUTCOME_TEXT: dict[Outcome, str] = {
    "no_concern": "No speech-sound concerns noted today",
    "follow_up": "Follow-up with an SLP recommended",
    "review": "An SLP should look at this",
    "could_not_screen": "Could not be screened",
}
EVIDENCE_TEXT: dict[Evidence, str] = {
    "clinical": "evaluated against clinicians' labels",
    "simulated": "evaluated on simulated errors in real speech",
    "proxy": "evaluated against a stand-in label only",
}

# How an SLP writes each consonant. Messages carry ARPAbet.
IPA = {
    "B": "b", "CH": "tʃ", "D": "d", "DH": "ð", "F": "f", "G": "g", "HH": "h", "JH": "dʒ",
    "K": "k", "L": "l", "M": "m", "N": "n", "NG": "ŋ", "P": "p", "R": "ɹ", "S": "s",
    "SH": "ʃ", "T": "t", "TH": "θ", "V": "v", "W": "w", "Y": "j", "Z": "z", "ZH": "ʒ",
}  # fmt: skip


class Reason(Message):
    code: Name
    text: Sentence


class Sound(Message):
    """One expected sound of one word."""

    phone: Name
    """ARPAbet, without stress."""
    verdict: Verdict
    score: Share | None = None
    """The model's score; higher is better."""
    heard: Label | None = None
    """What was heard instead: a phone, or `-` for nothing."""
    position: Position
    cluster: bool = False
    pattern: Label | None = None
    """The error pattern, such as `fronting`."""
    dialect: Label | None = None
    """The dialect form that explains this difference. It then never counts as an error."""
    due_age: Age | None = None
    """The age by which 90% of US children have this consonant."""
    judge: Literal["model", "slp"] = "model"
    """Whose verdict this is."""


class Answer(Message):
    """The answer to one prompt."""

    text: Sentence
    status: Literal["scored", "rejected", "skipped"]
    reason: Reason | None = None
    imitated: bool = False
    """Said after a spoken model."""
    risk: Share | None = None
    sounds: list[Sound] = []


class SoundTally(Message):
    """One consonant over the whole screening."""

    phone: Name
    tried: Count
    errors: Count
    uncertain: Count
    errors_by_position: dict[Position, Count] = {}
    due_age: Age
    due: bool
    """Whether a child of this age is expected to have it."""


class PatternTally(Message):
    pattern: Label
    count: Count
    examples: list[Sentence] = []


class PercentCorrect(Message):
    """Percent consonants correct, with a 95% interval."""

    value: Annotated[float, Field(ge=0, le=100)]
    low: Annotated[float, Field(ge=0, le=100)]
    high: Annotated[float, Field(ge=0, le=100)]
    consonants: Count


class ModelOpinion(Message):
    """What one bundle made of the screening."""

    name: Label
    version: Label
    evidence: Evidence
    risk: Share | None = None
    leaning: Leaning | None = None
    passed_gate: bool


class Assessment(Message):
    """The outcome and all that it rests on. It is a suggestion until an SLP signs it off."""

    outcome: Outcome
    leaning: Leaning | None = None
    """Where the deciding model leans; it matters when the outcome is `review`."""
    risk: Share | None = None
    """Higher for more concern; null when nothing could be scored."""
    reasons: list[Reason]
    evidence: Evidence
    models: list[ModelOpinion]
    """The first decides."""
    pcc: PercentCorrect | None = None
    sounds: list[SoundTally] = []
    patterns: list[PatternTally] = []
    not_judged: list[Sentence] = []
    answers: list[Answer] = []


class Version(Message):
    name: Label
    version: Label


class Screening(Assessment):
    """One child's screening, before the journal numbers it."""

    id: Name
    """Random. Store results by it."""
    time: AwareDatetime
    clock_synced: bool
    """If false, `time` may be far off; order by `seq`."""
    child: ChildCode | None = None
    age: Age | None = None
    walk_in: bool = False
    """The kiosk drew this code, so no roster has it."""
    word_list: Version | None = None
    synthetic: bool = False
    """Demo speech, not a child's."""


class JournalEntry(Message):
    id: Name
    device: Name
    journal: Name
    """Random for each new journal."""
    seq: Annotated[int, Field(ge=1, lt=2**53)]
    """Counts from 1 within the journal, without gaps."""


class Result(JournalEntry, Screening):
    type: Literal["result"] = "result"


class Tombstone(JournalEntry):
    """Stands in for an erased result, so that the numbering has no gap."""

    type: Literal["tombstone"] = "tombstone"


ResultPayload = Annotated[Result | Tombstone, Field(discriminator="type")]
