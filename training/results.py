"""From predictions to the figures that a bundle and a report state."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_agent.inference.bundle import Metrics
from edge_agent.mqtt.schemas.results import SpeechTask
from training.metrics import RESAMPLES, interval, resample_people, summarise
from training.pipeline import Dataset
from training.validation import Predictions


def metrics_of(
    predictions: Predictions, data: Dataset, classes: Sequence[str], resamples: int = RESAMPLES
) -> Metrics | None:
    """Per speaker. None without speakers both with and without a concern."""
    if not len(predictions.rows):
        return None
    verdicts = predictions.by_speaker(data).verdicts(data, classes)
    return summarise(verdicts, resamples) if verdicts.has_both_sides else None


def metrics_by_task(
    predictions: Predictions, data: Dataset, classes: Sequence[str], tasks: Sequence[SpeechTask]
) -> dict[SpeechTask, Metrics]:
    """For the commonest task, and any other that half of the speakers did.

    A stray one-word sentence is no evaluation on words.
    """
    found: dict[SpeechTask, Metrics] = {}
    for task, _ in Counter(tasks).most_common():
        rows = np.array(tasks) == task
        common = not found or 2 * len(set(data.people[rows])) >= len(set(data.people))
        if common and (metrics := metrics_of(predictions.of_rows(rows), data, classes)):
            found[task] = metrics
    return found


def class_figures(
    predictions: Predictions, data: Dataset, classes: Sequence[str]
) -> dict[str, Any]:
    """How well each speaker's likeliest class matches, among all the classes."""
    speakers = predictions.by_speaker(data)
    truth, guesses = data.classes[speakers.rows], speakers.probabilities.argmax(axis=1)
    members = truth[:, None] == np.unique(truth)
    right = members & (truth == guesses)[:, None]

    def uar(weights: NDArray[np.floating]) -> NDArray[np.floating]:
        return (weights @ right / (weights @ members)).mean(axis=-1)

    resampled = [uar(weights) for weights in resample_people(truth, data.people[speakers.rows])]
    return {
        "uar": float(uar(np.ones(len(truth)))),
        "interval": interval(np.concatenate(resampled)),
        "chance": 1 / members.shape[1],
        "confusion": confusion(truth, guesses, len(classes), data.speakers[speakers.rows])
        .round(1)
        .tolist(),
    }


def confusion(
    truth: NDArray[Any], guesses: NDArray[Any], count: int, speakers: NDArray[np.str_]
) -> NDArray[np.float64]:
    """Speakers by true class (rows) and by answer. One tested thrice counts a third each time."""
    _, speaker, times = np.unique(speakers, return_inverse=True, return_counts=True)
    matrix = np.zeros((count, count))
    np.add.at(matrix, (truth.astype(int), guesses.astype(int)), 1 / times[speaker])
    return matrix
