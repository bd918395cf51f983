"""What a recording shows besides its speech."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.files import Recording
from edge_agent.features.framing import frame_view, spectrum, window

_FRAME, _HOP = 1024, 256
_BAND_EDGES_HZ = (60, 125, 250, 500, 1000, 2000, 4000, 8000)
_SIGNATURE_HZ = (120, 3000)  # What every codec and an 8 kHz copy keep.
_SIGNATURE_SMOOTHING_BINS = 15
_SIGNATURE_RANGE = 1e-4
_FLOOR = 1e-14
_SPEECH_RANGE = 1e-2
_QUIETEST_SHARE = 0.1
_PAUSE_BELOW_SPEECH = 10**-1.2
_FRAMES_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class Traits:
    level_db: float
    duration_s: float
    sample_rate: float
    background_db: NDArray[np.float32]
    """The level of the quietest frames in each octave. NaN if the speech never pauses."""
    signature: NDArray[np.float32]
    """The fine detail of the long-term spectrum, which gain, padding and codecs leave alone."""

    def as_row(self) -> NDArray[np.float32]:
        scalars = [self.level_db, self.duration_s, self.sample_rate]
        return np.concatenate([scalars, self.background_db, self.signature], dtype=np.float32)

    @classmethod
    def from_row(cls, row: NDArray[np.float32]) -> "Traits":
        scalars, background, signature = np.split(row, [3, 2 + len(_BAND_EDGES_HZ)])
        level_db, duration_s, sample_rate = scalars.tolist()
        return cls(level_db, duration_s, sample_rate, background, signature)


def measure_traits(recording: Recording) -> Traits:
    """Takes the recording as it was read, before any trimming."""
    frames = frame_view(
        np.pad(recording.samples, (0, max(0, _FRAME - len(recording.samples)))), _FRAME, _HOP
    )
    taper = window("hann", _FRAME, periodic=True)
    power = np.concatenate(
        [
            np.abs(spectrum(frames[start : start + _FRAMES_AT_ONCE], taper, _FRAME)) ** 2
            for start in range(0, len(frames), _FRAMES_AT_ONCE)
        ]
    )
    bands = np.add.reduceat(power, [_bin(hz) for hz in _BAND_EDGES_HZ[:-1]], axis=1)
    energy = bands.sum(axis=1)
    level = energy[energy >= energy.max() * _SPEECH_RANGE].mean()
    quiet = energy <= min(np.quantile(energy, _QUIETEST_SHARE), level * _PAUSE_BELOW_SPEECH)
    background = bands[quiet].mean(axis=0) if quiet.any() else np.full(bands.shape[1], np.nan)
    return Traits(
        level_db=float(_decibels(level)),
        duration_s=len(recording.samples) / SAMPLE_RATE,
        sample_rate=recording.source_rate,
        background_db=_decibels(background),
        signature=_signature(power[:, _bin(_SIGNATURE_HZ[0]) : _bin(_SIGNATURE_HZ[1])].sum(axis=0)),
    )


def _bin(hz: float) -> int:
    return round(hz * _FRAME / SAMPLE_RATE)


def _decibels(power: NDArray[np.floating]) -> NDArray[np.float32]:
    return (10 * np.log10(power + _FLOOR)).astype(np.float32)


def _signature(long_term: NDArray[np.floating]) -> NDArray[np.float32]:
    levels = _decibels(long_term + long_term.max() * _SIGNATURE_RANGE)
    detail = levels - uniform_filter1d(levels, _SIGNATURE_SMOOTHING_BINS, mode="nearest")
    return detail / max(float(np.linalg.norm(detail)), _FLOOR)
