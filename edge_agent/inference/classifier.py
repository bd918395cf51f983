"""Scores a recording with one of the papers' models: one row of features, one risk."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import Samples
from edge_agent.errors import InputError
from edge_agent.features import Unusable
from edge_agent.features.sets import feature_set
from edge_agent.inference.bundle import Bundle
from edge_agent.inference.onnx_session import open_session
from edge_agent.inference.scoring import Score
from edge_agent.mqtt.schemas.results import Reason
from edge_agent.screening.prompts import Prompt

MODEL_FILE = "model.onnx"
_DIGEST_VALUES = 8


class ClassifierScorer:
    judges_sounds = False

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._features = feature_set(bundle.info.features)
        self._session = open_session(bundle.file(MODEL_FILE))
        self._negative = bundle.info.classes.index(bundle.info.negative)
        ports = (*self._session.get_inputs(), *self._session.get_outputs())
        widths = {port.name: port.shape[1:] for port in ports}
        expected = {
            "features": [len(self._features.names)],
            "probabilities": [len(bundle.info.classes)],
        }
        if any(widths.get(name) != width for name, width in expected.items()):
            raise InputError(
                f"{bundle.folder}: damaged bundle: the model does not fit its features and classes"
            )

    def score(self, samples: Samples, prompt: Prompt | None, bandwidth_hz: float) -> Score | Reason:
        try:
            probabilities = self._probabilities(self._features.extract(samples))
        except Unusable as error:
            return unusable_reason(error)
        return Score(risk=float(np.clip(1 - probabilities[self._negative], 0, 1)))

    def self_test(self, probe: Samples) -> NDArray[np.floating]:
        try:
            row = self._features.extract(probe)
            probabilities = self._probabilities(row)
        except Unusable as error:
            raise InputError(f"{self.bundle.folder}: the self-test failed: {error}") from error
        # A model can be so sure about the probe that its answer alone would hide wrong features.
        parts = np.array_split(np.arcsinh(row), min(_DIGEST_VALUES, len(row)))
        return np.concatenate([probabilities, [part.mean() for part in parts]])

    def _probabilities(self, row: NDArray[np.floating]) -> NDArray[np.floating]:
        inputs = {"features": model_input(row)[None]}
        probabilities = self._session.run(["probabilities"], inputs)[0][0]
        if not np.isfinite(probabilities).all():
            raise Unusable("the model gave no score")
        return probabilities


def model_input(row: NDArray[np.floating]) -> NDArray[np.float32]:
    """A forest would give a plausible score to a row of NaN, so such a row goes no further."""
    if not (np.abs(row) <= np.finfo(np.float32).max).all():
        raise Unusable("some of its features are not numbers")
    return row.astype(np.float32)


def unusable_reason(error: Unusable) -> Reason:
    return Reason(code="unusable", text=f"The model cannot use this recording: {error.reason}.")
