import numpy as np
import pytest
import scipy.linalg
import scipy.signal
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.features.mel import mel_filterbank
from edge_agent.features.paralinguistic.functionals import (
    Contours,
    general_statistics,
    segment_statistics,
)
from edge_agent.features.paralinguistic.peaks import peak_statistics
from edge_agent.features.paralinguistic.spectral import SPECTRAL_NAMES, spectral_contours
from edge_agent.features.sets import feature_set
from tests.support.voices import clips, hiss, silence, vowel

FEATURES = feature_set({"set": "paralinguistic"})
WORD = np.concatenate([hiss(0.1), vowel(0.3, 240), hiss(0.1, 4000)])


def statistics(*rows):
    contours = Contours(np.array(rows, float))
    found = general_statistics(contours) | segment_statistics(contours) | peak_statistics(contours)
    return [{name: values[n] for name, values in found.items()} for n in range(len(rows))]


def test_there_are_6373_features():
    assert len(set(FEATURES.names)) == len(FEATURES.extract(WORD)) == 6373


@given(clips().filter(lambda clip: len(clip) >= 2400 and np.ptp(clip) > 0), st.booleans())
def test_any_clip_of_150_ms_with_sound_in_it_is_finite_in_float32(clip, prepared):
    settings = {"set": "paralinguistic", "normalise_level": prepared, "trim_silence": prepared}
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        assert np.isfinite(feature_set(settings).extract(clip).astype(np.float32)).all()


def test_level_and_surrounding_quiet_do_not_matter():
    word = WORD - WORD.mean()
    near, far = np.pad(word, 1600), np.pad(word, 16000) / 8
    # A tie between two silent frames, or a value on a threshold, may fall either way.
    same = np.isclose(FEATURES.extract(near), FEATURES.extract(far), rtol=0.01, atol=1e-3)
    assert same.mean() > 0.98


def test_level_can_be_kept():
    features = feature_set({"set": "paralinguistic", "normalise_level": False})
    column = features.names.index("rms.quartile2")
    assert features.extract(vowel(0.5, 200, rms=0.02))[column] == pytest.approx(0.02, rel=0.01)


def test_names_belong_to_their_columns():
    swell = vowel(1, 200) * np.linspace(0.5, 1, 16000)
    features = feature_set({"set": "paralinguistic", "normalise_level": False})
    row = dict(zip(features.names, features.extract(swell), strict=True))
    assert row["rms.linear_offset"] == pytest.approx(0.05, rel=0.02)
    assert row["rms.max_position"] == row["rms.time_rising"] == 1
    assert row["rms_delta.quartile2"] == pytest.approx(0.05 / 100, rel=0.02)
    assert row["voicing.quartile2"] == pytest.approx(1, abs=0.01)
    assert row["voicing_delta.quartile2"] == pytest.approx(0, abs=0.001)
    mfcc14 = spectral_contours(swell.astype(np.float32))[-1]
    assert row["mfcc14.mean"] == pytest.approx(mfcc14.mean(), abs=0.01)


class TestContours:
    def contours(self, samples):
        return dict(zip(SPECTRAL_NAMES, spectral_contours(samples), strict=True))

    def test_a_tone(self):
        tone = 0.2 * np.sin(2 * np.pi * 2000 / 16000 * np.arange(8000) + 0.1)
        found = {name: row.mean() for name, row in self.contours(tone.astype(np.float32)).items()}
        assert found["rms"] == pytest.approx(0.2 / np.sqrt(2))
        assert found["zero_crossings"] == pytest.approx(0.25, abs=0.005)
        assert found["spectral_centroid"] == pytest.approx(2000, abs=2)
        assert found["roll_off_50"] == 2000
        assert found["energy_1000_4000"] > 1e4 * found["energy_250_650"]
        assert found["spectral_flux"] < 1e-5

    def test_white_noise(self):
        noise = np.random.default_rng(0).normal(0, 0.1, 80000).astype(np.float32)
        found = {name: row.mean() for name, row in self.contours(noise).items()}
        assert found["roll_off_25"] == pytest.approx(2000, abs=50)
        assert found["roll_off_90"] == pytest.approx(7200, abs=50)
        assert found["spectral_variance"] == pytest.approx(64 / 12, rel=0.03)
        assert found["spectral_skewness"] == pytest.approx(0, abs=0.03)
        assert found["spectral_kurtosis"] == pytest.approx(1.8, abs=0.06)
        assert found["spectral_slope"] == pytest.approx(0, abs=0.05)
        # Each bin's power is exponentially distributed, which costs (1 - Euler's constant) nats.
        bits = np.log2(257) - (1 - np.euler_gamma) / np.log(2)
        assert found["spectral_entropy"] == pytest.approx(bits, abs=0.03)

    def test_a_fricative_is_sharper_than_a_vowel(self):
        sharpness = self.contours(WORD)["spectral_sharpness"]
        assert sharpness[42:].min() > 2 * sharpness[12:38].max()

    def test_rasta_is_scipys_filter_and_flux_runs_across_batches(self):
        samples = np.tile(WORD, 10) + hiss(5, 50, rms=0.01)
        frames = np.lib.stride_tricks.sliding_window_view(samples, 320)[::160]
        magnitude = np.abs(np.fft.rfft(frames * np.hamming(320), 512)) / 512
        band = np.log(magnitude**2 @ mel_filterbank(26, 512, 20)[:, 10])
        filtered = scipy.signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.94], band - band[0])
        found = self.contours(samples)
        rasta = np.log(found["rasta10"]) / 0.33
        np.testing.assert_allclose(rasta - rasta[0], filtered, atol=0.01)
        flux = np.linalg.norm(np.diff(magnitude, axis=0), axis=1)
        np.testing.assert_allclose(found["spectral_flux"][1:], flux, rtol=1e-3)

    def test_digital_silence_is_finite(self):
        assert np.isfinite(spectral_contours(silence(0.1))).all()


@given(st.integers(8, 300), st.integers(0, 1000))
def test_functionals_match_numpy_and_scipy(length, seed):
    rows = np.random.default_rng(seed).normal(size=(3, length)).cumsum(axis=1)
    t = np.linspace(0, 1, length)
    for x, found in zip(rows, statistics(*rows), strict=True):
        line, bowl = np.polyfit(t, x, 1), np.polyfit(t, x, 2)
        lags = np.correlate(x - x.mean(), x - x.mean(), "full")[length - 1 :][:6] / length
        predictor = scipy.linalg.solve_toeplitz(lags[:5], lags[1:])
        expected = {
            "range": np.ptp(x),
            "min_position": t[x.argmin()],
            "quartile1": np.percentile(x, 25),
            "quartiles_1_3": scipy.stats.iqr(x),
            "percentile99": np.percentile(x, 99),
            "sd": x.std(),
            "skewness": scipy.stats.skew(x),
            "kurtosis": scipy.stats.kurtosis(x, fisher=False),
            "positive_mean": x[x > 0].mean() if x.max() > 0 else 0,
            "rms": np.sqrt(np.mean(x**2)),
            "flatness": scipy.stats.gmean(abs(x)) / abs(x).mean(),
            "time_above_90": np.mean(x > x.min() + 0.9 * np.ptp(x)),
            "time_rising": np.mean(np.diff(x) > 0),
            "time_curving_left": np.mean(np.diff(x, 2) > 0),
            "lp_gain": lags[0] - predictor @ lags[1:],
            **{f"lp{n + 1}": predictor[n] for n in range(5)},
            **dict(zip(["linear_slope", "linear_offset"], line, strict=True)),
            **dict(zip(["quadratic_a", "quadratic_b", "quadratic_c"], bowl, strict=True)),
            "linear_error": np.mean((x - np.polyval(line, t)) ** 2),
            "quadratic_error": np.mean((x - np.polyval(bowl, t)) ** 2),
            "centroid": np.average(t, weights=abs(x)),
        }
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_peaks_and_segments_by_hand():
    # Peaks of 10, 6 and 8, with troughs of 2 and 0 between; the 0.5 is ripple.
    contour = [0, 0.5, 0, 5, 10, 2, 6, 3, 0, 4, 8, 4]
    expected = {
        "peak_spacing_mean": 0.03,
        "peak_spacing_sd": 0.01,
        "peak_range": 4,
        "peak_range_relative": 0.4,
        "peak_mean": 8,
        "peak_mean_above_mean": 8 - np.mean(contour),
        "peak_mean_relative": 8 / np.mean(contour),
        "trough_range_relative": 0.2,
        "rising_slope_mean": np.mean([500, 400, 400]),
        "rising_slope_sd": np.std([500, 400, 400]),
        "falling_slope_mean": np.mean([800, 300, 400]),
        "falling_slope_sd": np.std([800, 300, 400]),
        "segment_mean": 0.12 / 9,
        "segment_max": 0.03,
        "segment_min": 0.01,
        "segment_sd": np.std([3, 1, 1, 1, 2, 1, 1, 1, 1]) / 100,
    }
    ramp, found, _ = statistics(range(12), contour, range(12, 0, -1))
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert ramp["peak_mean"] == ramp["falling_slope_mean"] == 0


def test_a_flat_contour_has_no_shape_even_with_rounding_in_it():
    (found,) = statistics([0.3, 0.1 + 0.2, 0.3, 0.3, 0.1 + 0.2, 0.3])
    shapes = ["range", "sd", "skewness", "kurtosis", "lp1", "time_rising", "peak_mean"]
    assert [found[name] for name in shapes] == [0] * len(shapes)
    assert found["segment_min"] == pytest.approx(0.06)
