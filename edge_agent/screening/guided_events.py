"""What can happen to a guided screening, and what it asks to be done in return."""

from dataclasses import dataclass
from typing import Literal

from edge_agent.mqtt.schemas.control import MicrophoneState
from edge_agent.screening.guided_record import Mark, Speakers, UndoCause
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.responses import Response

PauseCause = Literal["adult", "page_gone", "no_answer", "microphone"]


@dataclass(frozen=True)
class Tick:
    seconds: float
    microphone: MicrophoneState = "listening"
    speaking: bool = False


@dataclass(frozen=True)
class Presented:
    """The page shows this turn's picture, and its cues have ended."""

    turn: int


@dataclass(frozen=True)
class Uttered:
    lead_in_s: float
    """The quiet before it, since audio was last forgotten."""
    level_db: float = 0.0


@dataclass(frozen=True)
class Scored:
    response: Response


@dataclass(frozen=True)
class Tap:
    """`index` is the item that the adult saw, so that a late tap cannot hit the next one."""

    button: Literal["repeat", "help", "skip"] | UndoCause
    index: int


@dataclass(frozen=True)
class Pause:
    cause: PauseCause = "adult"


@dataclass(frozen=True)
class Resume:
    pass


@dataclass(frozen=True)
class Stop:
    pass


@dataclass(frozen=True)
class Marked:
    """With no mark, the model's verdict holds again."""

    index: int
    sound: int
    mark: Mark | None


@dataclass(frozen=True)
class Confirm:
    speakers: Speakers


Event = Tick | Presented | Uttered | Scored | Tap | Pause | Resume | Stop | Marked | Confirm


@dataclass(frozen=True)
class Forget:
    """Overwrite all audio captured so far."""


@dataclass(frozen=True)
class Score:
    """Score the utterance, and answer with `Scored`."""

    prompt: Prompt


@dataclass(frozen=True)
class Keep:
    """The utterance just scored is this item's answer."""

    index: int


@dataclass(frozen=True)
class Drop:
    index: int


@dataclass(frozen=True)
class Save:
    """The record has changed."""


@dataclass(frozen=True)
class Publish:
    speakers: Speakers


@dataclass(frozen=True)
class Shelve:
    """Nobody came back. Leave the record to be resumed."""


Effect = Forget | Score | Keep | Drop | Save | Publish | Shelve
