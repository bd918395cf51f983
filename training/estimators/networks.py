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


class SigmoidNetwork(Classifier):
    def __init__(
        self,
        layers: int = 1,
        solver: Literal["adam", "sgd"] = "adam",
        rate: float = 0.003,
        decay: float = 0.1,
        passes: int = 60,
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
        network = MLPClassifier(
            (_UNITS,) * self.layers,
            "logistic",
            solver=self.solver,
            alpha=self.decay,
            # A small corpus would otherwise get one step a pass, and stop before it had begun.
            batch_size=int(np.clip(len(inputs) // _FEWEST_STEPS_A_PASS, 1, _BATCH)),
            learning_rate_init=self.rate,
            momentum=0.0,
            random_state=np.random.RandomState(self.random_state),
        )
        lowest, best_pass = np.inf, 0
        for this_pass in range(self.passes):
            network.partial_fit(
                inputs,
                classes[taught],
                sample_weight=weights[taught],
                classes=np.arange(len(self.classes_)),
            )
            layers = _layers(network)
            guesses = log_softmax(_forward(layers, table[aside]), axis=1)
            loss = -np.average(
                guesses[np.arange(len(guesses)), classes[aside]], weights=weights[aside]
            )
            if loss < lowest or not this_pass:
                lowest, best_pass, self.layers_ = loss, this_pass, layers
            elif this_pass - best_pass >= self.patience:
                break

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
