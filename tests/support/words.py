"""Word-like synthetic sounds, for tests that need no model."""

import numpy as np

from tests.support.voices import hiss, silence, vowel


def syllable(seconds=0.35, f0_hz=250):
    sound = vowel(seconds, f0_hz)
    return sound * np.hanning(len(sound)).astype(np.float32) ** 0.5


def in_room(*parts, noise_rms=0.0005):
    """The parts in turn, a number being a pause in seconds, over a steady background."""
    sound = np.concatenate([silence(part) if np.isscalar(part) else part for part in parts])
    return sound + hiss(len(sound) / 16_000, low_hz=100, rms=noise_rms, seed=1)
