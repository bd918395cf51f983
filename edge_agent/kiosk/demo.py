"""What a demonstration adds to the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge_agent.audio import Samples
from edge_agent.screening.prompts import Prompt

HELLO = Prompt.from_phones((("HH", "AH", "L", "OW"),), "hello")
"""What the room check asks for."""

ListenHook = Callable[[Prompt | None, str | None], Samples | None]


@dataclass(frozen=True)
class DemoChild:
    """A made-up child with a synthetic voice."""

    label: str
    code: str
    age: float


@dataclass(frozen=True)
class Demo:
    children: Sequence[DemoChild] = ()
    on_listen: ListenHook = lambda prompt, code: None
    """Called on the agent's thread with the prompt and the child's code as listening starts, and
    with None twice as it stops. The page plays what it returns."""
