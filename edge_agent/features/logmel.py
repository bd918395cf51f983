"""Whisper's 80-band log-mel spectrogram, streamed, and freed from the recording's level."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import Samples
from edge_agent.features.framing import Framer, spectrum, window
from edge_agent.features.mel import mel_filterbank

BANDS = 80
FRAME = 400
HOP = 160
RANGE_DECADES = 7.0
"""What lies more than 70 dB under the loudest cell is taken for silence."""
PEAK_VALUE = 1.25
DECADES_PER_UNIT = 4.0
"""With `PEAK_VALUE`, this gives the values that Whisper sees in speech at a usual level."""

SETTINGS = {
    "set": "logmel",
    "bands": BANDS,
    "frame_samples": FRAME,
    "hop_samples": HOP,
    "range_decades": RANGE_DECADES,
    "peak_value": PEAK_VALUE,
    "decades_per_unit": DECADES_PER_UNIT,
}
"""As a bundle records them."""

Frames = NDArray[np.float32]

FILTERBANK = mel_filterbank(BANDS, FRAME, scale="slaney")
_SILENCE = np.float32(1e-30)


class LogMelStream:
    """Gives the same frames however the audio is cut into blocks."""

    def __init__(self) -> None:
        self._framer = Framer(FRAME, HOP)

    def push(self, block: Samples) -> Frames:
        """log10 of the mel power of each frame that this block completes, as (frames, BANDS)."""
        bins = spectrum(self._framer.push(block), window("hann", FRAME, periodic=True), FRAME)
        power = np.square(bins.real) + np.square(bins.imag)
        return np.log10(np.maximum(power @ FILTERBANK * np.float32(FRAME**2), _SILENCE))


def log_mel(samples: Samples) -> Frames:
    return LogMelStream().push(samples)


def normalise(frames: Frames) -> Frames:
    """The acoustic model's input: the same for a clip at any level."""
    relative = np.maximum(frames - frames.max(), -RANGE_DECADES)
    return relative / DECADES_PER_UNIT + PEAK_VALUE
