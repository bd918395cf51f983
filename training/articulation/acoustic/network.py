"""Whisper's encoder on a clip's own length, under a head that names and rates phones."""

from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from edge_agent.errors import InputError
from edge_agent.features.logmel import BANDS
from edge_agent.inference.articulation.acoustic import WINDOW_STEPS
from edge_agent.screening.phones import PHONES
from training.hub import download

PHONE_COUNT = len(PHONES)
BLANK = PHONE_COUNT
HEAD_WIDTH = 256
HEAD_FRAMES = 5


class FrameConvolution(nn.Linear):
    """A convolution over time written as a matrix product, which ONNX Runtime runs fast in int8."""

    def __init__(self, inputs: int, outputs: int, frames: int, stride: int = 1) -> None:
        super().__init__(inputs * frames, outputs)
        self.frames, self.stride = frames, stride

    def forward(self, x: Tensor) -> Tensor:
        x = functional.pad(x, (0, 0, self.frames // 2, self.frames // 2))
        shifted = [x[:, i : i + 1 - self.frames or None : self.stride] for i in range(self.frames)]
        return super().forward(torch.cat(shifted, dim=2))


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // 64
        self.qkv = nn.Linear(width, 3 * width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, frames, width = x.shape
        q, k, v = self.qkv(x).view(batch, frames, 3, self.heads, 64).permute(2, 0, 3, 1, 4)
        # On a CPU this trains a third faster than torch's fused attention does.
        attended = (q / 8 @ k.transpose(2, 3)).softmax(-1) @ v
        return self.out_proj(attended.transpose(1, 2).reshape(batch, frames, width))


class Layer(nn.Module):
    """The attributes are named as in Whisper's checkpoints."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = Attention(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.self_attn(self.self_attn_layer_norm(x))
        return x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))


class PhoneNetwork(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.conv1 = FrameConvolution(BANDS, width, 3)
        self.conv2 = FrameConvolution(width, width, 3, stride=2)
        self.register_buffer("positions", torch.zeros(WINDOW_STEPS, width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.head_norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.head_context = FrameConvolution(2 * width, HEAD_WIDTH, HEAD_FRAMES)
        self.head_output = nn.Linear(HEAD_WIDTH, 2 * PHONE_COUNT + 2)

    def logits(self, log_mel: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each 20 ms of (batch, frames, BANDS): phones and the blank; ratings; speech."""
        x = functional.gelu(self.conv2(functional.gelu(self.conv1(log_mel))))
        states = [x + self.positions[: x.shape[1]]]
        for layer in self.layers:
            states.append(layer(states[-1]))
        last_two = torch.cat([norm(states[i - 2]) for i, norm in enumerate(self.head_norms)], dim=2)
        output = self.head_output(functional.gelu(self.head_context(last_two))).float()
        return output[..., : BLANK + 1], output[..., BLANK + 1 : -1], output[..., -1]

    def forward(self, log_mel: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        phones, ratings, speech = self.logits(log_mel)
        return phones.log_softmax(-1), ratings, speech.sigmoid()


def from_whisper(name_or_file: str) -> PhoneNetwork:
    """A Whisper encoder from a hub name or a safetensors file."""
    if not Path(name_or_file).is_file():
        name_or_file = str(download(name_or_file, "model.safetensors"))
    prefix = "model.encoder."
    with safe_open(name_or_file, "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        weights = {name.removeprefix(prefix): file.get_tensor(name).float() for name in names}
    if "conv1.weight" not in weights or weights["conv1.weight"].shape[1] != BANDS:
        raise InputError(f"{name_or_file}: not a Whisper model with {BANDS} mel bands")
    weights["positions"] = weights["embed_positions.weight"][:WINDOW_STEPS]
    for name in ("conv1.weight", "conv2.weight"):
        weights[name] = weights[name].transpose(1, 2).flatten(1)
    layers = sum(name.endswith("fc1.bias") for name in weights)
    for attention in (f"layers.{i}.self_attn" for i in range(layers)):
        weights[f"{attention}.k_proj.bias"] = torch.zeros_like(weights[f"{attention}.q_proj.bias"])
        for kind in ("weight", "bias"):
            parts = [weights[f"{attention}.{part}_proj.{kind}"] for part in "qkv"]
            weights[f"{attention}.qkv.{kind}"] = torch.cat(parts)
    network = PhoneNetwork(len(weights["conv1.bias"]), layers)
    state = network.state_dict()
    network.load_state_dict(state | {n: weights[n] for n in state if not n.startswith("head_")})
    return network
