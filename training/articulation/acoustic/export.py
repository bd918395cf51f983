"""The trained network as an int8 ONNX file, and back."""

import tempfile
from pathlib import Path

import onnx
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
        rounded = path.with_suffix(".part")
        # AVX2 without VNNI adds pairs of u8 x s8 products in 16 bits. Weights of 7 bits cannot
        # overflow that, so every processor computes the same integers.
        quantize_dynamic(
            exact,
            rounded,
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=FLOAT_LAYERS,
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
    rounded.replace(path)


def restore(path: Path) -> PhoneNetwork:
    """The network that was exported, but for the rounding. Training can go on from it."""
    graph = onnx.load(path).graph
    stored = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:  # Equal tensors are kept once.
            stored[node.output[0]] = stored[node.input[0]]
        elif node.op_type.startswith("MatMul") and (name := node.input[1]) in stored:
            layer = ".".join(node.name.split("/")[1:-1])
            scale = stored.get(name.removesuffix("_quantized") + "_scale", 1)
            stored[f"{layer}.weight"] = (stored[name] * scale).T
    layers = sum(name.endswith("fc1.weight") for name in stored)
    network = PhoneNetwork(len(stored["conv1.weight"]), layers)
    network.load_state_dict({name: stored[name] for name in network.state_dict()})
    return network
