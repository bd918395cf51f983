"""The 59 contours of energy and spectrum, from 20 ms Hamming frames."""

import numpy as np

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.contours import extended
from edge_agent.features.framing import Floats, batches, frame_view, ms_to_samples, spectrum, window
from edge_agent.features.mel import cepstrum_matrix, mel_edges_hz, mel_filterbank
from edge_agent.features.paralinguistic import HOP

FRAME = ms_to_samples(20)

_FFT_SIZE = 512
_BANDS = 26
_CEPSTRA = 14
_ROLL_OFFS = (25, 50, 75, 90)
_ENERGY_BANDS_HZ = ((250, 650), (1000, 4000))
_LOUDNESS_POWER = 0.33
_RASTA_POLE = 0.94
_FLOOR = np.float32(1e-7)  # A bin's magnitude: about the noise of 16-bit audio.

_SHAPE_NAMES = (
    "rms",
    "zero_crossings",
    *(f"energy_{low}_{high}" for low, high in _ENERGY_BANDS_HZ),
    *(f"roll_off_{share}" for share in _ROLL_OFFS),
    *(f"spectral_{name}" for name in ("flux", "centroid", "variance", "skewness", "kurtosis")),
    *(f"spectral_{name}" for name in ("entropy", "slope", "harmonicity")),
)
SPECTRAL_NAMES = (
    "auditory_sum",
    "rasta_sum",
    "spectral_sharpness",
    *_SHAPE_NAMES,
    *(f"rasta{band}" for band in range(_BANDS)),
    *(f"mfcc{n + 1}" for n in range(_CEPSTRA)),
)

_HZ = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
_KHZ_POWERS = (_HZ[:, None] / 1000) ** np.arange(5)
_IN_BAND = np.array([(low <= _HZ) & (high > _HZ) for low, high in _ENERGY_BANDS_HZ], np.float32)
_SLOPE = (1000 * (_HZ - _HZ.mean()) / _HZ.var() / len(_HZ)).astype(np.float32)
_MEL = mel_filterbank(_BANDS, _FFT_SIZE, 20)
_CEPSTRUM = cepstrum_matrix(_BANDS, _CEPSTRA + 1, 22)[:, 1:].T

_BAND_HZ = mel_edges_hz(_BANDS, 20, SAMPLE_RATE / 2)[1:-1]
# The ear's equal-loudness curve (Hermansky, 1990).
_W2 = (2 * np.pi * _BAND_HZ[:, None]) ** 2
_LOG_EQUAL_LOUDNESS = np.log((_W2 + 56.8e6) * _W2**2 / ((_W2 + 6.3e6) ** 2 * (_W2 + 0.38e9)))
# Zwicker's sharpness: the centre of loudness in Bark, with more weight above 16 Bark.
_BARK = 13 * np.arctan(0.00076 * _BAND_HZ) + 3.5 * np.arctan((_BAND_HZ / 7500) ** 2)
_SHARPNESS = 0.11 * _BARK * np.maximum(1, 0.066 * np.exp(0.171 * _BARK))


def spectral_contours(samples: Samples) -> Floats:
    """(59, frames), in the order of `SPECTRAL_NAMES`. The clip must hold a whole frame."""
    shapes, mels, before = [], [], None
    for frames in batches(frame_view(samples, FRAME, HOP)):
        magnitude = np.abs(spectrum(frames, window("hamming", FRAME), _FFT_SIZE))
        magnitude += _FLOOR
        power = magnitude * magnitude
        shapes.append(_shape(frames, magnitude, power, magnitude[:1] if before is None else before))
        mels.append(power @ _MEL)
        before = magnitude[-1:]
    log_mel = np.log(np.concatenate(mels).T, order="C", dtype=np.float64)
    auditory, rasta = (
        np.exp(_LOUDNESS_POWER * (bands + _LOG_EQUAL_LOUDNESS))
        for bands in (log_mel, _rasta(log_mel))
    )
    loudness = auditory.sum(axis=0)
    sharpness = _SHARPNESS @ auditory / loudness
    return np.vstack(
        (loudness, rasta.sum(axis=0), sharpness, np.hstack(shapes), rasta, _CEPSTRUM @ log_mel)
    )


def _shape(frames: Floats, magnitude: Floats, power: Floats, before: Floats) -> Floats:
    """In the order of `_SHAPE_NAMES`. `before` is the magnitude of the frame before the first."""
    negative = frames < 0
    crossings = (negative[:, 1:] != negative[:, :-1]).sum(axis=1, dtype=np.int16)
    running = np.cumsum(power, axis=1)
    total = running[:, -1]
    roll_offs = [
        _HZ[(running >= total[:, None] * (share / 100)).argmax(axis=1)] for share in _ROLL_OFFS
    ]
    change = magnitude - np.concatenate((before, magnitude[:-1]))
    log_power = np.log2(power)
    # How far harmonics stand above the valleys between them.
    ripple = np.abs(magnitude[:, 1:] - magnitude[:, :-1]).sum(axis=1) / magnitude.sum(axis=1)
    return np.array(
        [
            np.sqrt(np.vecdot(frames, frames) / FRAME),
            crossings / (FRAME - 1),
            *(_IN_BAND @ power.T),
            *roll_offs,
            np.sqrt(np.vecdot(change, change)),
            *_moments(power),
            np.log2(total) - np.vecdot(power, log_power) / total,
            log_power @ _SLOPE * (10 * np.log10(2)),
            ripple,
        ]
    )


def _moments(power: Floats) -> tuple[Floats, ...]:
    """Centroid in Hz, variance in kHz², skewness and kurtosis."""
    raw = (power @ _KHZ_POWERS).T
    mean, second, third, fourth = raw[1:] / raw[0]
    square = mean * mean
    variance = second - square
    skew = third - mean * (3 * second - 2 * square)
    tails = fourth - 4 * mean * third + square * (6 * second - 3 * square)
    return 1000 * mean, variance, skew / variance**1.5, tails / variance**2


def _rasta(log_bands: Floats) -> Floats:
    """Passes the rates at which speech changes, not the channel (Hermansky and Morgan, 1994)."""
    past = extended(log_bands, 4, 0)
    filtered = 0.2 * (past[:, 4:] - past[:, :-4]) + 0.1 * (past[:, 3:-1] - past[:, 1:-3])
    # The pole's response, doubled in length at each step until it has died away.
    for delay in (1, 2, 4, 8, 16, 32, 64, 128):
        filtered[:, delay:] += _RASTA_POLE**delay * filtered[:, :-delay]
    return filtered
