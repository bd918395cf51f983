"""The 39 ARPAbet phones of American English."""

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.results import IPA

CONSONANTS = frozenset(IPA)
VOWELS = frozenset(
    {"AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW"}
)
PHONES = tuple(sorted(CONSONANTS | VOWELS))

Phones = tuple[str, ...]
"""The sounds of one word."""


def parse_phones(text: str) -> tuple[Phones, ...]:
    """Split `K AE1 T | S AE1 T` into words of phones, without the stress digits."""
    words = [
        tuple(phone.rstrip("012") for phone in word.upper().split()) for word in text.split("|")
    ]
    for word in words:
        if unknown := [phone for phone in word if phone not in PHONES]:
            raise InputError(f"{unknown[0]!r} is not an ARPAbet phone; write them as in 'K AE T'")
    if not any(words):
        raise InputError(f"no phones in {text!r}")
    return tuple(word for word in words if word)
