"""Describes a scored sound as an SLP would: its place, its error pattern, and when it is due."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tomllib import loads
from typing import Literal

from edge_agent.mqtt.schemas.results import Position, Sound, Verdict
from edge_agent.screening.phones import CONSONANTS, VOWELS, Phones

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class _Change:
    name: str
    pairs: frozenset[str]
    where: frozenset[str]

    def fits(self, phone: str, heard: str, context: set[str]) -> bool:
        heard = "vowel" if heard in VOWELS else heard
        return self.where <= context and bool({f"{phone}>{heard}", f"*>{heard}"} & self.pairs)


@cache
def due_ages() -> dict[str, float]:
    """In years, by consonant."""
    ages: dict[str, float] = {}
    for age, phones in loads((DATA / "norms.toml").read_text("utf-8")).items():
        years, months = age.split(";")
        ages |= dict.fromkeys(phones.split(), round(int(years) + int(months) / 12, 2))
    return ages


def is_due(phone: str, age: float | None) -> bool:
    """With no age every sound counts, so that nothing is waved through."""
    return age is None or round(age, 2) >= due_ages()[phone]


@cache
def _changes(kind: str) -> list[_Change]:
    return [
        _Change(
            entry["name"], frozenset(entry["changes"].split()), frozenset(entry.get("where", ()))
        )
        for entry in loads((DATA / "patterns.toml").read_text("utf-8"))[kind]
    ]


def position_of(word: Phones, index: int) -> Position:
    """A consonant in a cluster takes the cluster's place."""
    if index == 0 or VOWELS.isdisjoint(word[: index + 1]):
        return "initial"
    return "final" if index == len(word) - 1 or VOWELS.isdisjoint(word[index:]) else "medial"


def _context(word: Phones, index: int) -> set[str]:
    before = word[index - 1] if index else None
    after = word[index + 1] if index + 1 < len(word) else None
    in_cluster = word[index] in CONSONANTS and bool({before, after} & CONSONANTS)
    holds = {
        "cluster": in_cluster,
        "single": not in_cluster,
        "after_vowel": before in VOWELS,
        "after_consonant": before in CONSONANTS and before != "R",
        "before_vowel": after in VOWELS,
        "coda": after not in VOWELS,
        "last": after is None,
        "ing": word[index - 1 :] == ("IH", "NG") and not VOWELS.isdisjoint(word[: index - 1]),
    }
    return {position_of(word, index), *(name for name, held in holds.items() if held)}


def name_change(
    kind: Literal["dialect", "error"], word: Phones, index: int, heard: str
) -> str | None:
    """The dialect form or error pattern in which this sound of the word is said as `heard`."""
    context = _context(word, index)
    return next((c.name for c in _changes(kind) if c.fits(word[index], heard, context)), None)


def places(words: Sequence[Phones]) -> list[tuple[Phones, int]]:
    """Each sound of a prompt in turn, as its word and its index there."""
    return [(word, index) for word in words for index in range(len(word))]


def describe(
    word: Phones,
    index: int,
    verdict: Verdict,
    *,
    score: float | None = None,
    heard: str | None = None,
    judge: Literal["model", "slp"] = "model",
) -> Sound:
    dialect = pattern = None
    if heard is not None and verdict in ("error", "uncertain"):
        # An SLP who marks an error has already allowed for the child's dialect.
        dialect = name_change("dialect", word, index, heard) if judge == "model" else None
        pattern = None if dialect else name_change("error", word, index, heard)
    return Sound(
        phone=word[index],
        verdict=verdict,
        score=None if score is None else round(score, 4),
        heard=heard,
        position=position_of(word, index),
        cluster="cluster" in _context(word, index),
        pattern=pattern,
        dialect=dialect,
        due_age=due_ages().get(word[index]),
        judge=judge,
    )
