"""Which statistics are taken of which contours, and what each is called."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.features import Unusable
from edge_agent.features.base import FeatureSet, Options, Row
from edge_agent.features.contours import true_runs
from edge_agent.features.framing import Floats, frame_view
from edge_agent.features.paralinguistic import HOP, HOP_S
from edge_agent.features.paralinguistic.cycles import VoiceQuality, voice_quality
from edge_agent.features.paralinguistic.functionals import (
    COMMON,
    REGRESSION,
    SEGMENTS,
    Contours,
    Statistics,
    general_statistics,
    segment_statistics,
)
from edge_agent.features.paralinguistic.peaks import PEAKS, peak_statistics
from edge_agent.features.paralinguistic.pitch import track_pitch
from edge_agent.features.paralinguistic.spectral import FRAME, SPECTRAL_NAMES, spectral_contours
from edge_agent.features.pooling import speech_frames

_OF_SPECTRAL = (*COMMON, *SEGMENTS, "mean", "rms", "flatness", *PEAKS, *REGRESSION)
_OF_SPECTRAL_DELTAS = (*COMMON, *SEGMENTS, "positive_mean", "rms", "flatness", *PEAKS)
_OF_VOICING = (*COMMON, "mean", "positive_mean", "rms", "flatness", *REGRESSION)
_VOICED_NAMES = ("f0", *VoiceQuality._fields)
_OF_VOICED_RUNS = ("share", *SEGMENTS)

_FEWEST_FRAMES = 3
_SPEECH_RANGE_DB = 40.0
_SPEECH_RMS = 0.1
_MARGIN = SAMPLE_RATE // 20
_VALUES_AT_ONCE = 1 << 15


class ParalinguisticOptions(Options):
    normalise_level: bool = True
    """Scale the speech to one level, so that nothing depends on the microphone's gain."""
    trim_silence: bool = True
    """Leave out all but 50 ms of the quiet before and after the speech."""


def _names(contours: Sequence[str], statistics: Sequence[str]) -> list[str]:
    return [f"{contour}.{statistic}" for contour in contours for statistic in statistics]


def _deltas(contours: Sequence[str]) -> list[str]:
    return [f"{contour}_delta" for contour in contours]


class Paralinguistic(FeatureSet):
    options_type = ParalinguisticOptions
    _options: ParalinguisticOptions

    names = (
        *_names(SPECTRAL_NAMES, _OF_SPECTRAL),
        *_names(_deltas(SPECTRAL_NAMES), _OF_SPECTRAL_DELTAS),
        *_names(["voicing", "voicing_delta"], _OF_VOICING),
        *_names([*_VOICED_NAMES, *_deltas(_VOICED_NAMES)], _OF_VOICING),
        *_names(["voiced"], _OF_VOICED_RUNS),
    )

    def _describe(self, samples: Samples) -> Row:
        if len(samples) < FRAME + (_FEWEST_FRAMES - 1) * HOP:
            raise Unusable("the speech is too short")
        samples = self._prepared(samples)
        spectral = spectral_contours(samples)
        pitch = track_pitch(samples)
        # Pitch frames start with one centred on the first sample; spectral ones, a hop later.
        shared = slice(1, 1 + spectral.shape[1])
        of_voice = np.array([pitch.f0_hz, *voice_quality(samples, pitch.f0_hz)])[:, shared]
        return np.concatenate(
            (
                *_over_all_frames(np.vstack((spectral, pitch.voicing[shared]))),
                *_over_voiced_frames(of_voice),
            )
        )

    def _prepared(self, samples: Samples) -> Samples:
        samples = samples - samples.mean()
        frames = frame_view(samples, FRAME, HOP)
        energy = np.vecdot(frames, frames)
        speech = np.flatnonzero(speech_frames(energy, _SPEECH_RANGE_DB, 1000 * HOP_S))
        if not len(speech):
            raise Unusable("the recording is silent")
        if self._options.trim_silence:
            start, end = speech[0] * HOP - _MARGIN, speech[-1] * HOP + FRAME + _MARGIN
            samples = samples[max(start, 0) : end]
        if self._options.normalise_level:
            samples *= _SPEECH_RMS / np.sqrt(energy[speech].mean(dtype=np.float64) / FRAME)
        return samples


def _with_deltas(values: Floats, runs: NDArray[np.intp]) -> Floats:
    """Each contour averaged over three frames, then the slope of each over five.

    The frames are those of `runs`, end to end. Neither step looks from one run into another.
    """
    lengths = runs[:, 1] - runs[:, 0]
    end = np.cumsum(lengths).repeat(lengths)
    frame, first = np.arange(len(end)), end - lengths.repeat(lengths)
    back2, back1, on1, on2 = np.clip(frame + np.array([[-2], [-1], [1], [2]]), first, end - 1)
    smooth = (values.take(back1, axis=1) + values + values.take(on1, axis=1)) / 3
    delta = 0.1 * (smooth.take(on1, axis=1) - smooth.take(back1, axis=1))
    delta += 0.2 * (smooth.take(on2, axis=1) - smooth.take(back2, axis=1))
    return np.concatenate((smooth, delta))


def _statistics(values: Floats, *groups: Callable[[Contours], Statistics]) -> Statistics:
    """A few contours at a time if they are long, to keep the work in the processor's cache."""
    size = max(1, _VALUES_AT_ONCE // values.shape[1])
    parts = []
    for start in range(0, len(values), size):
        contours = Contours(values[start : start + size])
        parts.append({name: row for group in groups for name, row in group(contours).items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _chosen(statistics: Statistics, names: Sequence[str], contours: slice = slice(None)) -> Row:
    return np.array([statistics[name] for name in names], np.float64).T[contours].ravel()


def _over_all_frames(values: Floats) -> tuple[Row, ...]:
    """`values` holds the spectral contours, and then the voicing probability."""
    count = len(values)
    whole = np.array([[0, values.shape[1]]])
    groups = general_statistics, segment_statistics, peak_statistics
    statistics = _statistics(_with_deltas(values, whole), *groups)
    return (
        _chosen(statistics, _OF_SPECTRAL, slice(count - 1)),
        _chosen(statistics, _OF_SPECTRAL_DELTAS, slice(count, -1)),
        _chosen(statistics, _OF_VOICING, slice(count - 1, None, count)),
    )


def _over_voiced_frames(values: Floats) -> tuple[Row, ...]:
    """`values` holds F0, and then the contours that only a voiced frame has."""
    voiced = values[0] > 0
    if np.count_nonzero(voiced) < _FEWEST_FRAMES:
        return (np.zeros(2 * len(values) * len(_OF_VOICING) + len(_OF_VOICED_RUNS)),)
    runs = true_runs(voiced)
    statistics = _statistics(_with_deltas(values[:, voiced], runs), general_statistics)
    seconds = HOP_S * (runs[:, 1] - runs[:, 0])
    of_runs = [voiced.mean(), seconds.mean(), seconds.max(), seconds.min(), seconds.std()]
    return _chosen(statistics, _OF_VOICING), np.array(of_runs)
