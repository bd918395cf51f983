"""What a paper's recipe consists of."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edge_agent.errors import InputError
from training.job import Job
from training.pipeline import Candidate
from training.recipes import PAPER_RECIPES


@dataclass(frozen=True)
class Recipe:
    summary: str
    """For the card."""
    features: Callable[[str, Mapping[str, Any]], dict[str, Any]]
    """The feature settings, given the preset and the user's own."""
    candidates: Callable[[str, Mapping[str, Any]], list[Candidate]]
    """Every classifier's settings, given the preset and the feature settings."""
    study: str
    """Where its `comparison.study.Study` is."""
    repeats: int = 1
    """How often to deal the folds. More is steadier, and slower."""


def recipe_of(job: Job) -> Recipe:
    return pkgutil.resolve_name(PAPER_RECIPES[job.recipe])


def candidates_for(job: Job, settings: Mapping[str, Any]) -> list[Candidate]:
    return of_families(recipe_of(job).candidates(job.preset, settings), job.classifiers)


def of_families(candidates: Sequence[Candidate], wanted: Sequence[str]) -> list[Candidate]:
    known = families(candidates)
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"this recipe has no classifier {unknown[0]!r}; it has {', '.join(known)}")
    return [each for each in candidates if not wanted or each.family in wanted]


def families(candidates: Sequence[Candidate]) -> dict[str, list[int]]:
    """The positions of each classifier's candidates."""
    positions: dict[str, list[int]] = {}
    for position, candidate in enumerate(candidates):
        positions.setdefault(candidate.family, []).append(position)
    return positions


def behind(front: tuple[Any, ...], classifiers: Mapping[str, Sequence[Any]]) -> list[Candidate]:
    """Each setting of each classifier, after the same first steps."""
    return [
        Candidate(family, (*front, setting))
        for family, settings in classifiers.items()
        for setting in settings
    ]
