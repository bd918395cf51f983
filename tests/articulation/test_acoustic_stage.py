"""What only the `acoustic` extra can run."""

import dataclasses
import itertools
import re

import numpy as np
import pytest
import soundfile

torch = pytest.importorskip("torch")

from edge_agent.features.logmel import log_mel, normalise  # noqa: E402
from edge_agent.inference.articulation.acoustic import AcousticModel  # noqa: E402
from edge_agent.inference.scoring import probe_signal  # noqa: E402
from training.articulation.acoustic import fit  # noqa: E402
from training.articulation.acoustic.augment import Augmenter  # noqa: E402
from training.articulation.acoustic.batches import ANYTHING, NO_SPEECH, Batches  # noqa: E402
from training.articulation.acoustic.clips import Clip, append_clip  # noqa: E402
from training.articulation.acoustic.export import export, restore  # noqa: E402
from training.articulation.acoustic.losses import phone_loss, supervised_loss  # noqa: E402
from training.articulation.acoustic.network import PhoneNetwork  # noqa: E402
from training.articulation.acoustic.splicing import Recording  # noqa: E402

PLACES = ["S", "AA", "K"], [0, 0, 0], [1200, 2900, 7600], [2900, 7000, 8800]
WORD = Recording(Clip("a", "words", "a", False, False, *PLACES, [2.0] * 3), probe_signal())


@pytest.fixture(scope="module")
def batch():
    return next(iter(Batches([WORD], [probe_signal()], seconds=9, seed=0)))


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
    expected = normalise(log_mel(batch.samples[0].numpy()))
    np.testing.assert_allclose(seen[0], expected, atol=1e-3)


def test_a_network_learns_and_its_export_agrees(batch, augment, tmp_path):
    torch.manual_seed(0)
    network, frames, losses = PhoneNetwork(64, 2), augment(batch), []
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(40):
        loss = supervised_loss(network.logits(frames), batch)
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
    restored = restore(tmp_path / "acoustic.onnx")
    torch.testing.assert_close(restored.state_dict(), network.state_dict(), atol=0.005, rtol=0)


def test_each_clip_fits_its_window_and_its_frames_follow_its_labels():
    for batch in itertools.islice(Batches([WORD], [probe_signal()], seconds=4, seed=1), 30):
        assert batch.samples.isfinite().all()
        assert (batch.spans[:, 1] <= batch.samples.shape[1]).all()
        rows = zip(batch.frame_phones, batch.labels, batch.label_counts, strict=True)
        for frames, labels, count in rows:
            assert frames[-1] == NO_SPEECH
            spoken = frames[frames != NO_SPEECH].unique_consecutive()
            assert spoken.tolist() == labels[:count].tolist()


def test_an_interrupted_fit_goes_on_from_its_checkpoint(tmp_path, monkeypatch, capsys):
    (tmp_path / "noise" / "rain").mkdir(parents=True)
    soundfile.write(tmp_path / "noise/rain/a.opus", WORD.samples, 16_000, "OPUS", format="OGG")
    soundfile.write(tmp_path / "a.wav", WORD.samples, 16_000)
    for held_out in (False, True):
        clip = dataclasses.replace(WORD.clip, path="a.wav", source="readers", held_out=held_out)
        append_clip(tmp_path / "real.jsonl", clip)
    monkeypatch.setattr(fit, "BATCH_SECONDS", 1)
    monkeypatch.setattr(fit.time, "monotonic", itertools.count(0, 15).__next__)
    checkpoint = tmp_path / "checkpoint.pt"

    def stop():
        raise KeyboardInterrupt

    first, second = (fit.Trainer(PhoneNetwork(64, 2), tmp_path, tmp_path, 0) for _ in range(2))
    monkeypatch.setattr(first, "_check", stop)
    with pytest.raises(KeyboardInterrupt):
        first.fit(1, checkpoint)
    second.fit(1, checkpoint)
    assert re.findall(r"step (\d)", capsys.readouterr().err) == ["2", "3", "4"]
    torch.testing.assert_close(
        second.network.conv1.weight, first.network.conv1.weight, atol=1e-4, rtol=0
    )
