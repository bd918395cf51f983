import librosa
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.features.logmel import LogMelStream, log_mel, normalise
from edge_agent.inference.scoring import probe_signal

SIGNAL = probe_signal()


def test_it_is_whispers_spectrogram():
    power = librosa.feature.melspectrogram(
        y=SIGNAL, sr=16_000, n_fft=400, hop_length=160, n_mels=80, center=False
    )
    np.testing.assert_allclose(log_mel(SIGNAL), np.log10(power.T), atol=2e-3)


@given(st.lists(st.integers(0, len(SIGNAL)), max_size=12))
def test_blocks_of_any_size_give_the_same_frames(cuts):
    stream = LogMelStream()
    frames = [stream.push(block) for block in np.split(SIGNAL, sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(frames), log_mel(SIGNAL), atol=1e-5)


@given(st.floats(-5, 2))
def test_the_models_input_does_not_depend_on_level(decades):
    scaled = normalise(log_mel(SIGNAL * np.float32(10**decades)))
    np.testing.assert_allclose(scaled, normalise(log_mel(SIGNAL)), atol=1e-3)
