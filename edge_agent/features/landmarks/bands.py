"""The level in six bands, every millisecond."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features.contours import moving_mean
from edge_agent.features.framing import (
    Floats,
    batches,
    centred_frames,
    ms_to_samples,
    power_spectrum,
    window,
)
from edge_agent.features.landmarks import Bands

BANDS_HZ: dict[Bands, tuple[tuple[int, int], ...]] = {
    "child": ((150, 600), (1200, 2500), (1800, 3000), (3000, 4000), (4000, 6000), (6000, 8000)),
    "adult": ((0, 400), (800, 1500), (1200, 2000), (2000, 3500), (3500, 5000), (5000, 8000)),
}

_FRAME = ms_to_samples(8)
_SMOOTHING_MS = 8  # About one glottal cycle of a low voice.
_RANGE_DB = 80
_BACKGROUND_SHARE = 0.05


class BandLevels(NamedTuple):
    level_db: Floats
    """(6, milliseconds), below the loudest band's peak, and never under the background."""
    background_db: Floats
    """(6, 1): the level of the quietest stretches."""
    audible: NDArray[np.bool_]
    """False in digital silence."""


@cache
def _band_weights(bands: Bands) -> Floats:
    """(6, bins): the share of each bin that lies in each band."""
    width = SAMPLE_RATE / _FRAME
    centres = np.arange(_FRAME // 2 + 1) * width
    low, high = np.array(BANDS_HZ[bands]).T[:, :, None]
    overlap = np.minimum(high, centres + width / 2) - np.maximum(low, centres - width / 2)
    return (overlap.clip(0) / width).astype(np.float32)


def band_levels(samples: Samples, bands: Bands) -> BandLevels:
    """`samples` must not be all zeros."""
    taper = window("hann", _FRAME, periodic=True)
    frames = centred_frames(samples, _FRAME, ms_to_samples(1))
    power: Floats = np.hstack(
        [_band_weights(bands) @ power_spectrum(some, taper, _FRAME).T for some in batches(frames)]
    )
    power = moving_mean(power, _SMOOTHING_MS)
    power /= power.max()
    floor = 10 ** (-_RANGE_DB / 10)
    # Digital silence is no background: the step from it to the room's noise would be a burst.
    # It is judged above band 1, into which a constant offset leaks.
    upper = power[1:].max(axis=0)
    audible = upper >= upper.max() * floor
    rank = int(np.count_nonzero(audible) * _BACKGROUND_SHARE)
    background = np.partition(power.compress(audible, axis=1), rank)[:, rank, None].clip(floor)
    level = np.maximum(power * audible, background)
    return BandLevels(10 * np.log10(level), 10 * np.log10(background), audible)
