"""Pre-emphasis, framing and windows, for whole clips and for streams."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples

Floats = NDArray[np.floating]
WindowName = Literal["hamming", "hann", "gaussian", "rectangular"]

_GAUSSIAN_WIDTH = 0.4  # Its standard deviation, as a share of half its length.
_WINDOWS: dict[WindowName, Callable[[int], Floats]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "gaussian": lambda n: np.exp(-0.5 * (np.linspace(-1, 1, n) / _GAUSSIAN_WIDTH) ** 2),
    "rectangular": np.ones,
}
_SAMPLES_AT_ONCE = 1 << 16


def ms_to_samples(milliseconds: float) -> int:
    return round(milliseconds * SAMPLE_RATE / 1000)


def next_power_of_two(length: int) -> int:
    return 1 << (length - 1).bit_length()


@cache
def window(name: WindowName, length: int, *, periodic: bool = False) -> NDArray[np.float32]:
    """A read-only window: symmetric, as in HTK, or periodic, as in librosa and Whisper."""
    values = _WINDOWS[name](length + periodic)[:length].astype(np.float32)
    values.flags.writeable = False
    return values


def pre_emphasise(samples: Samples, coefficient: float, previous: float = 0.0) -> Samples:
    """y[n] = x[n] - coefficient * x[n - 1], where `previous` came before the first sample."""
    delayed = np.empty(len(samples), np.float32)
    delayed[:1] = previous
    delayed[1:] = samples[:-1]
    delayed *= np.float32(-coefficient)
    delayed += samples
    return delayed


def frame_count(samples: int, length: int, hop: int) -> int:
    """How many whole frames fit in so many samples."""
    return max(0, (samples - length) // hop + 1)


def frame_view(signal: Floats, length: int, hop: int) -> Floats:
    """Every whole frame of a 1-D signal, as a (frames, length) view. Do not write to it."""
    signal = np.ascontiguousarray(signal)
    step = signal.itemsize
    # sliding_window_view takes longer to check its arguments than a short block takes to analyse.
    shape = (frame_count(len(signal), length, hop), length)
    return np.ndarray(shape, signal.dtype, signal, strides=(hop * step, step))


def spectrum(frames: Floats, taper: Floats, fft_size: int) -> NDArray[np.complexfloating]:
    """The FFT of each windowed frame, divided by `fft_size`, as (frames, fft_size // 2 + 1)."""
    # NumPy transforms several frames at once in single precision, which is twice as fast, only if
    # they are padded beforehand and it has a scale to apply. That spares importing scipy.fft.
    padded = np.zeros((len(frames), fft_size), np.float32)
    np.multiply(frames, taper, out=padded[:, : len(taper)])
    return np.fft.rfft(padded, norm="forward")


def power_spectrum(frames: Floats, taper: Floats, fft_size: int) -> Floats:
    """The squared magnitude of `spectrum`."""
    power = np.abs(spectrum(frames, taper, fft_size))
    power *= power
    return power


def centred_frames(samples: Samples, length: int, hop: int) -> Floats:
    """Frames centred on every `hop`th sample, with silence beyond the clip's ends."""
    padded = np.zeros(len(samples) + length - 1, np.float32)
    padded[length // 2 : length // 2 + len(samples)] = samples
    return frame_view(padded, length, hop)


def batches(frames: Floats) -> Iterator[Floats]:
    """So many frames at a time that the work stays in the processor's cache."""
    size = _SAMPLES_AT_ONCE // frames.shape[1]
    return (frames[start : start + size] for start in range(0, len(frames), size))


class Framer:
    """Cuts a stream into pre-emphasised frames, the same ones however it is cut into blocks."""

    def __init__(self, length: int, hop: int, pre_emphasis: float = 0.0) -> None:
        self._length = length
        self._hop = hop
        self._pre_emphasis = pre_emphasis
        self._previous = 0.0
        self._held = np.empty(0, np.float32)
        self._gap = 0  # Samples still to pass over, when the hop is longer than a frame.

    def push(self, block: Samples) -> Floats:
        """The frames that this block completes, as a (frames, length) view, not yet windowed."""
        emphasised = pre_emphasise(block, self._pre_emphasis, self._previous)
        if len(block):
            self._previous = block[-1]
        signal = np.concatenate((self._held, emphasised)) if len(self._held) else emphasised
        frames = frame_view(signal[self._gap :], self._length, self._hop)
        next_start = self._gap + len(frames) * self._hop
        self._held = signal[next_start:]
        self._gap = max(0, next_start - len(signal))
        return frames
