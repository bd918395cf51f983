"""6,373 ComParE-style features, warping, PCA and sigmoid networks, after the 2013 autism task."""

from collections.abc import Mapping
from typing import Any

from training.estimators.discriminant import DiscriminantProjection, LinearDiscriminant
from training.estimators.kernels import LeastSquaresSvm, SupportVectorMachine
from training.estimators.networks import SigmoidNetwork, Vote
from training.estimators.normalisation import Pca, Standardise, Warping
from training.pipeline import Candidate
from training.recipes.base import Recipe, behind

_MOST_COMPONENTS = 48
"""The default's limit. Each adds up to 25 kB to the bundle."""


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


def candidates(preset: str, settings: Mapping[str, Any]) -> list[Candidate]:
    front = (Warping(), Pca(0.8) if preset == "paper" else Pca(0.99, _MOST_COMPONENTS))
    shallow, deep = network(preset, 1), network(preset, 4)
    classifiers: dict[str, list[Any]] = {
        "network-1": [shallow],
        "network-4": [deep],
        "svm": [linear_svm()],
        "vote": [Vote((shallow, deep, linear_svm()))],
    }
    found = behind(front, classifiers)
    found += behind((*front, DiscriminantProjection(), Standardise()), {"lda-network": [shallow]})
    if preset == "paper":
        return found
    # Ranks within a row lose too much when a table has only a few dozen features.
    scaled = Standardise()
    return [
        *found,
        *behind(front, {"lda": [LinearDiscriminant(0.5)]}),
        *behind((scaled,), {"ls-svm": [LeastSquaresSvm("linear", C=0.1)]}),
        *behind((scaled, front[1]), {"ls-svm": [LeastSquaresSvm(C=C) for C in (0.1, 1)]}),
    ]


RECIPE = Recipe(
    summary="6,373 ComParE-style features are normalised, and usually projected by PCA. The best "
    "of sigmoid networks, SVMs, their vote and LDA decides, after a system for the autism task of "
    "the 2013 Computational Paralinguistics Challenge.",
    features=features,
    candidates=candidates,
    study="training.comparison.paralinguistic:STUDY",
)
