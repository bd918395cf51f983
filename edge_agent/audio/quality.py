"""Whether a recording is fit to be scored. Training and screening both pass through `prepare`."""

from dataclasses import dataclass

import numpy as np

from edge_agent.audio import SAMPLE_RATE, Samples, activity
from edge_agent.audio.activity import FRAME, FRAMES_PER_SECOND, Levels, decibels
from edge_agent.mqtt.schemas.results import Reason, SpeechTask

MIN_LEVEL_DB = -80.0
MIN_SNR_DB = 21.0
"""Against the lows of the background, so babble 10 dB under the voice reads about this. There the
articulation model flags half of the children who made no error."""
MAX_CLIPPED = 0.04
MIN_VOICED_S = 0.04
MIN_SECONDS: dict[SpeechTask, float] = {"words": 0.09, "sentences": 0.3, "vowel": 0.5}
MAX_SECONDS: dict[SpeechTask, float] = {"words": 10, "sentences": 30, "vowel": 30}
NO_SPEECH = Reason(code="no_speech", text="No speech was heard, only other sound.")

_MIN_SAMPLES = 15 * FRAME
_MARGIN_FRAMES = 50
_NOISE_BAND_STARTS = [2, 5, 10, 15, 22, 30, 42, 58]
_LONGEST_WORD_S = 1.3
_STEADY_RANGE_DB = 6.0
_STANDS_OUT_DB = 14.0
_CLIFF_DB = 28.0
_EMPTY_BAND_DB = 72.0


@dataclass(frozen=True, slots=True)
class Quality:
    """Levels are in dB below full scale."""

    level_db: float
    noise_db: float
    has_background: bool
    """False for a tightly trimmed word or a held vowel, whose `noise_db` is only an upper bound."""
    start: int
    end: int
    """The samples from the first speech to the last, with a margin."""
    speech_s: float
    voiced_s: float
    steady: bool
    """Nothing in it rises and falls as syllables do."""
    clipped: float
    """The share of the speech's samples that hit the limit."""
    bandwidth_hz: float

    @property
    def snr_db(self) -> float:
        return self.level_db - self.noise_db


@dataclass(frozen=True, slots=True)
class Clip:
    """Speech that passed the check, without long silences at its ends."""

    samples: Samples
    quality: Quality
    task: SpeechTask


def prepare(samples: Samples, task: SpeechTask | None) -> Clip | Reason:
    """With no task given, it is guessed from the sound."""
    quality = measure(samples)
    task = task or guess_task(quality)
    if problem := find_problem(quality, task):
        return problem
    speech = samples[quality.start : quality.end]
    return Clip(speech - speech.mean(), quality, task)


def guess_task(quality: Quality) -> SpeechTask:
    if quality.speech_s <= _LONGEST_WORD_S:
        return "words"
    voiced_share = quality.voiced_s / quality.speech_s
    return "vowel" if voiced_share > (0.5 if quality.steady else 0.95) else "sentences"


def find_problem(quality: Quality, task: SpeechTask) -> Reason | None:
    if quality.level_db < MIN_LEVEL_DB:
        return Reason(code="silence", text="Nothing was heard: the recording is silent.")
    if quality.clipped > MAX_CLIPPED:
        return Reason(code="clipping", text="The sound is so loud that it is distorted.")
    if quality.speech_s < MIN_SECONDS[task] or quality.end - quality.start < _MIN_SAMPLES:
        return Reason(code="too_short", text="The sound is too short to judge.")
    noisy = task != "vowel" and quality.has_background and quality.snr_db < MIN_SNR_DB
    if quality.voiced_s < MIN_VOICED_S or (quality.steady and task != "vowel" and not noisy):
        return NO_SPEECH
    if noisy:
        return Reason(
            code="noise",
            text=f"Too noisy: the voice is {quality.snr_db:.0f} dB above the background, "
            f"and {MIN_SNR_DB:.0f} dB are needed.",
        )
    if quality.speech_s > MAX_SECONDS[task]:
        return too_long(task)
    return None


def too_long(task: SpeechTask) -> Reason:
    return Reason(
        code="too_long", text=f"The sound lasts over {MAX_SECONDS[task]:g} s, too long for {task}."
    )


def measure(samples: Samples) -> Quality:
    padded = np.pad(samples, (0, max(0, FRAME - len(samples))))
    padded -= padded.mean()  # a quiet voice on a DC offset would pass for clipping
    minute = 60 * SAMPLE_RATE
    spectra = np.concatenate(
        [
            activity.frame_spectra(padded[start : start + minute]).astype(np.float32)
            for start in range(0, len(padded), minute)
        ]
    )
    power = activity.frame_power(spectra)
    levels = decibels(power)
    # Zeros that pad a recording say nothing about its background.
    audible = np.flatnonzero(levels > activity.SILENT_DB)
    if not len(audible):
        audible = np.arange(len(power))
    floor_db = float(activity.low_percentile(levels[audible]))
    active = activity.active_frames(levels, floor_db, share=0.35, range_db=35)
    if not len(active) or activity.peak_db(levels) - floor_db < _STANDS_OUT_DB:
        active = audible
    first, last = int(active[0]), int(active[-1]) + 1
    # With hardly a frame to spare, the floor lay within the word, and all of it is speech.
    speech_s = (
        last - first + 2 if len(audible) > _MARGIN_FRAMES else len(audible)
    ) / FRAMES_PER_SECOND
    # Each band has its lows at other times, so this finds the floor even without a pause.
    bands = np.add.reduceat(spectra[audible], _NOISE_BAND_STARTS, axis=1)
    smoothed = _running_mean(bands, 3)
    noise = activity.low_percentile(smoothed).sum()
    quietest = audible[np.argsort(power[audible])[:20]]
    pauses = np.sum(activity.periodicity(padded, quietest) < activity.VOICED) >= 15
    syllables = decibels(_running_mean(power[first:last, None], 8))
    swing_db = np.subtract(*np.percentile(syllables, [90, 10]))
    return Quality(
        level_db=float(decibels(power[active].mean())),
        noise_db=float(decibels(noise)),
        has_background=bool(pauses or len(audible) > _LONGEST_WORD_S * FRAMES_PER_SECOND),
        start=max(first - _MARGIN_FRAMES, 0) * FRAME,
        end=min((last + _MARGIN_FRAMES) * FRAME, len(samples)),
        speech_s=speech_s,
        voiced_s=activity.voiced_seconds(padded, active),
        steady=bool(swing_db < _STEADY_RANGE_DB and speech_s > _LONGEST_WORD_S),
        clipped=_clipped_share(padded[first * FRAME : last * FRAME]),
        bandwidth_hz=_bandwidth_hz(spectra[first:last].mean(axis=0)),
    )


def _running_mean(values: Levels, frames: int) -> Levels:
    frames = min(frames, len(values))
    total = np.cumsum(np.pad(values, ((1, 0), (0, 0))), axis=0, dtype=np.float64)
    return (total[frames:] - total[:-frames]) / frames


def _clipped_share(speech: Samples) -> float:
    """Samples at full scale, or on a flat top where clipped audio was later turned down."""
    size = np.abs(speech)
    peak = size.max()
    flat_top = (size[1:] > 0.9 * peak) & (np.abs(np.diff(speech)) < 1e-4 * peak)
    at_limit = (size[1:] > 0.95) & (peak < 1.5)  # a float file may be far louder, and unharmed
    return float(np.mean(flat_top | at_limit))


def _bandwidth_hz(spectrum: Levels) -> float:
    """Where the spectrum ends, as it does after a telephone line or a low sample rate."""
    level = decibels(spectrum / max(float(spectrum.max()), 1e-20))
    for edge in range(25, 71):
        beyond = level[edge + 5 :].max()
        if level[edge - 5 : edge].mean() - beyond > _CLIFF_DB or beyond < -_EMPTY_BAND_DB:
            return (edge + 3) * 100.0
    return SAMPLE_RATE / 2
