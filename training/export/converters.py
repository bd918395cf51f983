"""Teaches skl2onnx our estimators. Each converter mirrors one `transform` or `class_scores`."""

from functools import reduce, singledispatch
from typing import Any

import numpy as np
import skl2onnx
from onnx import TensorProto
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType

from training.estimators.discriminant import DiscriminantProjection, LinearDiscriminant
from training.estimators.kernels import (
    POLYNOMIAL_DEGREE,
    TIE_FLOOR,
    TIE_MARGIN,
    KernelMachine,
    NearestNeighbours,
)
from training.estimators.networks import SigmoidNetwork, Vote
from training.estimators.normalisation import SMALLEST_LENGTH, Pca, Standardise, UnitLength, Warping
from training.estimators.selection import Selector
from training.estimators.trees import BoostedTrees, RandomForest
from training.export.graph import Graph
from training.export.parity import OPSETS, export_checked
from training.pipeline import Model


def export_model(model: Model, rows: Any) -> tuple[bytes, float]:
    """The model as ONNX, and its largest error on these real rows. See `export_checked`."""
    skl2onnx.update_registered_converter(
        Model, "SpeechscreenModel", _declare_outputs, _convert_model, options={"zipmap": [False]}
    )
    return export_checked(model, rows)


def _declare_outputs(operator: Any) -> None:
    label, probabilities = operator.outputs
    label.type = Int64TensorType([None])
    probabilities.type = FloatTensorType([None, len(operator.raw_operator.classes_)])


def _convert_model(scope: Any, operator: Any, container: Any) -> None:
    graph, model = Graph(scope, container), operator.raw_operator
    tensor = graph.double(operator.inputs[0].full_name)
    for step in model.fitted:
        tensor = convert(step, graph, tensor)
    scaled = graph.node("Mul", tensor, model.calibration.gain)
    found = graph.softmax(graph.node("Add", scaled, model.calibration.offsets))
    label, probabilities = (each.full_name for each in operator.outputs)
    graph.node("Cast", found, to=TensorProto.FLOAT, output=probabilities)
    graph.node("ArgMax", probabilities, axis=1, keepdims=0, output=label)


@singledispatch
def convert(step: object, graph: Graph, rows: str) -> str:
    raise NotImplementedError(f"no ONNX converter for {type(step).__name__}")


@convert.register
def _(step: Selector, graph: Graph, rows: str) -> str:
    return graph.node("Gather", rows, step.columns_.astype(np.int32), axis=1)


@convert.register
def _(step: Standardise, graph: Graph, rows: str) -> str:
    scaled = graph.node("Mul", graph.node("Sub", rows, step.mean_), step.gain_)
    return graph.node("Clip", scaled, -float(step.limit), float(step.limit), op_version=13)


@convert.register
def _(step: UnitLength, graph: Graph, rows: str) -> str:
    lengths = graph.node("Sqrt", graph.squared_lengths(rows))
    return graph.node("Div", rows, graph.node("Max", lengths, SMALLEST_LENGTH, op_version=13))


@convert.register
def _(step: Warping, graph: Graph, rows: str) -> str:
    knots = graph.constant(step.knots_)
    lower = graph.node("Slice", knots, [0], [-1], op_version=13)
    upper = graph.node("Slice", knots, [1], [step.quantiles], op_version=13)
    offsets = graph.node("Sub", graph.node("Unsqueeze", rows, [1], op_version=13), lower)
    shares = graph.node("Div", offsets, graph.node("Sub", upper, lower))
    passed = graph.node("Clip", shares, 0.0, 1.0, op_version=13)
    ranks = graph.node("ReduceSum", passed, [1], keepdims=0, op_version=13)
    ranks = graph.node("Add", ranks, step.tie_breaks())
    order = graph.node("TopK", ranks, [step.n_features_in_], largest=0, outputs=2, op_version=11)
    scores = graph.node("Expand", step.normal_scores(), graph.node("Shape", ranks), op_version=13)
    return graph.node("ScatterElements", ranks, order, scores, axis=1, op_version=13)


@convert.register
def _(step: Pca, graph: Graph, rows: str) -> str:
    projected = graph.node("MatMul", graph.node("Sub", rows, step.mean_), step.basis_)
    return graph.node("Mul", projected, float(step.gain_))


@convert.register
def _(step: DiscriminantProjection, graph: Graph, rows: str) -> str:
    return graph.node("MatMul", graph.node("Sub", rows, step.mean_), step.basis_)


@convert.register
def _(step: LinearDiscriminant, graph: Graph, rows: str) -> str:
    return graph.affine(rows, step.coef_, step.intercept_)


@convert.register
def _(step: NearestNeighbours, graph: Graph, rows: str) -> str:
    distances = graph.squared_distances(rows, step.centres_)
    nearest = graph.node("TopK", distances, [step.k_], largest=0, outputs=2, op_version=11)
    kth = graph.node("Gather", nearest, [step.k_ - 1], axis=1)
    farthest = graph.node("GatherElements", distances, kth, axis=1, op_version=13)
    reach = graph.node("Add", graph.node("Mul", farthest, TIE_MARGIN), TIE_FLOOR)
    near = graph.double(graph.node("LessOrEqual", distances, reach, op_version=16))
    votes = graph.node("MatMul", near, step.votes_)
    return graph.node("Div", votes, graph.row_sums(votes))


@convert.register
def _(step: KernelMachine, graph: Graph, rows: str) -> str:
    if step.centres_ is not None and step.kernel == "rbf":
        distances = graph.squared_distances(rows, step.centres_)
        rows = graph.node("Exp", graph.node("Mul", distances, -step.gamma_))
    elif step.centres_ is not None:
        rows = graph.node("Mul", graph.node("MatMul", rows, step.centres_.T), step.gamma_)
        if step.kernel == "poly":
            rows = graph.node("Pow", graph.node("Add", rows, 1.0), float(POLYNOMIAL_DEGREE))
        else:
            rows = graph.node("Tanh", rows)
    return graph.affine(rows, step.coef_, step.intercept_)


@convert.register
def _(step: SigmoidNetwork, graph: Graph, rows: str) -> str:
    for weights, bias in step.layers_[:-1]:
        rows = graph.node("Sigmoid", graph.affine(rows, weights, bias))
    return graph.affine(rows, *step.layers_[-1])


@convert.register
def _(step: Vote, graph: Graph, rows: str) -> str:
    votes = [graph.softmax(convert(member, graph, rows)) for member in step.members_]
    total = reduce(lambda one, other: graph.node("Add", one, other), votes)
    return graph.node("Div", total, float(len(votes)))


@convert.register
def _(step: RandomForest, graph: Graph, rows: str) -> str:
    inputs = [("rows", FloatTensorType([None, step.n_features_in_]))]
    converted = skl2onnx.convert_sklearn(step.ensemble_, initial_types=inputs, target_opset=OPSETS)
    return graph.tree_probabilities(converted, rows)


@convert.register
def _(step: BoostedTrees, graph: Graph, rows: str) -> str:
    import onnxmltools
    from onnxmltools.convert.common import data_types

    inputs = [("rows", data_types.FloatTensorType([None, step.n_features_in_]))]
    return graph.tree_probabilities(
        onnxmltools.convert_xgboost(step.ensemble_, initial_types=inputs), rows
    )
