"""6,373 ComParE-style features, warping, PCA and sigmoid networks, after the 2013 autism task."""

from collections.abc import Mapping
from typing import Any

from training.estimators.discriminant import DiscriminantProjection, LinearDiscriminant
from training.estimators.kernels import SupportVectorMachine
from training.estimators.networks import SigmoidNetwork, Vote
from training.estimators.normalisation import Pca, Standardise, Warping
from training.pipeline import Candidate
from training.recipes.base import Recipe, behind

_MOST_COMPONENTS = 64
"""The default's limit. Each adds 13 kB to the bundle."""


def features(preset: str, given: Mapping[str, Any]) -> dict[str, Any]:
    settings = {"set": "paralinguistic", **given}
    if preset == "paper" and settings["set"] == "paralinguistic":
        return {"normalise_level": False, "trim_silence": False, **settings}
    return settings


def network(preset: str, layers: int) -> SigmoidNetwork:
    if preset == "paper":
        return SigmoidNetwork(layers, "sgd", rate=0.6, decay=0.0, patience=10)
    return SigmoidNetwork(layers)


def linear_svm() -> SupportVectorMachine:
    return SupportVectorMachine("linear", C=1.0)


def candidates(preset: str) -> list[Candidate]:
    front = (Warping(), Pca(most=None if preset == "paper" else _MOST_COMPONENTS))
    shallow, deep = network(preset, 1), network(preset, 4)
    return [
        *behind(
            front,
            {
                "network-1": [shallow],
                "network-4": [deep],
                "svm": [linear_svm()],
                "vote": [Vote((shallow, deep, linear_svm()))],
                "lda": [LinearDiscriminant(0.5)],
            },
        ),
        *behind((*front, DiscriminantProjection(), Standardise()), {"lda-network": [shallow]}),
    ]


RECIPE = Recipe(
    summary="6,373 ComParE-style features are normalised and projected by PCA. The best of two "
    "sigmoid networks, a linear SVM, their vote and LDA decides, after a system for the autism "
    "task of the 2013 Computational Paralinguistics Challenge.",
    features=features,
    candidates=candidates,
    study="training.comparison.paralinguistic:STUDY",
)
