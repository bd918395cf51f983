"""What every kind of model offers, and how a bundle becomes one."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.errors import InputError
from edge_agent.inference.bundle import DEFAULT_BUNDLE, Bundle, open_bundle
from edge_agent.mqtt.schemas.results import Reason, Verdict
from edge_agent.screening.prompts import Form, Prompt

SCORERS = {
    "articulation": "edge_agent.inference.articulation.scorer:ArticulationScorer",
    "cepstral": "edge_agent.inference.classifier:ClassifierScorer",
    "landmark": "edge_agent.inference.classifier:ClassifierScorer",
    "paralinguistic": "edge_agent.inference.classifier:ClassifierScorer",
}
"""By recipe: a class that is built from a `Bundle` and is a `Scorer`."""


@dataclass(frozen=True, slots=True)
class SoundScore:
    phone: str
    score: float
    """From 0 to 1; higher is better."""
    verdict: Verdict
    heard: str | None = None
    """For an error or an uncertain sound: the likeliest other phone, or `OMITTED`."""


@dataclass(frozen=True, slots=True)
class Score:
    """What one model made of one recording."""

    risk: float
    forms: tuple[Form, ...] = ()
    """For each word of the prompt, the form that was judged."""
    sounds: tuple[SoundScore, ...] = ()
    """One for each phone of those forms, in order."""


class Scorer(Protocol):
    bundle: Bundle
    judges_sounds: bool
    """If so, it needs a prompt, and its scores have `sounds`."""

    def score(self, samples: Samples, prompt: Prompt | None, bandwidth_hz: float) -> Score | Reason:
        """Score a recording that passed the quality check, or say why it is rejected."""

    def self_test(self, probe: Samples) -> NDArray[np.floating]:
        """A short vector that depends on the features and on every ONNX file."""


def build_scorer(bundle: Bundle) -> Scorer:
    if bundle.info.recipe not in SCORERS:
        raise InputError(
            f"{bundle.folder}: unknown recipe {bundle.info.recipe!r}; upgrade speechscreen"
        )
    return pkgutil.resolve_name(SCORERS[bundle.info.recipe])(bundle)


def load_scorer(name_or_folder: str | Path = DEFAULT_BUNDLE) -> Scorer:
    """Open a bundle, and refuse it unless it computes here what it computed when it was made."""
    scorer = build_scorer(open_bundle(name_or_folder))
    test = scorer.bundle.info.self_test
    found = np.ravel(scorer.self_test(probe_signal()))
    if len(found) != len(test.expected) or not np.allclose(
        found, test.expected, rtol=0, atol=test.tolerance
    ):
        raise InputError(
            f"{scorer.bundle.folder}: the bundle's self-test gives other values on this machine, "
            "so its scores cannot be trusted"
        )
    return scorer


def probe_signal() -> Samples:
    """A hiss, a vowel-like buzz and a hiss. Stored self-tests depend on it: never change it."""
    index = np.arange(int(0.6 * SAMPLE_RATE))
    seconds = index / SAMPLE_RATE
    hiss = (index**2 * 7919 + index**3) % 10_007 / 10_007 - 0.5
    harmonics_hz = 220.0 * np.arange(1, 18)
    gains = np.sum([1 / (1 + ((harmonics_hz - hz) / 150) ** 2) for hz in (700, 1500, 2900)], axis=0)
    buzz = np.sin(2 * np.pi * np.outer(seconds + 0.1 * seconds**2, harmonics_hz)) @ gains
    buzz_level = np.interp(seconds, [0.18, 0.2, 0.42, 0.44], [0, 0.1, 0.07, 0])
    hissing = ((seconds > 0.08) & (seconds < 0.16)) | ((seconds > 0.48) & (seconds < 0.55))
    return (buzz * buzz_level + hiss * np.where(hissing, 0.05, 0.001)).astype(np.float32)
