"""Refits the verdict model on a site's own marks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from edge_agent.inference.articulation.confusions import IS_VOWEL
from edge_agent.inference.articulation.evidence import Evidence, Table
from edge_agent.inference.articulation.scorer import ArticulationScorer, verdict_inputs
from training.export.parity import export_checked

WRONG_BELOW = 1.0
PRIOR_MARKS = 100
"""The shipped model has the say of this many marks, so that a handful cannot overturn it."""


class Marks(NamedTuple):
    inputs: Table
    """The verdict model's input for each consonant of a recording."""
    wrong: NDArray[np.float64]
    """1 or 0 as marked, and NaN where nobody judged it."""


def marks_of(
    scorer: ArticulationScorer, evidence: Evidence, scores: Sequence[float | None]
) -> Marks:
    consonant = ~IS_VOWEL[evidence.expected]
    wrong = np.array([np.nan if score is None else score < WRONG_BELOW for score in scores], float)
    inputs = verdict_inputs(scorer.error(evidence.sounds), evidence.expected)
    return Marks(inputs[consonant], wrong[consonant])


def refit(base: ArticulationScorer, marks: Sequence[Marks]) -> bytes:
    """A logistic regression as ONNX, checked against scikit-learn.

    Unmarked consonants keep the base model's opinion. An SLP may mark only those that the model got
    wrong, and a fit on them alone would learn to say the opposite of the evidence.
    """
    consonants = np.flatnonzero(~IS_VOWEL)
    spread = 1 / (1 + np.exp(-np.linspace(-7, 7, 15, dtype=np.float32)))
    grid = verdict_inputs(np.tile(spread, len(consonants)), np.repeat(consonants, len(spread)))
    inputs = np.concatenate([grid, *(mark.inputs for mark in marks)])
    marked = np.concatenate([np.full(len(grid), np.nan), *(mark.wrong for mark in marks)])
    wrong = np.where(np.isnan(marked), base.verdict(inputs), marked)
    weights = np.ones(len(inputs))
    weights[: len(grid)] = PRIOR_MARKS / len(grid)
    # A row that is wrong with probability p is a wrong row of weight p and a right one of the rest.
    model = LogisticRegression().fit(
        np.concatenate([inputs, inputs]),
        np.repeat([1, 0], len(inputs)),
        sample_weight=np.concatenate([weights * wrong, weights * (1 - wrong)]),
    )
    return export_checked(model, inputs[:2000])[0]
