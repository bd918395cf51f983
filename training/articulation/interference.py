"""Rooms, babble and sounds that are not speech, for training and for the benchmark."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from edge_agent.audio import SAMPLE_RATE, Samples
from training.articulation import unseen

ROOM_SAMPLES = int(0.6 * SAMPLE_RATE)


def read(path: Path) -> Samples:
    """A corpus file, without the checks that a user's file gets."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples[:, 0], rate, SAMPLE_RATE)


def unit_level(samples: np.ndarray) -> Samples:
    return (samples / (samples.std() + 1e-9)).astype(np.float32)


def noise_files(corpora: Path, *, seen: bool) -> list[Path]:
    files = sorted((corpora / "noise").glob("*/*.opus"))
    return [f for f in files if f"{f.parent.name}/{f.name}".startswith(unseen.NOISES) != seen]


def seen_noises(corpora: Path, *, held_out: bool) -> list[Samples]:
    """Every fifth is kept from the acoustic model, as some speakers are."""
    files = noise_files(corpora, seen=True)
    return [unit_level(read(f)) for i, f in enumerate(files) if (i % 5 == 4) == held_out]


def recorded_rooms(corpora: Path, *, seen: bool) -> list[Samples]:
    """Impulse responses that begin at the direct sound."""
    files = sorted((corpora / "rooms").glob("*.wav"))
    rooms = [read(file) for file in files if file.name.startswith(unseen.ROOMS) != seen]
    return [room[max(int(np.abs(room).argmax()) - 8, 0) :] for room in rooms]


def simulated_room(rng: np.random.Generator) -> Samples:
    """The direct sound, a few early echoes, and a tail in which the treble dies first."""
    seconds = np.arange(ROOM_SAMPLES) / SAMPLE_RATE
    hz = np.fft.rfftfreq(ROOM_SAMPLES, 1 / SAMPLE_RATE)
    noise = np.fft.rfft(rng.normal(size=ROOM_SAMPLES))
    rt60, damping = rng.uniform(0.15, 1.0), rng.uniform(0.7, 1.0)
    tail = np.zeros(ROOM_SAMPLES)
    for band, (low, high) in enumerate([(0, 700), (700, 2000), (2000, 4500), (4500, 8001)]):
        decay = 10 ** (-3 * seconds / (rt60 * damping**band))
        tail += np.fft.irfft(noise * ((hz >= low) & (hz < high))) * decay
    tail[: rng.integers(30, 200)] = 0
    tail[rng.integers(16, 600, 8)] += rng.normal(0, rng.uniform(1, 8), 8)
    direct_to_reverberant_db = rng.uniform(-5, 16)
    tail *= 10 ** (-direct_to_reverberant_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


def babble(talkers: Sequence[Samples], length: int, rng: np.random.Generator) -> Samples:
    """All of them at once, equally loud, each from a random place."""
    parts = [np.resize(np.roll(unit_level(t), rng.integers(len(t))), length) for t in talkers]
    return unit_level(np.sum(parts, axis=0))


def coloured_noise(length: int, rng: np.random.Generator) -> Samples:
    bins = np.fft.rfft(rng.normal(size=length))
    hz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    return unit_level(np.fft.irfft(bins * (hz + 50) ** -rng.uniform(0, 1.1), length))


def sudden_envelope(length: int, rng: np.random.Generator) -> np.ndarray:
    time = np.linspace(0, 1, length)
    rise, fall = time / rng.uniform(0.005, 0.3), (1 - time) / rng.uniform(0.05, 0.5)
    return np.minimum(np.minimum(rise, fall), 1) * np.exp(-rng.uniform(0, 6) * time)


def burst(rng: np.random.Generator) -> Samples:
    """One to three sudden sounds that die away: a likeness of a cough, knock, yelp or beep."""
    parts = []
    resonances = rng.uniform([200, 900, 2000, 3500], [900, 2000, 3500, 7000])
    for _ in range(rng.integers(1, 4)):
        length = 512 * int(rng.integers(1, 16))
        arch = (np.linspace(0, 1, length) - rng.uniform(0, 0.5)) ** 2
        pitch = rng.uniform(150, 1100) * np.exp(rng.uniform(-2, 0.4) * arch)
        pitch = pitch * (1 + rng.uniform(0, 1.5) * rng.normal(size=length))
        buzz = np.diff(np.floor(np.cumsum(pitch) / SAMPLE_RATE), prepend=0)
        at_first, at_last = rng.choice([0, 0, 0.5, 0.8, 0.9, 1], 2)
        voicing = np.linspace(at_first, at_last, length)
        source = voicing * unit_level(buzz) + (1 - voicing) * rng.normal(size=length)
        hz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)[:, None]
        peaks = rng.random(4) ** 2 / (1 + ((hz - resonances) / rng.uniform(60, 700, 4)) ** 2)
        shaped = np.fft.irfft(np.fft.rfft(source) * peaks.sum(axis=1))
        parts += [unit_level(shaped) * sudden_envelope(length, rng), np.zeros(rng.integers(4000))]
    return unit_level(np.concatenate(parts))
