"""Viterbi alignment of a prompt to CTC posteriors, with substitutions, omissions and insertions.

A frontier holds, for each of the steps + 1 boundaries in time, the best log score of having said
the phones so far by then. Cumulative sums turn the search over a phone's start into a running
maximum, so the loop is over phones and never over time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.inference.articulation.confusions import INSERTION, NOTHING, word_costs
from edge_agent.screening.prompts import Form

Scores = NDArray[np.float64]


class Trellis:
    def __init__(self, log_probs: NDArray[np.float32]) -> None:
        # Scores are relative to the best reading of all, which so scores 0.
        steps = (log_probs - log_probs.max(axis=1, keepdims=True)).T.astype(np.float64)
        steps[NOTHING] = np.maximum(steps[NOTHING], -INSERTION)
        sums = np.zeros((len(steps), steps.shape[1] + 1))
        np.cumsum(steps, axis=1, out=sums[:, 1:])
        self._phones, self._gap = sums[:NOTHING], sums[NOTHING]
        self.start: Scores = self._gap

    def endings(self, frontier: Scores, phones: slice = slice(None)) -> Scores:
        """(phones, steps): the best score with each phone said next and ending at each step."""
        sums = self._phones[phones]
        return np.maximum.accumulate(frontier[:-1] - sums[:, :-1], axis=1) + sums[:, 1:]

    def after_any(self, frontier: Scores, costs: Scores) -> Scores:
        """The frontier after one expected phone, however it came out."""
        said = (self.endings(frontier) - costs[:NOTHING, None]).max(axis=0)
        return np.maximum(self._after_gap(said), frontier - costs[NOTHING])

    def after(self, frontier: Scores, phone: int) -> Scores:
        if phone == NOTHING:
            return frontier
        return self._after_gap(self.endings(frontier, slice(phone, phone + 1))[0])

    def _after_gap(self, said: Scores) -> Scores:
        frontier = np.full(len(self._gap), -np.inf)
        frontier[1:] = np.maximum.accumulate(said - self._gap[1:]) + self._gap[1:]
        return frontier

    def options(self, before: Scores, rest: Scores) -> tuple[Scores, NDArray[np.intp]]:
        """The best score with each phone, or `NOTHING`, between two frontiers; and its end."""
        totals = self.endings(before) + rest[1:]
        return np.append(totals.max(axis=1), (before + rest).max()), totals.argmax(axis=1)


class Alignment(NamedTuple):
    said: NDArray[np.intp]
    """For each expected phone: the phone that it most likely came out as, or `NOTHING`."""
    options: Scores
    """(phones, 40): the log score of each way to say it, the other phones staying as `said`."""
    steps: NDArray[np.intp]
    """(phones, 39): where each of those phones would end."""


class Aligner:
    """One clip, against any prompt."""

    def __init__(self, log_probs: NDArray[np.float32]) -> None:
        self._forward, self._backward = Trellis(log_probs), Trellis(log_probs[::-1])

    def choose_forms(self, words: Sequence[Sequence[Form]]) -> tuple[Form, ...]:
        """The pronunciation or synonym of each word that fits best; the first, if they tie."""
        if all(len(forms) == 1 for forms in words):
            return tuple(forms[0] for forms in words)

        def through(trellis: Trellis, frontier: Scores, costs: Scores) -> Scores:
            for phone_costs in costs:
                frontier = trellis.after_any(frontier, phone_costs)
            return frontier

        rests = [self._backward.start]
        for forms in words[:0:-1]:
            ways = [through(self._backward, rests[-1], word_costs(f.phones)[::-1]) for f in forms]
            rests.append(np.max(ways, axis=0))
        chosen, frontier = [], self._forward.start
        for forms in words:
            ways = [through(self._forward, frontier, word_costs(f.phones)) for f in forms]
            best = int((ways + rests.pop()[::-1]).max(axis=1).argmax())
            chosen.append(forms[best])
            frontier = ways[best]
        return tuple(chosen)

    def align(self, costs: Scores) -> Alignment:
        """First settle what was said, then weigh each phone's rivals with the others held still.

        Otherwise a neighbour could stand in: the t of "top" would pass for the s of "stop".
        """
        said = self._likeliest(costs)
        rests = [self._backward.start]
        for phone in said[:0:-1]:
            rests.append(self._backward.after(rests[-1], phone))
        frontier, found = self._forward.start, []
        for phone in said:
            found.append(self._forward.options(frontier, rests.pop()[::-1]))
            frontier = self._forward.after(frontier, phone)
        options, steps = map(np.array, zip(*found, strict=True))
        return Alignment(np.array(said), options, steps)

    def _likeliest(self, costs: Scores) -> list[int]:
        rests = [self._backward.start]
        for phone_costs in costs[:0:-1]:
            rests.append(self._backward.after_any(rests[-1], phone_costs))
        frontier, said = self._forward.start, []
        for phone_costs in costs:
            options, _ = self._forward.options(frontier, rests.pop()[::-1])
            said.append(int((options - phone_costs).argmax()))
            frontier = self._forward.after(frontier, said[-1])
        return said
