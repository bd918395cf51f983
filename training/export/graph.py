"""A few lines of arithmetic as ONNX nodes, in skl2onnx's container."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

Operand = str | ArrayLike
"""A tensor's name, or a constant."""


class Graph:
    """Works in float64, as the estimators do: ranks and nearest rows would not survive float32."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope = scope
        self._container = container

    def node(
        self,
        kind: str,
        *inputs: Operand,
        output: str | None = None,
        outputs: int = 1,
        **attributes: Any,
    ) -> str:
        """Add a node and return its last output."""
        names = [output or self._name(kind.lower()) for _ in range(outputs)]
        operands = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, operands, names, name=name, **attributes)
        return names[-1]

    def constant(self, values: ArrayLike) -> str:
        """Stored in its own precision, which keeps the file small, and widened on loading."""
        array, name = np.asarray(values), self._name("constant")
        tensor = numpy_helper.from_array(array, name)
        self._container.add_initializer(name, tensor.data_type, list(array.shape), tensor)
        return self.double(name) if array.dtype in (np.float16, np.float32) else name

    def double(self, tensor: str) -> str:
        return self.node("Cast", tensor, to=TensorProto.DOUBLE)

    def affine(self, tensor: str, weights: ArrayLike, bias: ArrayLike) -> str:
        return self.node("Add", self.node("MatMul", tensor, weights), bias)

    def row_sums(self, tensor: str) -> str:
        return self.node("ReduceSum", tensor, [1], op_version=13)

    def squared_lengths(self, tensor: str) -> str:
        return self.row_sums(self.node("Mul", tensor, tensor))

    def squared_distances(self, tensor: str, centres: Any) -> str:
        products = self.node("Mul", self.node("MatMul", tensor, centres.T), -2.0)
        partial = self.node("Add", products, np.square(centres, dtype=np.float64).sum(axis=1))
        return self.node("Add", partial, self.squared_lengths(tensor))

    def softmax(self, tensor: str) -> str:
        return self.node("Softmax", tensor, axis=1, op_version=13)

    def tree_probabilities(self, converted: onnx.ModelProto, tensor: str) -> str:
        """Take over the tree ensemble of a model that a library has converted."""
        (trees,) = (n for n in converted.graph.node if n.op_type == "TreeEnsembleClassifier")
        attributes = {each.name: helper.get_attribute_value(each) for each in trees.attribute}
        single = self.node("Cast", tensor, to=TensorProto.FLOAT)
        return self.double(
            self.node(
                trees.op_type, single, outputs=2, op_domain=trees.domain, op_version=1, **attributes
            )
        )

    def _name(self, stem: str) -> str:
        return self._scope.get_unique_variable_name(stem)
