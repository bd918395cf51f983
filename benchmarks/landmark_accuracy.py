"""Landmarks against TIMIT's phone boundaries.

    python -m benchmarks.landmark_accuracy TIMIT_FOLDER

The folder holds `dr*/NAME.flac`, each with its `NAME.phn`. The detector was tuned on dialect
regions 1 to 4. A mark counts if it is within 30 ms of a reference of its own type and sign that no
other mark has taken.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import click
import numpy as np

from benchmarks.timing import print_table
from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.files import read_audio
from edge_agent.features.landmarks import Bands
from edge_agent.features.landmarks.detector import find_landmarks

TOLERANCE_S = 0.030
VOWELS = "iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h"
SONORANTS = {
    *VOWELS.split(),
    "w",
    "y",
    "l",
    "r",
    "el",
    "m",
    "n",
    "ng",
    "em",
    "en",
    "eng",
    "nx",
    "dx",
}
RELEASES = {"b", "d", "g", "p", "t", "k", "jh", "ch"}
FRICATIVES = {"s", "sh", "z", "zh", "f", "th", "v", "dh", "hh"}
TUNING_REGIONS = {"dr1", "dr2", "dr3", "dr4"}

References = dict[str, list[float]]


def read_references(path: Path) -> References:
    phones = [
        (int(start) / SAMPLE_RATE, int(end) / SAMPLE_RATE, phone)
        for start, end, phone in map(str.split, path.read_text().splitlines())
    ]
    runs = [list(run) for voiced, run in groupby(phones, lambda p: p[2] in SONORANTS) if voiced]
    return {
        "+g": [run[0][0] for run in runs],
        "-g": [run[-1][1] for run in runs],
        "+b": [start for start, _, phone in phones if phone in RELEASES],
        "obstruent": [start for start, _, phone in phones if phone in RELEASES | FRICATIVES],
    }


def matches(found: list[float], expected: list[float]) -> int:
    """The most one-to-one matches between two sorted lists of times."""
    count = next_found = next_expected = 0
    while next_found < len(found) and next_expected < len(expected):
        lead = expected[next_expected] - found[next_found]
        count += abs(lead) <= TOLERANCE_S
        next_found += lead >= -TOLERANCE_S
        next_expected += lead <= TOLERANCE_S
    return count


def score(sentences: Iterable[tuple[Samples, References]], bands: Bands) -> dict[str, float]:
    hit: Counter[str] = Counter()
    found: Counter[str] = Counter()
    expected: Counter[str] = Counter()
    for samples, references in sentences:
        marks = find_landmarks(samples, bands)
        for name, reference in references.items():
            kind = "+b" if name == "obstruent" else name
            times = [mark.time for mark in marks if mark.type == kind]
            group = name.lstrip("+-")
            hit[group] += matches(times, reference)
            found[group] += len(times)
            expected[group] += len(reference)
    return {
        "±g F1": 2 * hit["g"] / (found["g"] + expected["g"]),
        "Releases found as +b": hit["b"] / expected["b"],
        "+b at a release": hit["b"] / max(1, found["b"]),
        "+b at a release or fricative": hit["obstruent"] / max(1, found["b"]),
    }


def is_damaged(samples: Samples) -> bool:
    """Some copies of the TIMIT sample lost bytes, which turns speech into full-scale noise."""
    return bool(np.abs(samples).max() > 0.9)


def with_noise(samples: Samples, snr_db: float) -> Samples:
    """With pink noise, from a fixed seed."""
    white = np.fft.rfft(np.random.default_rng(0).normal(size=len(samples)))
    hz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    pink = np.fft.irfft(white / np.sqrt(hz.clip(50)), len(samples))
    return (samples + pink * samples.std() / pink.std() / 10 ** (snr_db / 20)).astype(np.float32)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    tuning, held_out = [], []
    for path in sorted(folder.glob("dr*/*.flac")):
        group = tuning if path.parent.name[:3] in TUNING_REGIONS else held_out
        group.append((read_audio(path).samples, read_references(path.with_suffix(".phn"))))
    if not tuning or not held_out:
        raise click.UsageError(f"{folder} needs recordings from both dr1-dr4 and dr5-dr8")
    intact = [sentence for sentence in held_out if not is_damaged(sentence[0])]
    trials: list[tuple[str, list[tuple[Samples, References]], Bands]] = [
        ("Held out, all", held_out, "adult"),
        ("Held out, undamaged", intact, "adult"),
        ("The same, child bands", intact, "child"),
        ("The same, pink noise 20 dB down", [(with_noise(x, 20), r) for x, r in intact], "adult"),
        ("Tuning, undamaged", [s for s in tuning if not is_damaged(s[0])], "adult"),
    ]
    scores = [(title, len(some), score(some, bands)) for title, some, bands in trials]
    print_table(
        ["Speakers", "Sentences", *scores[0][2]],
        ([title, count, *(f"{x:.3f}" for x in found.values())] for title, count, found in scores),
    )


if __name__ == "__main__":
    main()
