"""Phone boundaries from an acoustic model of ours, where PocketSphinx's cannot be trusted.

PocketSphinx puts about one phone in ten of the learners and the isolated words in the wrong place.
A word cut there lacks a sound that its label has, which teaches a network to hear what is absent.
"""

from dataclasses import replace

import numpy as np

from edge_agent.audio import Samples
from edge_agent.features.logmel import HOP
from edge_agent.inference.articulation.acoustic import MARGIN, AcousticModel
from edge_agent.inference.articulation.confusions import INDEX, NOTHING, SUBSTITUTION
from training.articulation.acoustic.clips import Clip

FEWEST_FRAMES = 3
LIKENESS = np.exp(-0.55 * SUBSTITUTION)
"""A wrongly said phone is still where something like it is heard."""
SPIKE_WEIGHT = 2.0
"""The few frames on which CTC names a phone are the surest."""
PAUSE_COST = 1.0


def _frame_scores(model: AcousticModel, samples: Samples) -> np.ndarray:
    """(frames, 40) for each 10 ms: the log odds of each phone, then of a pause."""
    scores = np.zeros((len(samples) // HOP, NOTHING + 1))
    for shift in (0, 1):  # The model steps by 20 ms, so it listens twice.
        hearing = model.hear(samples[shift * HOP :])
        phones = np.exp(hearing.log_probs[:, :NOTHING].astype(np.float64))
        named = phones.sum(axis=1, keepdims=True)
        speech = hearing.speech.clip(0.01, 0.99)[:, None]
        steps = np.log(np.hstack([phones / named @ LIKENESS.T * speech, 1 - speech]))
        steps = (steps * (1 + SPIKE_WEIGHT * named))[MARGIN // (2 * HOP) :]
        scores[shift::2] = steps[: len(scores[shift::2])]
    return scores


def best_places(
    scores: np.ndarray, phones: list[int], words: list[int]
) -> tuple[list[int], list[int]]:
    """The first frame of each phone, and the frame after its last. Pauses fall between words."""
    sums = np.pad(scores.cumsum(axis=0), ((1, 0), (0, 0))).T
    frames = np.arange(sums.shape[1])

    def extend(best: np.ndarray, column: int, fewest: int) -> tuple[np.ndarray, np.ndarray]:
        """The best score with one more stretch ending at each frame, and where that began."""
        leads = np.pad(best - sums[column], (fewest, 0), constant_values=-np.inf)[: len(best)]
        most = np.maximum.accumulate(leads)
        began = np.maximum.accumulate(np.where(leads == most, frames, 0)) - fewest
        return most + sums[column], began

    best, trail = sums[NOTHING], []
    for i, phone in enumerate(phones):
        before_pause = frames
        if i and words[i] != words[i - 1]:
            paused, began = extend(best - PAUSE_COST, NOTHING, FEWEST_FRAMES)
            before_pause, best = np.where(paused > best, began, frames), np.maximum(paused, best)
        best, began = extend(best, phone, FEWEST_FRAMES)
        trail.append((began, before_pause))
    starts, ends = [], [int((best - sums[NOTHING]).argmax())]
    for began, before_pause in reversed(trail):
        starts.append(int(began[ends[-1]]))
        ends.append(int(before_pause[starts[-1]]))
    return starts[::-1], ends[-2::-1]


def realigned(clip: Clip, samples: Samples, model: AcousticModel) -> Clip:
    phones = [INDEX[phone] for phone in clip.phones]
    starts, ends = best_places(_frame_scores(model, samples), phones, clip.words)
    # A frame's 20 ms begin half a hop before the 10 ms that it stands for.
    return replace(
        clip,
        starts=[frame * HOP + HOP // 2 for frame in starts],
        ends=[min(frame * HOP + HOP // 2, len(samples)) for frame in ends],
    )
