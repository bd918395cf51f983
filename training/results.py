"""From predictions to the figures that a bundle and a report state."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_agent.inference.bundle import Ages, Metrics
from edge_agent.manifest import ManifestRow
from edge_agent.mqtt.schemas.results import SpeechTask
from training.metrics import Verdicts, age_range, interval, resample_people, summarise
from training.pipeline import Dataset
from training.validation import Predictions


def metrics_of(
    predictions: Predictions,
    data: Dataset,
    classes: Sequence[str],
    not_screened: Sequence[ManifestRow] = (),
) -> Metrics | None:
    """Per speaker. None without speakers both with and without a concern.

    Each speaker in `not_screened` counts as a wrong answer: those whose speech is hardest to use
    may be the very ones with a disorder.
    """
    if not len(predictions.rows):
        return None
    speakers = predictions.by_speaker(data)
    names, heard = data.speakers[speakers.rows], speakers.verdicts(data, classes)
    if not heard.has_both_sides:
        return None
    heard = heard.where(~np.isin(names, [row.speaker for row in not_screened]))
    lost = list(not_screened) * (len(names) // len(set(names)))  # Once for each dealing.
    labels = np.array([row.label for row in lost], str)
    return summarise(
        Verdicts(
            np.append(heard.labels, labels),
            np.append(heard.risk, np.full(len(lost), 0.5)),
            np.append(heard.flagged, labels == heard.negative),
            np.append(heard.people, np.array([row.child for row in lost], str)),
            heard.negative,
        )
    )


def metrics_by_task(
    predictions: Predictions,
    data: Dataset,
    classes: Sequence[str],
    tasks: Sequence[SpeechTask],
    not_screened: Sequence[ManifestRow] = (),
) -> dict[SpeechTask, Metrics]:
    """For the commonest task, and any other that half of the speakers did.

    A stray one-word sentence is no evaluation on words.
    """
    found: dict[SpeechTask, Metrics] = {}
    for task, _ in Counter(tasks).most_common():
        rows = np.array(tasks) == task
        if found and 2 * len(set(data.people[rows])) < len(set(data.people)):
            continue
        if metrics := metrics_of(predictions.of_rows(rows), data, classes, not_screened):
            found[task] = metrics
    return found


def claims(
    rows_by_task: Mapping[SpeechTask, Sequence[ManifestRow]],
) -> tuple[list[SpeechTask], Ages | None]:
    """The tasks and ages to claim, so that each task was evaluated at each age.

    Adults' sentences and children's words say nothing of a child's sentences. The first task stays.
    """
    ranges = {
        task: age_range({row.child: row.age for row in rows if row.age}.values())
        for task, rows in rows_by_task.items()
    }
    first, *others = ranges
    tasks, ages = [first], ranges[first]
    if ages is None:
        return list(ranges), None
    for task in others:
        if (its := ranges[task]) and max(ages.min, its.min) <= min(ages.max, its.max):
            tasks.append(task)
            ages = Ages(min=max(ages.min, its.min), max=min(ages.max, its.max))
    return tasks, ages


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
