"""Recordings with known answers, written as manifests and heard by `speechscreen screen`'s code."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.inference.articulation.scorer import ArticulationScorer
from edge_agent.inference.bundle import Ages, Audit, Bundle, Evaluation, Metrics
from edge_agent.manifest import MAX_AGE, ManifestRow, read_manifest
from edge_agent.mqtt.schemas.results import Assessment
from edge_agent.screening import batch
from edge_agent.screening.panel import Panel
from edge_agent.screening.phones import CONSONANTS, Phones, parse_phones
from edge_agent.screening.responses import Response
from edge_agent.screening.wordlist import load_word_list
from training.articulation import interference, unseen
from training.articulation.alignment import CHILD_BELOW_YEARS, Aligner
from training.metrics import speaker_metrics

SHORTEST_WORD = SAMPLE_RATE // 4
"""Shorter ones, such as a hurried "the", are nothing like a picture's name."""
WORD_MARGIN = SAMPLE_RATE // 10
"""Kept on each side of a word, as far as a pause leaves room."""

Row = dict[str, str]


def write_manifest(path: Path, rows: Iterable[Mapping[str, object]]) -> Path:
    rows = list(rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_clip(path: Path, samples: Samples) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples * (0.5 / np.abs(samples).max()), SAMPLE_RATE, "PCM_16")
    return path


def read_rows(manifest: Path) -> list[Row]:
    """With absolute paths, so that the rows can go into a manifest anywhere."""
    return [
        {**row.source.cells, "path": str(row.file.resolve())}
        for row in read_manifest(manifest)
        if row.file
    ]


def learner_rows(corpora: Path, name: str, split: str) -> list[Row]:
    """speechocean762's `test` rows; or, for tuning, `train` ones that the network never heard."""
    folder = corpora / "speechocean762"
    rows = [row for row in read_rows(folder / name) if row["split"] == split]
    if split == "test":
        return rows
    everyone = [row for row in read_rows(folder / "manifest.csv") if row["split"] == split]
    held_out = unseen.held_out_speakers((float(row["age"]), row["speaker"]) for row in everyone)
    return [row for row in rows if row.get("child", row["speaker"]) in held_out]


def word_screenings(sentences: Sequence[Row], folder: Path) -> list[Row]:
    """The same screenings with each word cut out as a recording of its own, tightly trimmed."""
    spoken = {row["path"]: row for row in sentences if row["label"] == "typical"}
    aligner = Aligner()

    @cache
    def cut(path: str) -> dict[int, Path]:
        kept = folder / Path(path).stem
        if not kept.is_dir():
            words = parse_phones(spoken[path]["phones"])
            child = float(spoken[path]["age"]) < CHILD_BELOW_YEARS
            clips = _cut_words(aligner, interference.read(Path(path)), words, child)
            kept.mkdir(parents=True)
            for index, samples in clips.items():
                write_clip(kept / f"{index}.flac", samples)
        return {int(file.stem): file for file in sorted(kept.iterdir())}

    return [
        row | {"path": str(file), "phones": row["phones"].split("|")[index].strip()}
        for row in sentences
        for index, file in cut(row["path"]).items()
    ]


def _cut_words(
    aligner: Aligner, samples: Samples, words: Sequence[Phones], child: bool
) -> dict[int, Samples]:
    segments = aligner.align(samples, [[word] for word in words], child=child) or []
    starts = {segment.word: segment.start for segment in reversed(segments)}
    ends = {segment.word: segment.end for segment in segments}
    return {
        i: samples[
            max(starts[i] - WORD_MARGIN, ends.get(i - 1, 0)) : min(
                ends[i] + WORD_MARGIN, starts.get(i + 1, len(samples))
            )
        ]
        for i in ends
        if ends[i] - starts[i] >= SHORTEST_WORD and not CONSONANTS.isdisjoint(words[i])
    }


def on_trial(bundle: Bundle) -> ArticulationScorer:
    """A scorer whose gate stands open, in memory only: the gate's figures are what we measure."""
    perfect = Metrics(
        uar=1, sensitivity=1, specificity=1, auc=1, speakers=dict.fromkeys(bundle.info.classes, 999)
    )
    waived = {
        "evidence": "simulated",
        "audit": Audit(passed=True),
        "ages": Ages(min=0, max=MAX_AGE),
        "tasks": ["words", "sentences"],
        "metrics": Evaluation(speaker=perfect),
    }
    return ArticulationScorer(Bundle(bundle.folder, bundle.info.model_copy(update=waived)))


def screen(panel: Panel, manifest: Path) -> tuple[list[Response], dict[str, Assessment]]:
    takes = batch.read_inputs([manifest], load_word_list().known_words)
    responses = list(batch.hear_all(panel, takes))
    return responses, batch.assess_speakers(panel, takes, responses)


def screening_metrics(
    rows: Sequence[ManifestRow], assessments: Mapping[str, Assessment], negative: str = "typical"
) -> Metrics:
    """`review` and `could_not_screen` count against the model, whichever the child's class."""
    speakers = list({row.speaker: row for row in rows}.values())
    found = [assessments[row.speaker] for row in speakers]
    flagged = [
        result.outcome != "no_concern" if row.label == negative else result.outcome == "follow_up"
        for row, result in zip(speakers, found, strict=True)
    ]
    risks = [0.5 if result.risk is None else result.risk for result in found]
    labels, people = [row.label for row in speakers], [row.child for row in speakers]
    return speaker_metrics(labels, risks, flagged, people, negative)
