"""The numbers that the verdict models decide on: for each expected phone, and for the whole try."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.inference.articulation.acoustic import Hearing
from edge_agent.inference.articulation.alignment import Aligner, Alignment
from edge_agent.inference.articulation.confusions import (
    FAR,
    INDEX,
    IS_VOWEL,
    MANNERS,
    NEAR,
    NOTHING,
    USUAL,
    in_cluster,
    word_costs,
)
from edge_agent.screening.phones import PHONES
from edge_agent.screening.prompts import Form

VERSION = 2
"""Verdict models fit only the evidence that they were trained on. Raise this when it changes."""

Table = NDArray[np.float32]

SURE = 16.0
"""Log odds beyond this say no more."""
MANNER_OF = np.array(
    [[phone in members.split() for members in MANNERS.values()] for phone in PHONES], np.float32
)
_AROUND = np.arange(-4, 5)
_CLOSE = slice(2, 7)
"""Steps from where CTC places a phone: those that may hold it, and of them those that surely do."""
_IDENTITY = np.eye(len(PHONES), dtype=np.float32)


class Evidence(NamedTuple):
    forms: tuple[Form, ...]
    expected: NDArray[np.intp]
    rivals: NDArray[np.intp]
    """For each expected phone: the likeliest other phone, or `NOTHING`."""
    sounds: Table
    """A row for each expected phone, about that phone alone."""
    context: Table
    """More columns, on how the rest was said. Experts' ratings follow them; verdicts must not."""
    attempt: Table
    """One row, on whether this was a try at the prompt."""


def gather_evidence(hearing: Hearing, words: Sequence[Sequence[Form]]) -> Evidence:
    aligner = Aligner(hearing.log_probs)
    forms = aligner.choose_forms(words)
    expected = np.array([INDEX[phone] for form in forms for phone in form.phones])
    costs = np.concatenate([word_costs(form.phones) for form in forms])
    # "big girl" has one g: a doubled phone is aligned once, and both halves share the result.
    single = np.diff(expected, prepend=-1) != 0
    shared = np.cumsum(single) - 1
    alignment = Alignment(*(part[shared] for part in aligner.align(costs[single])))

    rows = np.arange(len(expected))
    leads = np.nan_to_num(alignment.options[rows, expected, None], neginf=-1e4) - alignment.options
    leads[rows, expected] = np.inf
    weighted = leads + costs
    substitutes, omission = leads[:, :NOTHING], leads[:, NOTHING]
    odds = np.column_stack(
        [
            weighted.min(axis=1),
            np.where(costs[:, :NOTHING] <= USUAL, substitutes, np.inf).min(axis=1),
            np.where(costs[:, :NOTHING] <= NEAR, substitutes, np.inf).min(axis=1),
            substitutes.min(axis=1),
            omission,
            hearing.log_probs[alignment.steps[rows, expected], expected],
        ]
    ).clip(-SURE, SURE)
    rivals = weighted.argmin(axis=1)
    oddness = costs[rows, rivals]
    kind_of_rival = [rivals == NOTHING, oddness <= USUAL, oddness <= NEAR, oddness > FAR]
    steps = alignment.steps[rows, np.where(alignment.said == NOTHING, expected, alignment.said)]
    named = _named(hearing)
    around = (steps[:, None] + _AROUND).clip(0, len(named) - 1)
    ratings = _ratings(hearing, named, around, expected)
    clarity = _clarity(hearing, named)
    places = [
        (i == 0, i == len(form.phones) - 1, in_cluster(form.phones, i), len(forms) == 1)
        for form in forms
        for i in range(len(form.phones))
    ]
    sounds = np.column_stack(
        [
            odds / 4,
            np.tanh(odds / 3),
            *kind_of_rival,
            ratings / 2,
            _frames(named[around[:, _CLOSE]], expected, costs),
            hearing.speech[around[:, _CLOSE]].mean(axis=1),
            _spacing(steps),
            np.broadcast_to(clarity, (len(rows), len(clarity))),
            places,
            MANNER_OF[expected],
            _IDENTITY[expected],
        ]
    )
    attempt = np.concatenate([_attempt(hearing, alignment, expected, costs), clarity])
    neighbours = _context(np.column_stack([np.tanh(odds[:, 3] / 4), ratings[:, 2] / 2]), forms)
    context = np.hstack([neighbours, np.broadcast_to(attempt, (len(rows), len(attempt)))])
    tables = (table.astype(np.float32) for table in (sounds, context, attempt[None]))
    return Evidence(forms, expected, rivals, *tables)


def _named(hearing: Hearing) -> Table:
    """(steps, 39): the log odds of each phone, given that one is being said."""
    phones = hearing.log_probs[:, :NOTHING] - hearing.log_probs[:, :NOTHING].max(axis=1)[:, None]
    return phones - np.log(np.exp(phones).sum(axis=1, keepdims=True))


def _ratings(
    hearing: Hearing, named: Table, around: NDArray[np.intp], expected: NDArray[np.intp]
) -> Table:
    """The network's own rating of the expected phone: at its place, close by, and where it fits."""
    ratings = hearing.ratings[around, expected[:, None]].clip(-6, 6)
    fit = np.exp(named[around, expected[:, None]]) + 0.02
    return np.column_stack(
        [
            ratings[:, len(_AROUND) // 2],
            ratings[:, _CLOSE].mean(axis=1),
            (ratings * fit).sum(axis=1) / fit.sum(axis=1),
        ]
    )


def _frames(close: Table, expected: NDArray[np.intp], costs: NDArray[np.float64]) -> Table:
    """A second opinion beside CTC's, which rests on one step: that of all the steps close by."""
    rows, means = np.arange(len(expected)), close.mean(axis=1)
    own = means[rows, expected]
    usual = (costs[:, :NOTHING] <= USUAL) & (costs[:, :NOTHING] > 0)
    lead = own - np.where(usual, means, -np.inf).max(axis=1)
    return np.column_stack([own, close[rows, :, expected].max(axis=1), lead]).clip(-9, 9) / 3


def _spacing(steps: NDArray[np.intp]) -> NDArray[np.floating]:
    """The time from the phone before, the time to the next, and the pace of the whole."""
    gaps = np.log1p(np.abs(np.diff(steps, prepend=steps[0] - 4, append=steps[-1] + 4))) - 1.7
    return np.column_stack([gaps[:-1], gaps[1:], np.full(len(steps), gaps.mean())])


def _clarity(hearing: Hearing, named: Table) -> NDArray[np.floating]:
    """How sure the network is of what it heard, be that right or wrong. Noise lowers it."""
    best = np.exp(hearing.log_probs.max(axis=1))[hearing.log_probs.argmax(axis=1) != NOTHING]
    while_speaking = np.exp(named.max(axis=1)) @ hearing.speech / (hearing.speech.sum() + 1)
    return 3 * np.array([best.sum() / max(len(best), 1), while_speaking]) - 2


def _context(values: NDArray[np.floating], forms: Sequence[Form]) -> Table:
    """The values of each phone's two neighbours, and their means over its word and the clip."""
    lengths = np.array([len(form.phones) for form in forms])
    by_word = np.add.reduceat(values, np.cumsum(lengths) - lengths) / lengths[:, None]
    columns = [
        np.concatenate([values[:1], values[:-1]]),
        np.concatenate([values[1:], values[-1:]]),
        np.repeat(by_word, lengths, axis=0),
        np.broadcast_to(values.mean(axis=0), values.shape),
    ]
    return np.column_stack(columns)


def _attempt(
    hearing: Hearing, alignment: Alignment, expected: NDArray[np.intp], costs: NDArray[np.float64]
) -> Table:
    rows, said = np.arange(len(expected)), alignment.said
    vowel, spoken = IS_VOWEL[expected], said != NOTHING
    paid = costs[rows, said]
    # What the best reading of the prompt still leaves unexplained: mostly sounds in excess.
    unexplained = -alignment.options[0, said[0]]
    misfit = paid + np.minimum(alignment.options.max(axis=1) - alignment.options[rows, said], 6)
    best = hearing.log_probs.argmax(axis=1)
    onsets = np.flatnonzero((np.diff(best, prepend=NOTHING) != 0) & (best != NOTHING))
    heard_vowels = IS_VOWEL[best[onsets]].sum()
    at_sounds = alignment.steps[rows[spoken], said[spoken]]

    def mean(values: NDArray[np.generic]) -> float:
        return float(values.sum() / max(len(values), 1))

    features = [
        np.log(len(expected)),
        mean(misfit[vowel]) / 2,
        misfit[vowel].min(initial=8) / 2,
        mean(misfit[~vowel]) / 2,
        mean(said[~vowel] == expected[~vowel]),
        mean(said[vowel] == expected[vowel]),
        mean(paid[~vowel] > USUAL),
        mean(paid > NEAR),
        mean(~spoken[vowel]),
        mean(~spoken[~vowel]),
        np.log1p(unexplained / len(expected)),
        np.log((len(onsets) + 1) / (len(expected) + 1)),
        np.log((heard_vowels + 0.5) / (vowel.sum() + 0.5)),
        mean(np.exp(hearing.log_probs[onsets, best[onsets]])),
        np.exp(hearing.log_probs[:, :NOTHING][:, IS_VOWEL]).sum(axis=1).max(),
        mean(hearing.speech[at_sounds]),
        hearing.speech.max(),
        min(np.log((hearing.speech.sum() + 1) / len(expected)), 2.5),
    ]
    return np.array(features, np.float32)
