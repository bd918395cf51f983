"""Synthetic sounds whose pitch, timing and irregularity are known exactly."""

import numpy as np
import scipy.signal
from hypothesis import strategies as st

from edge_agent.audio import SAMPLE_RATE

_OVERSAMPLING = 16  # Pulses must be able to fall between samples.


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def hiss(seconds, low_hz=1500, rms=0.03, seed=0):
    """A fricative: noise above `low_hz`."""
    noise = np.random.default_rng(seed).normal(size=round(seconds * SAMPLE_RATE))
    high_pass = scipy.signal.butter(4, low_hz, "highpass", fs=SAMPLE_RATE, output="sos")
    noise = scipy.signal.sosfilt(high_pass, noise)
    return (noise * rms / noise.std()).astype(np.float32)


def pulse_train(times, heights, seconds, formants=(700, 1700, 3100, 4200), rms=0.1):
    """Glottal pulses at these times, through a vocal tract with these formants."""
    rate = SAMPLE_RATE * _OVERSAMPLING
    pulses = np.zeros(round(seconds * SAMPLE_RATE) * _OVERSAMPLING)
    positions = np.round(np.asarray(times) * rate).astype(int)
    inside = positions < len(pulses)
    pulses[positions[inside]] = np.broadcast_to(heights, positions.shape)[inside]
    sound = scipy.signal.resample_poly(pulses, 1, _OVERSAMPLING)
    sound = scipy.signal.lfilter([1, -1], np.poly([0.93, 0.93]), sound)
    for hz in formants:
        pole = np.exp(np.pi * (2j * hz - (150 + hz / 20)) / SAMPLE_RATE)
        sound = scipy.signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, sound)
    return (sound * rms / sound.std()).astype(np.float32)


def vowel(seconds, f0_hz=250, **tract):
    """A perfectly steady vowel."""
    return pulse_train(np.arange(0, seconds, 1 / f0_hz), 1.0, seconds, **tract)


def _tone(seconds, hz):
    return np.sin(2 * np.pi * hz / SAMPLE_RATE * np.arange(len(silence(seconds))))


def _click(seconds):
    return np.append(1.0, silence(seconds))


@st.composite
def clips(draw):
    """Any run of speech-like and awkward sounds, at any level, clipped or not."""
    seconds = st.floats(0.02, 0.3)
    sound = st.one_of(
        st.builds(vowel, seconds, st.integers(45, 700)),
        st.builds(hiss, seconds, st.integers(50, 7000)),
        st.builds(silence, seconds),
        st.builds(_tone, seconds, st.integers(1, 8000)),
        st.builds(_click, seconds),
        seconds.map(lambda length: silence(length) + 0.1),
    )
    gains = st.sampled_from([1, 0.1, 1e-4, 30])
    parts = draw(st.lists(st.tuples(sound, gains), min_size=1, max_size=6))
    return np.concatenate([part * gain for part, gain in parts]).clip(-1, 1).astype(np.float32)
