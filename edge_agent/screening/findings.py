"""A screening's sounds, counted up as an SLP would count them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from edge_agent.mqtt.schemas.results import (
    IPA,
    OMITTED,
    Answer,
    PatternTally,
    PercentCorrect,
    Sound,
    SoundTally,
)
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.phonology import due_ages, is_due

_Z_95 = 1.96
_EXAMPLES = 3


def judged_consonants(answers: Sequence[Answer]) -> list[Sound]:
    """A doubled sound counts once: "bus stop" has one long /s/."""
    return [
        sound
        for answer in answers
        for before, sound in pairwise([None, *answer.sounds])
        if sound and sound.phone in CONSONANTS and sound.verdict != "unscored"
        if not (before and (before.phone, before.verdict) == (sound.phone, sound.verdict))
    ]


def is_error(sound: Sound) -> bool:
    return sound.verdict == "error" and sound.dialect is None


def is_doubtful(sound: Sound) -> bool:
    return sound.verdict == "uncertain" and sound.dialect is None


def tally_sounds(answers: Sequence[Answer], age: float | None) -> list[SoundTally]:
    """A dialect form shows neither that the child has the sound nor lacks it, so it is no try."""
    by_phone = defaultdict(list)
    for sound in judged_consonants(answers):
        if sound.dialect is None:
            by_phone[sound.phone].append(sound)
    return [
        SoundTally(
            phone=phone,
            tried=len(by_phone[phone]),
            errors=sum(map(is_error, by_phone[phone])),
            uncertain=sum(map(is_doubtful, by_phone[phone])),
            errors_by_position=Counter(s.position for s in by_phone[phone] if is_error(s)),
            due_age=due_age,
            due=is_due(phone, age),
        )
        for phone, due_age in due_ages().items()
        if phone in by_phone
    ]


def tally_patterns(answers: Sequence[Answer]) -> list[PatternTally]:
    """The commonest first."""
    examples = defaultdict(list)
    for answer in answers:
        for sound in answer.sounds:
            if is_error(sound) and sound.pattern:
                examples[sound.pattern].append(f"{say_change(sound)} in “{answer.text[:200]}”")
    tallies = [
        PatternTally(pattern=pattern, count=len(found), examples=found[:_EXAMPLES])
        for pattern, found in examples.items()
    ]
    return sorted(tallies, key=lambda tally: -tally.count)


def percent_correct(answers: Sequence[Answer]) -> PercentCorrect | None:
    """After Shriberg and Kwiatkowski (1982), with Wilson's (1927) interval.

    Dialect forms are correct. Uncertain sounds are left out of the value, and widen the interval:
    its low end counts them as wrong and its high end as right.
    """
    sounds = judged_consonants(answers)
    errors, doubtful = sum(map(is_error, sounds)), sum(map(is_doubtful, sounds))
    right = len(sounds) - errors - doubtful
    if not right + errors:
        return None
    return PercentCorrect(
        value=round(100 * right / (right + errors), 1),
        low=_wilson_percent(right, len(sounds), -_Z_95),
        high=_wilson_percent(right + doubtful, len(sounds), _Z_95),
        consonants=len(sounds),
    )


def _wilson_percent(right: int, total: int, z: float) -> float:
    spread = z * math.sqrt(right * (total - right) / total + z**2 / 4)
    return abs(round(100 * (right + z**2 / 2 + spread) / (total + z**2), 1))


def not_judged(tallies: Sequence[SoundTally]) -> list[str]:
    tried = {tally.phone: tally.tried for tally in tallies}
    notes = ["Vowels", "Lisps and other distortions", "Language, fluency and voice"]
    for times, label in ((0, "Sounds not tried"), (1, "Sounds tried only once")):
        if phones := [phone for phone in due_ages() if tried.get(phone, 0) == times]:
            notes.append(f"{label}: {' '.join(map(say_phone, phones))}")
    return notes


def say_phone(phone: str) -> str:
    return f"/{IPA[phone]}/" if phone in IPA else "a vowel"


def say_change(sound: Sound) -> str:
    if sound.heard == OMITTED:
        return f"{say_phone(sound.phone)} left out"
    return (
        f"{say_phone(sound.phone)} as {say_phone(sound.heard) if sound.heard else 'another sound'}"
    )


def say_age(years: float) -> str:
    """As SLPs write it: 4;11."""
    return "{};{}".format(*divmod(round(years * 12), 12))
