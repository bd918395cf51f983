"""Folds of whole people, and weights that give each class and speaker an equal say."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.metrics import strata


def deal_folds(
    labels: NDArray[Any], people: NDArray[Any], folds: int, seed: int
) -> NDArray[np.intp]:
    """Each row's fold. A person is in one fold, and each class is spread evenly over them."""
    person, groups = strata(labels, people)
    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(members) for members in groups])
    fold = np.empty(len(order), np.intp)
    fold[order] = np.arange(len(order)) % folds
    return fold[person]


def fewest_people(labels: NDArray[Any], people: NDArray[Any]) -> int:
    """How many people the smallest class has."""
    return min(len(np.unique(people[labels == label])) for label in np.unique(labels))


def speaker_weights(speakers: NDArray[Any]) -> NDArray[np.float64]:
    """A speaker's rows share a weight of one, so that a talkative child counts no more."""
    _, speaker, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    return 1 / counts[speaker]


def balanced_weights(labels: NDArray[Any], speakers: NDArray[Any]) -> NDArray[np.float64]:
    """Equal for each class, and for each speaker within it. Their mean is 1."""
    weights = speaker_weights(speakers)
    _, label = np.unique(labels, return_inverse=True)
    weights /= np.bincount(label, weights)[label]
    return weights / weights.mean()


def thin_out(speakers: NDArray[Any], most_rows: int) -> NDArray[np.bool_]:
    """Which rows to keep so that there are at most `most_rows`, but one for every speaker.

    The speakers with most rows give some up first. The choice is random, and the same each time.
    """
    _, speaker, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    order = np.lexsort((np.random.default_rng(0).random(len(speaker)), speaker))
    turn = np.empty(len(speaker), np.intp)
    turn[order] = np.arange(len(speaker)) - np.repeat(np.cumsum(counts) - counts, counts)
    turns = np.searchsorted(np.cumsum(np.bincount(turn)), most_rows, side="right")
    return turn < max(1, int(turns))


def speaker_means(
    speakers: NDArray[Any], values: NDArray[np.floating]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The first row of each speaker, and the mean of that speaker's rows of `values`."""
    _, first, speaker, counts = np.unique(
        speakers, return_index=True, return_inverse=True, return_counts=True
    )
    sums = np.zeros((len(first), *values.shape[1:]))
    np.add.at(sums, speaker, values)
    return first, (sums.T / counts).T
