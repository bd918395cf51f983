"""No model leaves unless ONNX Runtime agrees with scikit-learn."""

from typing import Any

import numpy as np
import skl2onnx
from numpy.typing import NDArray
from skl2onnx.common.data_types import FloatTensorType

from edge_agent.errors import InputError
from edge_agent.inference.onnx_session import open_session

TOLERANCE = 1e-4
OPSETS = {"": 17, "ai.onnx.ml": 3}
_ROWS_AT_ONCE = 32


class ExportRefused(InputError):
    """The exported model would not give the scores that were evaluated."""


def export_checked(model: Any, rows: NDArray[np.floating]) -> tuple[bytes, float]:
    """A fitted classifier as ONNX, and its largest error in probability on these real rows.

    The input is `features`, float32 (rows, columns); an output is `probabilities` (rows, classes).
    """
    table = np.asarray(rows, np.float32)
    final = model.steps[-1][1] if hasattr(model, "steps") else model
    graph = skl2onnx.convert_sklearn(
        model,
        "speechscreen",
        initial_types=[("features", FloatTensorType([None, table.shape[1]]))],
        target_opset=OPSETS,
        options={id(final): {"zipmap": False}},
    )
    exported = graph.SerializeToString()
    return exported, check_parity(exported, table, model.predict_proba(table))


def check_parity(
    exported: bytes,
    rows: NDArray[np.float32],
    expected: NDArray[np.floating],
    output: str = "probabilities",
) -> float:
    session = open_session(exported)
    name = session.get_inputs()[0].name
    found = np.concatenate(
        [
            session.run([output], {name: rows[start : start + _ROWS_AT_ONCE]})[0]
            for start in range(0, len(rows), _ROWS_AT_ONCE)
        ]
    )
    error = float(np.abs(found - expected).max()) if found.shape == expected.shape else np.inf
    if not error <= TOLERANCE:
        raise ExportRefused(
            f"export refused: the ONNX model's probabilities differ from scikit-learn's by "
            f"{error:.2g}, and the limit is {TOLERANCE:g}; choose another classifier"
        )
    return error
