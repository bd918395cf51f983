"""What a child is asked to say."""

from dataclasses import dataclass

from edge_agent.mqtt.schemas.results import SpeechTask
from edge_agent.screening.phones import Phones


@dataclass(frozen=True, slots=True)
class Form:
    """One accepted way to say a word: a pronunciation of it or of a synonym."""

    spelling: str
    phones: Phones


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    words: tuple[tuple[Form, ...], ...]
    """For each word in turn, its accepted forms, the usual one first. A held vowel has none."""

    @property
    def task(self) -> SpeechTask:
        return "vowel" if not self.words else "words" if len(self.words) == 1 else "sentences"

    @classmethod
    def from_phones(cls, words: tuple[Phones, ...], text: str = "") -> "Prompt":
        spellings = text.split()
        if len(spellings) != len(words):
            spellings = [" ".join(phones) for phones in words]
        forms = tuple((Form(*word),) for word in zip(spellings, words, strict=True))
        return cls(text or " | ".join(spellings), forms)
