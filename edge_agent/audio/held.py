"""Tells a held vowel from a hum or a rumble, which the articulation model's ear cannot."""

import numpy as np

from edge_agent.audio import SAMPLE_RATE
from edge_agent.audio.activity import PITCH_LAGS
from edge_agent.audio.quality import Clip

MIN_VOICED_SHARE = 0.5
MIN_OPEN_SHARE = 0.015
"""Of the power, above 500 Hz. A closed mouth and a distant motor leave less there."""
MAX_REPETITION = 0.85
"""A machine's waveform is the same a third of a second later, but a voice has drifted by then."""

_LATER = slice(int(0.3 * SAMPLE_RATE), int(0.35 * SAMPLE_RATE))
_SPAN = (SAMPLE_RATE // 2, 2 * SAMPLE_RATE)


def could_be_held_vowel(clip: Clip) -> bool:
    """A cry, a cockerel or a chainsaw can pass too."""
    if clip.quality.voiced_s < MIN_VOICED_SHARE * clip.quality.speech_s:
        return False
    span = int(np.clip(len(clip.samples) // 2, *_SPAN))
    start = max(len(clip.samples) - span, 0) // 2
    power = np.abs(np.fft.rfft(clip.samples[start : start + span].astype(float), 2 * span)) ** 2
    hz = np.fft.rfftfreq(2 * span, 1 / SAMPLE_RATE)
    if power[hz > 500].sum() <= MIN_OPEN_SHARE * power[hz > 80].sum():
        return False
    # The higher harmonics drift first, so they are given more weight.
    likeness = np.fft.irfft(power * hz**2 * (hz < 4000))[:span] / np.arange(span, 0, -1)
    return bool(likeness[_LATER].max() < MAX_REPETITION * likeness[PITCH_LAGS].max())
