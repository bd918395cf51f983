"""Sounds in which the network must hear nobody: many more kinds than the corpus has files."""

from collections.abc import Sequence

import numpy as np
import soxr

from edge_agent.audio import SAMPLE_RATE, Samples
from training.articulation import interference

_BLOCK = SAMPLE_RATE // 10


def _excerpt(sound: Samples, seconds: float, rng: np.random.Generator) -> Samples:
    """A loud part, at another pitch and perhaps backwards."""
    speed = np.exp(rng.uniform(-0.9, 0.5))
    blocks = sound[: len(sound) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).std(axis=1, dtype=float)
    length = int(seconds * speed * SAMPLE_RATE)
    middle = _BLOCK * rng.choice(len(blocks), p=blocks / blocks.sum())
    part = sound[max(middle - length // 2, 0) :][:length][:: rng.choice([1, 1, -1])]
    return interference.unit_level(soxr.resample(part, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ"))


def _jolts(sounds: Sequence[Samples], rng: np.random.Generator) -> Samples:
    """Scraps of recordings, each as short and as sudden as a syllable."""
    parts, pair = [], rng.choice(len(sounds), 2)
    for _ in range(rng.integers(1, 5)):
        scrap = _excerpt(sounds[rng.choice(pair)], rng.uniform(0.1, 0.5), rng)
        rough = 1 + rng.choice([0, 0, 0.5, 1.5]) * interference.coloured_noise(len(scrap), rng)
        pause = np.zeros(rng.choice([0, int(rng.integers(5000))]))
        parts += [scrap * rough * interference.sudden_envelope(len(scrap), rng), pause]
    return interference.unit_level(np.concatenate(parts))


def non_speech(
    noises: Sequence[Samples], talkers: Sequence[Samples], rng: np.random.Generator
) -> Samples:
    kind = rng.random()
    if kind < 0.3:
        return _excerpt(noises[rng.choice(len(noises))], rng.uniform(0.4, 2.5), rng)
    if kind < 0.65:
        return _jolts(noises, rng)
    if kind < 0.96:
        return interference.burst(rng)
    crowd = [talkers[i] for i in rng.choice(len(talkers), 7)]
    return interference.babble(crowd, int(rng.uniform(0.5, 2) * SAMPLE_RATE), rng)
