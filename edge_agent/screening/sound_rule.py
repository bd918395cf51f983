"""From judged consonants to a risk, with reasons that an SLP would recognise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from edge_agent.mqtt.schemas.results import Answer, Position, Reason, Sound
from edge_agent.screening import findings
from edge_agent.screening.findings import is_doubtful, is_error, say_age, say_change, say_phone
from edge_agent.screening.phonology import due_ages, is_due

MIN_CONSONANTS = 15
"""Fewer cannot show that all is well."""
ERROR_SHARE = 0.09
MIN_ERRORS = 3
"""A follow-up needs this share of the due consonants wrong, and at least this many."""
MAX_UNCERTAIN_SHARE = 0.2


@dataclass(frozen=True)
class SoundEvidence:
    risk: float
    concerns: list[Reason] = field(default_factory=list)
    """Each of these alone calls for a follow-up."""
    doubts: list[Reason] = field(default_factory=list)
    """Each of these alone rules out `no_concern`."""
    notes: list[Reason] = field(default_factory=list)


def weigh_sounds(answers: Sequence[Answer], age: float | None) -> SoundEvidence:
    """The risk is 0.5 or more exactly when there is a concern."""
    sounds = findings.judged_consonants(answers)
    due = [sound for sound in sounds if is_due(sound.phone, age) and sound.dialect is None]
    errors = [sound for sound in due if is_error(sound)]
    doubtful = sum(map(is_doubtful, due))

    concerns, doubts = [], []
    for phone in due_ages():
        tries = [sound for sound in due if sound.phone == phone]
        wrong = [sound for sound in tries if is_error(sound)]
        if _most_times(len(wrong), len(tries)):
            concerns.append(_consistent_error(wrong, len(tries)))
        elif doubt := _doubt(tries):
            doubts.append(Reason(code="possible_error", text=f"{say_phone(phone)} {doubt}."))
    consistent = len(concerns)

    limit = max(MIN_ERRORS, ERROR_SHARE * len(due))
    if len(errors) >= limit:
        text = f"{len(errors)} of {len(due)} consonants that are expected at this age were wrong."
        concerns.append(Reason(code="many_errors", text=text))
    if doubtful > MAX_UNCERTAIN_SHARE * len(due):
        text = f"{doubtful} of {len(due)} consonants could not be judged with confidence."
        doubts.append(Reason(code="many_uncertain", text=text))

    if concerns:
        strength = max(len(errors) / limit, 1 + 0.5 * consistent)
    else:
        strength = min((len(errors) + 0.3 * doubtful + 0.2) / limit, 0.99)
    notes = (_patterns(answers) if concerns else []) + _allowed_for(sounds, age)
    return SoundEvidence(strength**3 / (1 + strength**3), concerns, doubts, notes)


def _most_times(count: int, tries: int) -> bool:
    return count >= 2 and 2 * count > tries


def _doubt(tries: list[Sound]) -> str | None:
    """Why a due sound that is not clearly wrong most times may be so all the same."""
    wrong, doubtful = sum(map(is_error, tries)), sum(map(is_doubtful, tries))
    if _most_times(wrong + doubtful, len(tries)):
        return f"was wrong or unclear in most of {len(tries)} tries"
    for position in get_args(Position):
        there = [sound for sound in tries if sound.position == position]
        if len(there) >= 2 and all(map(is_error, there)):
            return f"was wrong in all {len(there)} tries in {position} position"
    in_clusters = [sound for sound in tries if sound.cluster and sound.position == "initial"]
    if len(in_clusters) >= 2 and all(map(is_error, in_clusters)):
        return f"was wrong in all {len(in_clusters)} tries in initial clusters"
    if wrong >= 2 and 2 * wrong == len(tries):
        return f"was wrong in half of {len(tries)} tries"
    return None


def _consistent_error(wrong: list[Sound], tries: int) -> Reason:
    phone = wrong[0].phone
    usual = Counter(map(say_change, wrong)).most_common(1)[0][0]
    patterns = Counter(sound.pattern for sound in wrong if sound.pattern).most_common(1)
    return Reason(
        code="consistent_error",
        text=f"{say_phone(phone)} was wrong in {len(wrong)} of {tries} tries "
        f"({usual}{f': {patterns[0][0]}' if patterns else ''}). "
        f"Most children have it by {say_age(due_ages()[phone])}.",
    )


def _patterns(answers: Sequence[Answer]) -> list[Reason]:
    return [
        Reason(
            code="pattern",
            text=f"{tally.pattern.capitalize()}, {tally.count} times: {'; '.join(tally.examples)}.",
        )
        for tally in findings.tally_patterns(answers)
        if tally.count >= 2
    ]


def _allowed_for(sounds: list[Sound], age: float | None) -> list[Reason]:
    notes = []
    early = {s.phone for s in sounds if is_error(s) and not is_due(s.phone, age)}
    if early:
        phones = " ".join(say_phone(phone) for phone in due_ages() if phone in early)
        text = f"Errors on {phones} were not counted: they are not yet expected at this age."
        notes.append(Reason(code="not_yet_due", text=text))
    if forms := sorted({s.dialect for s in sounds if s.dialect and s.verdict == "error"}):
        text = f"Common dialect forms were not counted: {'; '.join(forms)}."
        notes.append(Reason(code="dialect", text=text))
    return notes
