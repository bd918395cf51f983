"""Sigmoid networks that stop early on speakers set aside, and their vote with an SVM."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, softmax
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier

from training.estimators.base import Classes, Classifier, Matrix, Weights
from training.folds import deal_folds, fewest_people

_UNITS = 100
_BATCH = 200
_FEWEST_STEPS_A_PASS = 10
_ASIDE_ONE_IN = 5
_LEAST_GAIN = 0.003


class SigmoidNetwork(Classifier):
    def __init__(
        self,
        layers: int = 1,
        solver: Literal["adam", "sgd"] = "adam",
        rate: float = 0.003,
        decay: float = 5e-4,
        passes: int = 40,
        patience: int = 6,
        random_state: int = 0,
    ) -> None:
        self.layers = layers
        self.solver = solver
        self.rate = rate
        self.decay = decay
        self.passes = passes
        self.patience = patience
        self.random_state = random_state

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        folds = min(_ASIDE_ONE_IN, fewest_people(classes, people))
        aside = deal_folds(classes, people, folds, self.random_state) == 0
        taught = ~aside if folds > 1 else aside
        inputs = table[taught].astype(np.float32)
        # A small corpus would otherwise get one step a pass, and stop before it had begun.
        batch = int(np.clip(len(inputs) // _FEWEST_STEPS_A_PASS, 1, _BATCH))
        network = self._untrained(inputs[:batch])
        lowest, best_pass = np.inf, 0
        for this_pass in range(self.passes):
            network.partial_fit(inputs, classes[taught], sample_weight=weights[taught])
            layers = _layers(network)
            guesses = log_softmax(_forward(layers, table[aside]), axis=1)
            loss = -np.average(
                guesses[np.arange(len(guesses)), classes[aside]], weights=weights[aside]
            )
            if loss < lowest - _LEAST_GAIN or not this_pass:
                lowest, best_pass, self.layers_ = loss, this_pass, layers
            elif this_pass - best_pass >= self.patience:
                break

    def _untrained(self, batch: Matrix) -> MLPClassifier:
        """scikit-learn's first weights are too small for a signal to get through four sigmoids.

        Those between hidden layers are drawn again, four times as wide as Glorot and Bengio's
        (2010), since a sigmoid's slope is a quarter, with biases that cancel its mean of a half.
        """
        random = np.random.RandomState(self.random_state)
        network = MLPClassifier(
            (_UNITS,) * self.layers,
            "logistic",
            solver=self.solver,
            alpha=self.decay * len(batch),  # scikit-learn divides by the batch's size
            batch_size=len(batch),
            learning_rate_init=self.rate,
            momentum=0.0,
            random_state=random,
        )
        # Only a first step makes the weights exist. It teaches nothing: its rows are all zero.
        all_classes = np.arange(len(self.classes_))
        network.partial_fit(
            np.zeros_like(batch), np.resize(all_classes, len(batch)), classes=all_classes
        )
        for weights, bias in zip(network.coefs_[1:-1], network.intercepts_[1:-1], strict=True):
            weights[:] = random.uniform(-4, 4, weights.shape) * np.sqrt(3 / _UNITS)
            bias[:] = -weights.sum(axis=0) / 2
        return network

    def _scores(self, table: Matrix) -> Matrix:
        return _forward(self.layers_, table)


class Vote(Classifier):
    """The mean of its members' probabilities. A show of hands would leave no risk to rank by."""

    def __init__(self, members: tuple[Classifier, ...] = ()) -> None:
        self.members = members

    @property
    def most_rows(self) -> int | None:  # type: ignore[override]
        return min((each.most_rows for each in self.members if each.most_rows), default=None)

    def _fit(self, table: Matrix, classes: Classes, weights: Weights, people: NDArray[Any]) -> None:
        self.members_ = [clone(each).fit(table, classes, weights, people) for each in self.members]

    def _scores(self, table: Matrix) -> Matrix:
        return np.mean(
            [softmax(each.class_scores(table), axis=1) for each in self.members_], axis=0
        )


def _layers(network: MLPClassifier) -> list[tuple[Matrix, Matrix]]:
    """A copy of the weights, with an output for each class where two classes share one."""
    layers = [
        (w.copy(), b.copy()) for w, b in zip(network.coefs_, network.intercepts_, strict=True)
    ]
    weights, bias = layers[-1]
    if len(bias) == 1:
        layers[-1] = (np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0)))
    return layers


def _forward(layers: list[tuple[Matrix, Matrix]], table: Matrix) -> Matrix:
    for weights, bias in layers[:-1]:
        table = expit(table @ weights + bias)
    return table @ layers[-1][0] + layers[-1][1]
