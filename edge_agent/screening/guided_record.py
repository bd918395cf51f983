"""What a guided screening has found so far, and the assessment that follows from it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from edge_agent.mqtt.schemas.results import Assessment, Reason
from edge_agent.screening.panel import Panel
from edge_agent.screening.responses import DIFFERENT_WORD, Response
from edge_agent.screening.wordlist import Item

MAX_UNDONE_SHARE = 0.2

UndoCause = Literal["adult_spoke", "other_word"]
Speakers = Literal["child_only", "others_too", "unconfirmed"]

_CAUSE_TEXT: dict[UndoCause, str] = {
    "adult_spoke": "the adult spoke",
    "other_word": "another word was said",
}
_SPEAKER_TEXT: dict[Speakers, str] = {
    "others_too": "The adult said that somebody besides the child may have been heard.",
    "unconfirmed": "Nobody confirmed that only the child spoke.",
}


class Mark(BaseModel):
    """An SLP's verdict on one consonant."""

    verdict: Literal["correct", "error"]
    heard: str | None = None


class Undone(BaseModel):
    cause: UndoCause
    response: Response

    @property
    def may_be_a_try(self) -> bool:
        """A badly mispronounced word sounds like another to the model and the adult alike."""
        answer = self.response.answer
        unrecognised = answer.reason is not None and answer.reason.code == DIFFERENT_WORD
        return answer.status == "scored" or (unrecognised and self.cause == "other_word")


class Entry(BaseModel):
    """One item's history."""

    step: int = 0
    """How far up the ladder of cues it has gone."""
    modelled: bool = False
    """The child has heard the answer."""
    retries: int = 0
    response: Response | None = None
    marks: dict[int, Mark] = {}
    undone: list[Undone] = []

    def marked_response(self, item: Item) -> Response:
        response = self.response or Response.unscored(item.prompt)
        for index, mark in self.marks.items():
            response = response.marked(index, mark.verdict, mark.heard)
        return response.imitated() if self.modelled and response.answer.sounds else response

    def first_try(self) -> Response | None:
        """The first answer that the adult took back, and that may have been a try at the word."""
        return next((each.response for each in self.undone if each.may_be_a_try), None)


class Record(BaseModel):
    """All that is needed to go on after a power cut. It holds no audio."""

    entries: list[Entry]
    index: int = 0
    """The item at hand. All before it have a response."""
    stopped: Reason | None = None

    @classmethod
    def blank(cls, items: Sequence[Item]) -> "Record":
        return cls(entries=[Entry() for _ in items])


def assess_record(
    panel: Panel, items: Sequence[Item], record: Record, age: float | None, speakers: Speakers
) -> Assessment:
    """Items that were not reached count as skipped."""
    pairs = [pair for pair in zip(record.entries, items, strict=True) if not pair[1].practice]
    responses = [entry.marked_response(item) for entry, item in pairs]
    cautions = []
    if speakers != "child_only":
        cautions.append(Reason(code="other_speaker", text=_SPEAKER_TEXT[speakers]))
    notes = [record.stopped] if record.stopped else []
    if any(entry.undone for entry, _ in pairs):
        (cautions if _undoing_matters(panel, pairs, age) else notes).append(_undone_reason(pairs))
    if marks := sum(len(entry.marks) for entry, _ in pairs):
        text = f"An SLP marked {marks} sound(s) at the kiosk; those marks replace the model's."
        notes.append(Reason(code="slp_marks", text=text))
    assessment = panel.assess(responses, age, cautions=cautions)
    return assessment.model_copy(update={"reasons": assessment.reasons + notes})


def _undoing_matters(panel: Panel, pairs: list[tuple[Entry, Item]], age: float | None) -> bool:
    """Undoing must not be a way to the best of several tries."""
    if sum(len(entry.undone) for entry, _ in pairs) > max(2, MAX_UNDONE_SHARE * len(pairs)):
        return True
    last = [entry.marked_response(item) for entry, item in pairs]
    first = [entry.first_try() or kept for (entry, _), kept in zip(pairs, last, strict=True)]
    outcome = panel.assess(last, age).outcome
    return outcome == "no_concern" != panel.assess(first, age).outcome


def _undone_reason(pairs: list[tuple[Entry, Item]]) -> Reason:
    undone = [
        f"“{item.prompt.text[:40]}” ({_CAUSE_TEXT[each.cause]})"
        for entry, item in pairs
        for each in entry.undone
    ]
    listed = ", ".join(undone[:20]) + (" and more" if len(undone) > 20 else "")
    return Reason(code="undone", text=f"The adult took back {len(undone)} answer(s): {listed}.")
