import tracemalloc

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.features import Unusable
from edge_agent.features.mel import mel_filterbank
from edge_agent.features.sets import feature_set
from tests.support.voices import hiss, silence, vowel

CEPSTRAL = ["mfcc", "lpc", "lpcc", "wlpcc"]
WORD = np.concatenate([hiss(0.1), vowel(0.3, 240), vowel(0.2, 200, formants=(350, 2900, 3800))])


def windowed_frames(samples, length, hop):
    emphasised = scipy.signal.lfilter([1, -0.97], 1, samples.astype(float))
    frames = np.lib.stride_tricks.sliding_window_view(emphasised, length)[::hop]
    return frames * scipy.signal.windows.hamming(length)


@pytest.mark.parametrize(("scale", "norm"), [("htk", None), ("slaney", "slaney")])
def test_filterbank_matches_librosa(scale, norm):
    librosa = pytest.importorskip("librosa")
    expected = librosa.filters.mel(
        sr=16000, n_fft=400, n_mels=40, fmin=50, fmax=7000, htk=scale == "htk", norm=norm
    )
    np.testing.assert_allclose(mel_filterbank(40, 400, 50, 7000, scale).T, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("frame_ms", "fft_size", "filters", "low_hz", "high_hz"),
    [(20, 512, 20, 20, 8000), (10, 256, 24, 300, 3700), (50, 1024, 13, 300, 3700)],
)
def test_mfcc_matches_librosa(frame_ms, fft_size, filters, low_hz, high_hz):
    librosa = pytest.importorskip("librosa")
    power = np.abs(scipy.fft.rfft(windowed_frames(WORD, frame_ms * 16, 160), fft_size)) ** 2
    energies = librosa.feature.melspectrogram(
        S=power.T, sr=16000, n_mels=filters, fmin=low_hz, fmax=high_hz, htk=True, norm=None
    )
    # librosa counts the lifter from 1 at c0; HTK, which the paper follows, from 0.
    lifter = 1 + 11 * np.sin(np.pi * np.arange(13) / 22)
    expected = librosa.feature.mfcc(S=np.log(energies), n_mfcc=13).T * lifter
    settings = {"frame_ms": frame_ms, "filters": filters, "low_hz": low_hz, "high_hz": high_hz}
    found = feature_set({"set": "mfcc", **settings}).frames(WORD)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("order", [2, 8, 10, 14])
def test_lpc_solves_the_normal_equations(order):
    expected = []
    for frame in windowed_frames(WORD, 320, 160):
        lags = np.correlate(frame, frame, "full")[319 : 320 + order]
        expected.append(scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
    found = feature_set({"set": "lpc", "order": order}).frames(WORD)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_lpc_finds_a_known_filter_with_the_sign_opposite_to_librosas():
    librosa = pytest.importorskip("librosa")
    noise = np.random.default_rng(0).normal(0, 0.02, 32000)
    samples = scipy.signal.lfilter([1], [1, -1.3, 0.7], noise).astype(np.float32)
    lpc = feature_set({"set": "lpc", "order": 2, "frame_ms": 100, "pre_emphasis": 0})
    found = lpc.frames(samples).mean(axis=0)
    np.testing.assert_allclose(found, [1.3, -0.7], atol=0.02)
    np.testing.assert_allclose(found, -librosa.lpc(samples, order=2)[1:], atol=0.02)


@pytest.mark.parametrize(("order", "count"), [(1, 2), (2, 3), (8, 12), (14, 21)])
def test_lpcc_is_the_cepstrum_of_the_all_pole_filter(order, count):
    lpc, lpcc, wlpcc = (
        feature_set({"set": name, "order": order}).frames(WORD) for name in CEPSTRAL[1:]
    )
    inverse_filter = np.column_stack([np.ones(len(lpc)), -lpc])
    log_gain = -np.log(np.abs(scipy.fft.rfft(inverse_filter, 1 << 15)))
    expected = 2 * scipy.fft.irfft(log_gain)[:, 1 : count + 1]
    np.testing.assert_allclose(lpcc, expected, atol=1e-6)
    weights = 1 + count / 2 * np.sin(np.arange(1, count + 1) * np.pi / count)
    np.testing.assert_allclose(wlpcc, expected * weights, atol=1e-5)


@given(
    name=st.sampled_from(CEPSTRAL),
    frame_ms=st.sampled_from([10, 20, 25, 50]),
    hop_ms=st.sampled_from([1, 10, 20, 35]),
    cuts=st.lists(st.integers(0, len(WORD)) | st.integers(0, 700), max_size=25),
)
def test_any_blocks_give_the_features_of_one_batch(name, frame_ms, hop_ms, cuts):
    features = feature_set({"set": name, "frame_ms": frame_ms, "hop_ms": hop_ms})
    stream = features.stream()
    streamed = np.concatenate([stream.push(block) for block in np.split(WORD, sorted(cuts))])
    frames = (len(WORD) - 16 * frame_ms) // (16 * hop_ms) + 1
    assert streamed.shape == (frames, len(features.frame_names))
    np.testing.assert_allclose(streamed, features.frames(WORD), atol=1e-3)


def test_a_stream_keeps_no_view_of_the_callers_buffer():
    features = feature_set({"set": "mfcc", "pre_emphasis": 0})
    stream, buffer, rows = features.stream(), np.empty(100, np.float32), []
    for block in WORD.reshape(-1, 100):
        buffer[:] = block
        rows.append(stream.push(buffer))
    np.testing.assert_allclose(np.concatenate(rows), features.frames(WORD), atol=1e-3)


@pytest.mark.parametrize("name", CEPSTRAL)
class TestPooling:
    def test_level_does_not_matter(self, name):
        features = feature_set({"set": name})
        np.testing.assert_allclose(features.extract(WORD / 50), features.extract(WORD), atol=2e-3)

    @pytest.mark.parametrize("background", [0, 1e-4, 3e-3])
    def test_the_length_of_the_quiet_around_a_word_does_not_matter(self, name, background):
        clip = np.concatenate([silence(2), WORD, silence(2)])
        clip += np.random.default_rng(0).normal(0, background, len(clip))
        features = feature_set({"set": name})
        trimmed = features.extract(clip[30400:-30400])
        np.testing.assert_allclose(features.extract(clip), trimmed, atol=1e-3)

    def test_a_clip_of_one_frame_is_unusable(self, name):
        with pytest.raises(Unusable, match="too short"):
            feature_set({"set": name}).extract(WORD[:400])

    def test_digital_silence_has_finite_frames(self, name):
        assert np.isfinite(feature_set({"set": name}).frames(silence(0.1))).all()


def test_a_short_word_is_told_from_its_background_at_the_papers_longest_hop():
    word = np.pad(vowel(0.15) * np.hanning(2400), 16000).astype(np.float32) + hiss(
        2.15, 100, rms=1e-4
    )
    features = feature_set({"set": "lpcc", "frame_ms": 50, "hop_ms": 50, "deltas": False})
    means = features.extract(word)[: len(features.frame_names)]
    np.testing.assert_allclose(means, features.frames(word)[20:23].mean(axis=0))


def test_level_shows_in_c0_alone_when_asked_for():
    features = feature_set({"set": "mfcc", "normalise_level": False})
    change = features.extract(WORD) - features.extract(WORD / 10)
    assert change[0] == pytest.approx(np.log(100) * np.sqrt(20), abs=1e-3)
    np.testing.assert_allclose(change[1:], 0, atol=1e-3)


@pytest.mark.parametrize("name", ["mfcc", "wlpcc"])
def test_long_input_needs_less_memory_than_it_takes_itself(name):
    samples, features = np.tile(WORD, 200), feature_set({"set": name})
    tracemalloc.start()
    features.frames(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes
