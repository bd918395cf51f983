"""The random forest and XGBoost. Their class scores are their probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from training.estimators.base import Classes, Classifier, Matrix, Weights


class TreeEnsemble(Classifier):
    ensemble_: Any

    def _scores(self, table: Matrix) -> Matrix:
        return self.ensemble_.predict_proba(table.astype(np.float32)).astype(np.float64)


class RandomForest(TreeEnsemble):
    def __init__(self, trees: int = 100, depth: int = 6, random_state: int = 0) -> None:
        self.trees = trees
        self.depth = depth
        self.random_state = random_state

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        forest = RandomForestClassifier(
            self.trees, max_depth=self.depth, random_state=self.random_state
        )
        self.ensemble_ = forest.fit(table.astype(np.float32), classes, weights)


class BoostedTrees(TreeEnsemble):
    def __init__(self, trees: int = 100, depth: int = 3, random_state: int = 0) -> None:
        self.trees = trees
        self.depth = depth
        self.random_state = random_state

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        from xgboost import XGBClassifier

        booster = XGBClassifier(
            n_estimators=self.trees,
            max_depth=self.depth,
            learning_rate=0.1,
            subsample=0.8,
            colsample_bytree=0.5,
            max_bin=32,
            n_jobs=1,
            random_state=self.random_state,
        )
        self.ensemble_ = booster.fit(table.astype(np.float32), classes, sample_weight=weights)
