"""F0, jitter, shimmer and HNR on signals whose values are known."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.audio.files import read_audio
from edge_agent.features.paralinguistic.pitch import track_pitch
from edge_agent.features.sets import feature_set
from tests.support.voices import hiss, pulse_train, silence, vowel

FEATURES = feature_set({"set": "paralinguistic"})
SECOND = np.arange(16000) / 16000


def described(samples):
    return dict(zip(FEATURES.names, FEATURES.extract(samples), strict=True))


def harmonics(phase, count):
    return (0.1 * sum(np.sin(n * phase) / n for n in range(1, count + 1))).astype(np.float32)


@given(st.floats(53, 615), st.sampled_from(["vowel", "sine", "sawtooth"]))
def test_steady_f0(f0_hz, kind):
    count = 1 if kind == "sine" else int(7900 / f0_hz)
    tone = vowel(0.4, f0_hz) if kind == "vowel" else harmonics(2 * np.pi * f0_hz * SECOND, count)
    np.testing.assert_allclose(track_pitch(tone).f0_hz[4:-4], f0_hz, rtol=0.01)


def test_a_glide_is_followed_in_time_and_is_no_delta_jitter():
    glide = harmonics(2 * np.pi * (200 * SECOND + 100 * SECOND**2), 8)
    np.testing.assert_allclose(track_pitch(glide).f0_hz[4:-4], np.arange(208, 392, 2), atol=0.8)
    row = described(glide)
    assert row["f0.linear_slope"] == pytest.approx(200, rel=0.03)
    assert row["jitter.quartile2"] == pytest.approx(200 / 300**2, rel=0.2)
    assert row["delta_jitter.quartile2"] < row["jitter.quartile2"] / 3


def test_the_path_holds_across_batches_of_frames():
    f0_hz = track_pitch(np.tile(np.append(vowel(0.5, 300), hiss(0.25)), 30)).f0_hz.reshape(30, 75)
    np.testing.assert_allclose(f0_hz[:, 4:46], 300, rtol=0.01)
    assert not f0_hz[:, 54:71].any()


@pytest.mark.parametrize("f0_hz", [100, 220, 333])
class TestKnownValues:
    def test_a_steady_vowel_has_next_to_no_perturbation(self, f0_hz):
        row = described(vowel(1, f0_hz))
        assert row["f0.mean"] == pytest.approx(f0_hz, rel=0.005)
        assert row["jitter.quartile2"] < 0.001
        assert row["shimmer.quartile2"] < 0.002
        assert row["hnr_db.quartile2"] > 35

    @pytest.mark.parametrize("spread", [0.005, 0.02])
    @pytest.mark.parametrize("polarity", [1, -1])
    def test_jitter(self, f0_hz, spread, polarity):
        periods = np.random.default_rng(0).normal(1, spread, f0_hz)
        row = described(polarity * pulse_train(np.cumsum(periods) / f0_hz, 1.0, 1))
        assert row["jitter.mean"] == pytest.approx(np.abs(np.diff(periods)).mean(), rel=0.2)
        ddp = np.abs(np.diff(periods, 2)).mean()
        # In a high voice each pulse rings on into the next cycle, which smooths fast changes.
        assert row["delta_jitter.mean"] == pytest.approx(ddp, rel=0.25)

    @pytest.mark.parametrize("spread", [0.02, 0.08])
    def test_shimmer(self, f0_hz, spread):
        # Scaled cycle by cycle: a vocal tract would let each pulse ring on into the next.
        gains = np.random.default_rng(0).normal(1, spread, f0_hz)
        row = described(vowel(1, f0_hz) * gains[(SECOND * f0_hz).astype(int)])
        assert row["shimmer.mean"] == pytest.approx(np.abs(np.diff(gains)).mean(), rel=0.2)
        assert row["jitter.quartile2"] < 0.002

    @pytest.mark.parametrize("hnr_db", [5, 15, 25])
    def test_hnr(self, f0_hz, hnr_db):
        noise = np.random.default_rng(0).normal(0, 0.1 / 10 ** (hnr_db / 20), 16000)
        assert described(vowel(1, f0_hz) + noise)["hnr_db.mean"] == pytest.approx(hnr_db, abs=1)


def test_voiced_runs_are_timed_and_kept_apart():
    row = described(np.concatenate([vowel(0.2, 200), silence(0.4), vowel(0.4, 300)]))
    assert row["voiced.share"] == pytest.approx(0.6, abs=0.04)
    assert row["voiced.segment_min"] == pytest.approx(0.2, abs=0.025)
    assert row["voiced.segment_max"] == pytest.approx(0.4, abs=0.025)
    assert row["f0.mean"] == pytest.approx(267, abs=4)
    assert row["f0_delta.range"] < 3


def test_noise_has_no_pitch():
    row = described(hiss(1, 100))
    assert row["voiced.share"] == row["f0.mean"] == row["jitter.mean"] == 0
    assert row["voicing.mean"] < 0.3


def test_f0_of_children_agrees_with_praat(corpora):
    parselmouth = pytest.importorskip("parselmouth")
    folder = corpora / "speechocean762"
    with (folder / "manifest.csv").open() as file:
        children = [row["path"] for row in csv.DictReader(file) if float(row["age"]) < 12]
    pairs = []
    for path in children[:: len(children) // 25]:
        samples = read_audio(folder / path).samples
        praat = parselmouth.Sound(samples, 16000).to_pitch_ac(0.01, 75, pitch_ceiling=620)
        ours = track_pitch(samples).f0_hz[np.round(praat.xs() * 100).astype(int)]
        pairs.append([ours, praat.selected_array["frequency"]])
    ours, praats = np.hstack(pairs)
    both = (ours > 0) & (praats > 0)
    assert np.mean((ours > 0) == (praats > 0)) > 0.93
    assert np.mean(np.abs(ours[both] / praats[both] - 1) < 0.05) > 0.95
