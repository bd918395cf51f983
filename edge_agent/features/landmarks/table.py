"""Landmark features (Suthar et al., 2022): the 21 raw ones, and all of the paper's Table 2."""

from functools import cache
from itertools import pairwise, product
from typing import Literal

import numpy as np

from edge_agent.audio import Samples
from edge_agent.features import Unusable
from edge_agent.features.base import FeatureSet, Options, Row
from edge_agent.features.landmarks import Bands, Landmark
from edge_agent.features.landmarks.detector import find_landmarks, syllabic_clusters

_LETTERS = "gbsfv"
_UNIGRAMS = tuple(sign + letter for letter in _LETTERS for sign in "+-")
_SUMMARIES = (
    "duration bigram",
    "duration trigram",
    *(f"duration {letter} pair" for letter in _LETTERS),
    "rate unigram",
    "rate bigram",
    "rate trigram",
    "rate clusters",
    "strength change",
    "strength bigram",
    "strength trigram",
)


def _can_follow(earlier: str, later: str) -> bool:
    voiced_after = earlier == "+g" or earlier[1] in "sv"
    return voiced_after == (later == "-g" or later[1] in "sv")


@cache
def _ngram_columns(longest: int) -> dict[str, int]:
    """Every n-gram that can occur, shortest first: 10 unigrams, 50 bigrams and 250 trigrams."""
    ngrams = [
        "".join(types)
        for length in range(1, longest + 1)
        for types in product(_UNIGRAMS, repeat=length)
        if all(_can_follow(*pair) for pair in pairwise(types))
    ]
    return {ngram: column for column, ngram in enumerate(ngrams)}


def _ratio(above: Row, below: Row) -> Row:
    """0 wherever the count `below` is."""
    return above * (below > 0) / np.maximum(below, 1)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else 0.0


class LandmarkOptions(Options):
    bands: Bands = "child"


class RawLandmarks(FeatureSet):
    """The count and the mean strength of each type of mark, and the count of clusters."""

    options_type = LandmarkOptions
    _options: LandmarkOptions
    _longest_ngram = 1

    def __init__(self, options: LandmarkOptions) -> None:
        super().__init__(options)
        ngrams = _ngram_columns(self._longest_ngram)
        self.counts = (*(f"count {ngram}" for ngram in ngrams), "count clusters")
        self.names = (*self.counts, *(f"strength {ngram}" for ngram in ngrams))

    def _describe(self, samples: Samples) -> Row:
        return self.from_marks(find_landmarks(samples, self._options.bands))

    def from_marks(self, marks: list[Landmark]) -> Row:
        """The row for marks that `find_landmarks` gave."""
        clusters = len(syllabic_clusters(marks))
        if not clusters:
            raise Unusable("no voiced speech was found")
        columns = _ngram_columns(self._longest_ngram)
        found, strengths = [], []
        for start in range(len(marks)):
            ngram, total = "", 0.0
            for length, mark in enumerate(marks[start : start + self._longest_ngram], 1):
                ngram += mark.type
                total += mark.strength
                found.append(columns[ngram])
                strengths.append(total / length)
        counts = np.bincount(found, minlength=len(columns)).astype(np.float64)
        totals = np.bincount(found, strengths, len(columns)).astype(np.float64)
        return np.concatenate((counts, [clusters], _ratio(totals, counts)))


class TableOptions(LandmarkOptions):
    ratios_to: Literal["all", "+g"] = "all"
    """The unigrams that counts are divided by. Each ratio that the paper selected is to +g."""


class LandmarkTable(RawLandmarks):
    """N-gram counts, strengths and ratios, with durations and rates."""

    options_type = TableOptions
    _longest_ngram = 3

    def __init__(self, options: TableOptions) -> None:
        super().__init__(options)
        columns = _ngram_columns(self._longest_ngram)
        divisors = _UNIGRAMS if options.ratios_to == "all" else (options.ratios_to,)
        ratios = [(above, below) for below in divisors for above in columns if above != below]
        self.names += (*_SUMMARIES, *(f"ratio {above}/{below}" for above, below in ratios))
        self._above = np.array([columns[above] for above, _ in ratios])
        self._below = np.array([columns[below] for _, below in ratios])

    def from_marks(self, marks: list[Landmark]) -> Row:
        basic = super().from_marks(marks)
        summaries = _summaries(marks, clusters=basic[len(self.counts) - 1])
        return np.concatenate((basic, summaries, _ratio(basic[self._above], basic[self._below])))


def _summaries(marks: list[Landmark], clusters: float) -> list[float]:
    """In the order of `_SUMMARIES`."""
    bigrams = list(pairwise(marks))
    trigrams = list(zip(marks, marks[1:], marks[2:], strict=False))
    # From the first mark to the last, so that rates do not depend on the silence around a word.
    seconds = marks[-1].time - marks[0].time
    return [
        _mean([last.time - first.time for first, last in bigrams]),
        _mean([last.time - first.time for first, _, last in trigrams]),
        *(_mean(_pair_durations(marks, letter)) for letter in _LETTERS),
        *(count / seconds for count in (len(marks), len(bigrams), len(trigrams), clusters)),
        _mean([abs(a.strength - b.strength) for a, b in bigrams]),
        _mean([(a.strength + b.strength) / 2 for a, b in bigrams]),
        _mean([(a.strength + b.strength + c.strength) / 3 for a, b, c in trigrams]),
    ]


def _pair_durations(marks: list[Landmark], letter: str) -> list[float]:
    """From each onset to the next mark of its letter, where that is an offset."""
    return [
        offset.time - onset.time
        for onset, offset in pairwise(mark for mark in marks if mark.type[1] == letter)
        if onset.type[0] == "+" and offset.type[0] == "-"
    ]
