"""The ladder of cues for an item, and the words of each."""

from dataclasses import dataclass
from typing import Literal

from edge_agent.screening.wordlist import Item

Rung = Literal["picture", "hint", "model"]

WELCOME = "Hello! Let's name some pictures."
QUESTION = "What is this?"
AGAIN = "Say it one more time."
LISTEN = "Listen."
YOUR_TURN = "Now you say it."
YOUR_TURN_HELD = "Now you say it, for as long as you can."
PRACTISED = "Good job! Here come some more."
FINISHED = "All done! Thank you for playing."
PHRASES = (WELCOME, QUESTION, AGAIN, LISTEN, YOUR_TURN, YOUR_TURN_HELD, PRACTISED, FINISHED)


@dataclass(frozen=True)
class Cue:
    text: str
    essential: bool = False
    """With no recording of it, the adult must say it."""


def ladder(item: Item) -> tuple[Rung, ...]:
    """A sentence or a held vowel cannot be guessed from a picture, so its model comes twice."""
    if item.prompt.task != "words" or not (item.picture or item.hint):
        return ("model", "model")
    if not item.picture:
        return ("hint", "model")
    return ("picture", "hint", "model") if item.hint else ("picture", "model")


def cues_for(item: Item, rung: Rung) -> tuple[Cue, ...]:
    if rung == "picture":
        return (Cue(QUESTION),)
    if rung == "hint":
        return (Cue(item.hint or "", essential=True),)
    # The model never comes last: the child recalls it rather than echoes it, and it has died away
    # long before listening starts, however slow the speaker.
    closing = YOUR_TURN_HELD if item.prompt.task == "vowel" else YOUR_TURN
    return (Cue(LISTEN), Cue(item.prompt.text, essential=True), Cue(closing))
