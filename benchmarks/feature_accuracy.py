"""F0 and voice quality beside Praat's, on real speech.

    python -m benchmarks.feature_accuracy CORPUS_FOLDER [--split test] [--oldest 11]

The folder holds a manifest.csv. Needs the `bench` dependency group. Praat is a peer, not the truth:
where the two differ, either may be wrong.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import parselmouth
from parselmouth.praat import call
from scipy.stats import spearmanr

from benchmarks.timing import print_table
from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.audio.files import read_audio
from edge_agent.features.framing import Floats
from edge_agent.features.paralinguistic import HOP_S
from edge_agent.features.paralinguistic.pitch import HIGHEST_HZ, track_pitch
from edge_agent.features.sets import feature_set

PRAAT_FLOOR_HZ = 75  # Its default.
GROSS_ERROR = 0.2
QUALITIES = ("jitter", "shimmer", "hnr_db")


def recordings(folder: Path, split: str | None, oldest: float | None) -> Iterator[Samples]:
    with (folder / "manifest.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            young_enough = oldest is None or int(float(row["age"])) <= oldest
            if young_enough and split in (None, row.get("split")):
                yield read_audio(folder / row["path"]).samples


def paired_f0(samples: Samples) -> Floats:
    """(2, frames): our F0 and Praat's, or 0 where unvoiced, at Praat's frame nearest to ours."""
    ours = track_pitch(samples).f0_hz
    pitch = parselmouth.Sound(samples, SAMPLE_RATE).to_pitch_ac(
        HOP_S, PRAAT_FLOOR_HZ, pitch_ceiling=HIGHEST_HZ
    )
    nearest = np.round(pitch.xs() / HOP_S).astype(int)
    return np.array([ours[nearest], pitch.selected_array["frequency"]])


def f0_agreement(ours: Floats, praats: Floats) -> dict[str, str]:
    both = (ours > 0) & (praats > 0)
    ratio = ours[both] / praats[both]
    return {
        "Frames with the same voicing decision": f"{np.mean((ours > 0) == (praats > 0)):.1%}",
        "Praat's voiced frames that we voice": f"{both.sum() / np.sum(praats > 0):.1%}",
        "F0 over 20% apart, where both voice": f"{np.mean(abs(ratio - 1) > GROSS_ERROR):.1%}",
        "Median difference in F0": f"{np.median(abs(1200 * np.log2(ratio))):.1f} cents",
    }


def praat_quality(samples: Samples) -> list[float]:
    sound = parselmouth.Sound(samples, SAMPLE_RATE)
    pulses = call(sound, "To PointProcess (periodic, cc)", PRAAT_FLOOR_HZ, HIGHEST_HZ)
    limits = (0, 0, 0.0001, 0.02, 1.3)
    return [
        call(pulses, "Get jitter (local)", *limits),
        call([sound, pulses], "Get shimmer (local)", *limits, 1.6),
        call(sound.to_harmonicity_cc(), "Get mean", 0, 0),
    ]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", help="Only the rows of this split.")
@click.option("--oldest", type=float, help="Only speakers up to this age, in whole years.")
def main(folder: Path, split: str | None, oldest: float | None) -> None:
    features = feature_set({"set": "paralinguistic"})
    columns = [features.names.index(f"{name}.mean") for name in QUALITIES]
    f0, ours, praats = [], [], []
    for samples in recordings(folder, split, oldest):
        f0.append(paired_f0(samples))
        ours.append(features.extract(samples)[columns])
        praats.append(praat_quality(samples))
    if not f0:
        raise click.UsageError("No recording matches")
    print_table([f"F0, {len(f0)} recordings", "Result"], f0_agreement(*np.hstack(f0)).items())
    print_table(
        ["Mean per recording", "Our median", "Praat's median", "Rank correlation"],
        (
            [name, f"{np.median(a):.3g}", f"{np.nanmedian(b):.3g}", f"{rank_correlation(a, b):.2f}"]
            for name, a, b in zip(QUALITIES, np.transpose(ours), np.transpose(praats), strict=True)
        ),
    )


def rank_correlation(ours: Floats, praats: Floats) -> float:
    return spearmanr(ours, praats, nan_policy="omit").statistic


if __name__ == "__main__":
    main()
