"""Cepstral features and five classifiers, after Aggarwal and Singh (2020)."""

from collections.abc import Mapping
from typing import Any

from training.estimators.discriminant import LinearDiscriminant
from training.estimators.kernels import (
    LeastSquaresSvm,
    NearestNeighbours,
    RbfNetwork,
    SupportVectorMachine,
)
from training.estimators.normalisation import Standardise
from training.pipeline import Candidate
from training.recipes.base import Recipe, behind

PREDICTION_SETS = ("lpc", "lpcc", "wlpcc")
_FILTERS = 20


def features(preset: str, given: Mapping[str, Any]) -> dict[str, Any]:
    settings = {"set": "mfcc", **given}
    if isinstance(count := settings.get("coefficients"), int) and settings["set"] == "mfcc":
        settings.setdefault("filters", max(_FILTERS, count))
    if preset == "paper" and settings["set"] == "mfcc":
        return {"hop_ms": 20, "low_hz": 300, "high_hz": 3700, "deltas": False, **settings}
    if preset == "paper" and settings["set"] in PREDICTION_SETS:
        return {"hop_ms": settings.get("frame_ms", 20), "deltas": False, **settings}
    return settings


def candidates(preset: str, settings: Mapping[str, Any]) -> list[Candidate]:
    classifiers: dict[str, list[Any]]
    if preset == "paper":
        classifiers = {
            "knn": [NearestNeighbours(k) for k in range(1, 11)],
            "lda": [LinearDiscriminant(shrinkage=0.0)],
            "svm": [SupportVectorMachine(C=90, width=0.9)],
            "ls-svm": [LeastSquaresSvm(C=90, width=0.9)],
            "rbf-network": [RbfNetwork(units, width) for units in (10, 40) for width in (0.25, 1)],
        }
    else:
        classifiers = {
            # A speaker has many recordings, so a few neighbours would all be one person.
            "knn": [NearestNeighbours(k) for k in (15, 100)],
            "lda": [LinearDiscriminant(shrinkage) for shrinkage in (0.1, 0.7)],
            "svm": [SupportVectorMachine(C=C) for C in (0.1, 1)],
            "ls-svm": [LeastSquaresSvm(C=C) for C in (0.03, 1)],
            "rbf-network": [RbfNetwork(units) for units in (15, 60)],
        }
    # WLPCC is LPCC with a weight on each column, which scaling each column alone would undo.
    return behind((Standardise(together=settings["set"] in ("lpcc", "wlpcc")),), classifiers)


RECIPE = Recipe(
    summary="Cepstral coefficients, pooled over each recording, go to the best of k-NN, LDA, an "
    "SVM, a least-squares SVM and an RBF network, after Aggarwal and Singh (2020).",
    features=features,
    candidates=candidates,
    study="training.comparison.cepstral:STUDY",
    repeats=3,
)
