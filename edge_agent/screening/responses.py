"""What is remembered of each answer once its audio is gone."""

from pydantic import BaseModel, ConfigDict

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.results import OMITTED, Answer, Reason, SpeechTask, Verdict
from edge_agent.screening.phones import CONSONANTS, PHONES, Phones
from edge_agent.screening.phonology import describe, places
from edge_agent.screening.prompts import Prompt

DIFFERENT_WORD = "different_word"
"""A scorer's reason code for speech that is not the prompt. It may be a sign in itself."""


class Response(BaseModel):
    """It can be stored as JSON, so that a screening outlives a power cut."""

    model_config = ConfigDict(frozen=True)

    answer: Answer
    task: SpeechTask | None = None
    prompted: bool = True
    """If not, the task is a guess from the sound."""
    words: tuple[Phones, ...] = ()
    """The pronunciations that `answer.sounds` follows."""
    avoided: frozenset[str] = frozenset()
    """Phones of the prompt's usual form that a synonym or another pronunciation did without."""
    risks: tuple[float | None, ...] = ()
    """One for each bundle, None where it gave no score."""
    speech_s: float = 0.0
    bandwidth_hz: float | None = None

    @classmethod
    def unscored(cls, prompt: Prompt | None, reason: Reason | None = None) -> "Response":
        """A rejected answer or, with no reason, a skipped one."""
        status = "rejected" if reason else "skipped"
        return cls(
            answer=Answer(text=prompt.text[:2000] if prompt else "", status=status, reason=reason),
            task=prompt.task if prompt else None,
            prompted=prompt is not None,
            words=tuple(forms[0].phones for forms in prompt.words) if prompt else (),
        )

    def imitated(self) -> "Response":
        """The same, said after a spoken model."""
        return self._with(imitated=True)

    def marked(self, index: int, verdict: Verdict, heard: str | None = None) -> "Response":
        """The same, with an SLP's verdict on one consonant in place of the model's.

        A word that the model did not score counts as scored once all its consonants are marked.
        """
        spots = places(self.words)
        if not 0 <= index < len(spots) or spots[index][0][spots[index][1]] not in CONSONANTS:
            raise InputError("only a consonant of this word can be marked")
        if heard not in (None, OMITTED, *PHONES):
            raise InputError(f"{heard!r} is not an ARPAbet phone")
        sounds = list(self.answer.sounds) or [describe(*spot, "unscored") for spot in spots]
        score = sounds[index].score
        sounds[index] = describe(*spots[index], verdict, score=score, heard=heard, judge="slp")
        if all(sound.verdict != "unscored" for sound in sounds if sound.phone in CONSONANTS):
            return self._with(sounds=sounds, status="scored", reason=None)
        return self._with(sounds=sounds)

    def _with(self, **changes: object) -> "Response":
        return self.model_copy(update={"answer": self.answer.model_copy(update=changes)})
