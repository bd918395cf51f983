"""The scikit-learn models that sit on the acoustic model's evidence."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
import skl2onnx
from numpy.typing import NDArray
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import GradientBoostingRegressor, VotingClassifier, VotingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier, MLPRegressor

from edge_agent.inference.articulation import scorer
from edge_agent.inference.articulation.confusions import IS_VOWEL
from edge_agent.inference.articulation.evidence import Table
from training.articulation.examples import Example
from training.export.parity import OPSETS, check_parity, export_checked

WRONG_BELOW, RIGHT_FROM = 0.5, 1.1
"""On the experts' scale 1 is "right, but heavily accented". Ratings between these teach nothing."""
_PARITY_ROWS = 2000


def _committee(layers: tuple[int, ...], alpha: float, passes: int) -> VotingClassifier:
    """One small network's answers depend much on its seed; the mean of three does less."""
    network = partial(MLPClassifier, layers, alpha=alpha, batch_size=256, max_iter=passes)
    members = [(f"seed{seed}", network(random_state=seed)) for seed in range(3)]
    return VotingClassifier(members, voting="soft", flatten_transform=False)


def _column(examples: Sequence[Example], values: Sequence[object]) -> NDArray[np.generic]:
    """One value for each example, repeated for each of its phones."""
    return np.repeat(np.array(values), [len(example.evidence.expected) for example in examples])


def fit_attempt(examples: Sequence[Example]) -> bytes:
    rows = np.concatenate([example.evidence.attempt for example in examples])
    tried = [int(example.ratings is not None) for example in examples]
    model = _committee((32,), 0.01, 60).fit(rows, tried)
    return export_checked(model, rows[:_PARITY_ROWS])[0]


def fit_rating(examples: Sequence[Example]) -> bytes:
    """The experts' mean score, halved. Native speakers and synthetic voices count as perfect."""
    real = [e for e in examples if e.ratings and not e.rewritten]
    rows = np.concatenate([np.hstack([e.evidence.sounds, e.evidence.context]) for e in real])
    ratings = np.concatenate([e.ratings for e in real if e.ratings]) / 2
    by_experts = _column(real, [e.source == "learners" and len(e.evidence.forms) > 1 for e in real])
    network = MLPRegressor(
        hidden_layer_sizes=(64,), alpha=0.5, batch_size=256, max_iter=40, random_state=0
    )
    trees = GradientBoostingRegressor(
        n_estimators=150,
        learning_rate=0.04,
        max_depth=4,
        min_samples_leaf=40,
        max_features=0.15,
        subsample=0.7,
        random_state=0,
    )
    model = VotingRegressor([("network", network), ("trees", trees)])
    model.fit(rows, ratings, sample_weight=np.where(by_experts, 1, 0.3))
    inputs = [("features", FloatTensorType([None, rows.shape[1]]))]
    graph = skl2onnx.convert_sklearn(model, "speechscreen", inputs, target_opset=OPSETS)
    exported, sample = graph.SerializeToString(), rows[:_PARITY_ROWS]
    check_parity(exported, sample, model.predict(sample)[:, None], output="variable")
    return exported


def fit_error_and_verdict(examples: Sequence[Example]) -> tuple[bytes, bytes]:
    """Whether a consonant is wrong; and that probability's calibration on unseen speakers."""
    tries = [example for example in examples if example.ratings]
    expected = np.concatenate([example.evidence.expected for example in tries])
    ratings = np.concatenate([example.ratings for example in tries if example.ratings])
    keep = ~IS_VOWEL[expected] & ((ratings < WRONG_BELOW) | (ratings >= RIGHT_FROM))
    rows = np.concatenate([example.evidence.sounds for example in tries])[keep]
    wrong = (ratings[keep] < WRONG_BELOW).astype(int)
    speakers = _column(tries, [e.speaker for e in tries])[keep]
    model = _committee((48, 16), 0.05, 20)
    unseen = cross_val_predict(
        model, rows, wrong, groups=speakers, cv=GroupKFold(2), method="predict_proba"
    )[:, 1]
    inputs = scorer.verdict_inputs(unseen, expected[keep])
    return (
        export_checked(model.fit(rows, wrong), rows[:_PARITY_ROWS])[0],
        export_verdict(LogisticRegression().fit(inputs, wrong), inputs),
    )


def export_verdict(model: LogisticRegression, inputs: Table) -> bytes:
    return export_checked(model, inputs[:_PARITY_ROWS])[0]


def fit_estimators(examples: Sequence[Example]) -> dict[str, bytes]:
    # The networks are stopped early on purpose: there are few speakers to learn from.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        error, verdict = fit_error_and_verdict(examples)
        return {
            scorer.ATTEMPT_FILE: fit_attempt(examples),
            scorer.RATING_FILE: fit_rating(examples),
            scorer.ERROR_FILE: error,
            scorer.VERDICT_FILE: verdict,
        }
