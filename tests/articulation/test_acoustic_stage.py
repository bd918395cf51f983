"""What only the `acoustic` extra can run."""

import random

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from edge_agent.features.logmel import log_mel, normalise  # noqa: E402
from edge_agent.inference.articulation.acoustic import AcousticModel  # noqa: E402
from edge_agent.inference.scoring import probe_signal  # noqa: E402
from training.articulation.acoustic.augment import Augmenter  # noqa: E402
from training.articulation.acoustic.batches import ANYTHING, Batches  # noqa: E402
from training.articulation.acoustic.clips import Clip  # noqa: E402
from training.articulation.acoustic.export import export  # noqa: E402
from training.articulation.acoustic.losses import phone_loss, supervised_loss  # noqa: E402
from training.articulation.acoustic.network import PhoneNetwork  # noqa: E402
from training.articulation.acoustic.splicing import Recording  # noqa: E402

PLACES = ["S", "AA", "K"], [0, 0, 0], [1200, 2900, 7600], [2900, 7000, 8800]
WORD = Recording(Clip("a", "words", "a", False, False, *PLACES, [2.0] * 3), probe_signal())


@pytest.fixture(scope="module")
def batch():
    return Batches([WORD], [probe_signal()], seconds=9).batch(56, random.Random(0))


@pytest.fixture(scope="module")
def augment(tmp_path_factory):
    return Augmenter(tmp_path_factory.mktemp("corpora"), [WORD.samples], torch.device("cpu"))


def test_the_gradient_of_ctc_with_wildcards_is_right():
    torch.manual_seed(0)
    logits = torch.randn(1, 6, 40, dtype=torch.double, requires_grad=True)
    labels = torch.tensor([[3, ANYTHING, ANYTHING + 5]])
    assert torch.autograd.gradcheck(lambda x: phone_loss(x, labels, torch.tensor([3])), logits)


def test_training_sees_the_spectrogram_that_the_agent_computes(batch, augment):
    seen = augment(batch._replace(stretches=torch.ones(len(batch.samples))), harsh=False)
    expected = normalise(log_mel(batch.samples[0].float().numpy()))
    np.testing.assert_allclose(seen[0], expected, atol=1e-3)


def test_a_network_learns_and_its_export_agrees(batch, augment, tmp_path):
    torch.manual_seed(0)
    network, frames, losses = PhoneNetwork(64, 2), augment(batch), []
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(40):
        loss = supervised_loss(network.decode(network.encode(frames)), batch, batch.label_counts)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 5
    export(network, tmp_path / "acoustic.onnx")
    samples = np.resize(WORD.samples, 60 * 320)
    found = AcousticModel(tmp_path / "acoustic.onnx").hear(samples)
    frames = torch.tensor(normalise(log_mel(np.pad(samples, (1600, 1840)))))
    expected = network(frames[None])[0][0].detach().exp()
    np.testing.assert_allclose(np.exp(found.log_probs), expected, atol=0.1)
