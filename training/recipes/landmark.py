"""Acoustic landmarks, feature selection and seven classifiers, after Suthar et al. (2022)."""

from collections.abc import Mapping
from typing import Any

from training.estimators.discriminant import LinearDiscriminant
from training.estimators.kernels import Kernel, SupportVectorMachine
from training.estimators.normalisation import Standardise
from training.estimators.selection import CorrelationFilter, RecursiveElimination, Smote
from training.estimators.trees import BoostedTrees, RandomForest
from training.pipeline import Candidate
from training.recipes.base import Recipe, behind

_KERNELS: tuple[Kernel, ...] = ("linear", "poly", "rbf", "sigmoid")


def features(preset: str, given: Mapping[str, Any]) -> dict[str, Any]:
    # The paper drops ratios whose denominator can be zero, and every word has a +g.
    defaults = {"set": "landmark", "ratios_to": "+g"}
    return {**(defaults if given.get("set", "landmark") == "landmark" else {}), **given}


def classifiers(preset: str) -> dict[str, list[Any]]:
    paper = preset == "paper"
    costs = (0.1, 1, 10) if paper else (0.1, 1)
    return {
        "lda": [LinearDiscriminant(each) for each in ((0.0, 0.3, 0.8) if paper else (0.3, 0.9))],
        **{
            f"svm-{kernel}": [SupportVectorMachine(kernel, C) for C in costs] for kernel in _KERNELS
        },
        "xgboost": [BoostedTrees(depth=depth) for depth in ((2, 4) if paper else (2,))],
        "random-forest": [RandomForest(depth=depth) for depth in ((4, 8) if paper else (5,))],
    }


def correlation_filter(preset: str) -> CorrelationFilter:
    return CorrelationFilter(rarest=0.0 if preset == "paper" else 0.02)


def candidates(preset: str, settings: Mapping[str, Any]) -> list[Candidate]:
    filtered, offered = correlation_filter(preset), classifiers(preset)
    found = behind((filtered, RecursiveElimination(), Smote(), Standardise()), offered)
    if preset == "paper":
        return found
    # Many weak features often beat a chosen few. A kernel would have to store them all.
    compact = {name: offered[name] for name in ("lda", "svm-linear", "random-forest")}
    return found + behind((filtered, Standardise()), compact)


RECIPE = Recipe(
    summary="SpeechMark-style acoustic landmarks are counted, timed and compared. After a "
    "correlation filter, and recursive elimination and SMOTE if they are chosen, the best of LDA, "
    "four SVMs, a random forest and XGBoost decides, after Suthar et al. (2022).",
    features=features,
    candidates=candidates,
    study="training.comparison.landmark:STUDY",
)
