"""The trained network as an int8 ONNX file."""

import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from edge_agent.features.logmel import BANDS
from training.articulation.acoustic.network import PhoneNetwork

FLOAT_LAYERS = ["/conv1/MatMul", "/head_output/MatMul"]
"""Small, and the most harmed by rounding."""


def export(network: PhoneNetwork, path: Path) -> None:
    outputs = ["log_probs", "ratings", "speech"]
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "float.onnx")
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, 100, BANDS),),
            exact,
            input_names=["log_mel"],
            output_names=outputs,
            dynamic_axes={"log_mel": {1: "frames"}} | {name: {1: "steps"} for name in outputs},
            opset_version=17,
            dynamo=False,
        )
        # AVX2 without VNNI adds pairs of u8 x s8 products in 16 bits. Weights of 7 bits cannot
        # overflow that, so every processor computes the same integers.
        quantize_dynamic(
            exact,
            path,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=FLOAT_LAYERS,
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
