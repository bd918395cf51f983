"""Aligns the corpora and speaks made-up words. Run again, it goes on where it stopped."""

# ruff: noqa: SIM905 (these read better as text than as lists)

import csv
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile
from tqdm import tqdm

from edge_agent.audio import SAMPLE_RATE
from edge_agent.inference.articulation.acoustic import AcousticModel
from edge_agent.screening.phones import parse_phones
from training.articulation import unseen
from training.articulation.acoustic.clips import UNSURE, Clip, append_clip, read_clips
from training.articulation.acoustic.realign import realigned
from training.articulation.alignment import CHILD_BELOW_YEARS, Aligner, Segment
from training.articulation.nonwords import made_up_word, mangled_listed_word
from training.synthesis import load_voice
from training.synthesis.notation import dictionary

KOKORO_STYLES = (
    "af_heart af_bella af_alloy af_jessica af_nova af_river af_sky am_adam am_echo am_eric "
    "am_fenrir am_liam am_michael am_onyx"
).split()
KOKORO_TIMBRES = (
    "bf_alice bf_emma bf_lily bf_isabella ef_dora ff_siwis hf_alpha if_sara jf_alpha jf_nezumi "
    "jf_tebukuro pf_dora zf_xiaoni zf_xiaoyi zm_yunxia af_nicole"
).split()
"""Voices of other accents, only ever blended with American ones."""
OTHER_VOICES = {
    "piper": ["en_US-ljspeech-medium", "en_US-john-medium"],
    "flite": ["slt", "slt", "awb", "kal16", "rms"],
    "espeak": ["f1", "f2", "f3", "f4", "f5", "m1", "m2", "m3", "m7", "klatt"],
}
UTTERANCES = {"espeak": 300, "flite": 500, "piper": 1200, "listed": 420, "kokoro": 1650}
WORDS = (1, 1, 2, 4, 6, 8)
KOKORO_WORDS = (5, 7, 2, 4, 6, 8)
"""How many an utterance may have. Kokoro garbles about one consonant in five of a lone word."""
_LETTER_SOUNDS = dict(
    zip(
        "abcdefghijklmnopqrstuvwxyz",
        "AE B K D EH F G HH IH JH K L M N AA P K R S T AH V W K IY Z".split(),
        strict=True,
    )
)


def _rows(corpora: Path, name: str) -> list[dict[str, str]]:
    with (corpora / name / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = [row | {"path": f"{name}/{row['path']}"} for row in csv.DictReader(file)]
    return [row for row in rows if row.get("split") != "test"]


def _real_rows(corpora: Path) -> Iterator[tuple[str, dict[str, str], bool]]:
    for source, name in (("words", "words"), ("learners", "speechocean762")):
        rows = _rows(corpora, name)
        held_out = unseen.held_out_speakers(
            (float(row.get("age", 0)), row["speaker"]) for row in rows
        )
        for row in rows:
            if source != "words" or row["text"] not in unseen.WORDS:
                yield source, row, row["speaker"] in held_out
    for row in _rows(corpora, "librispeech"):
        if row["path"].split("/")[1] not in unseen.BABBLE_SPEAKERS:
            yield "readers", row, False


def _places(segments: Sequence[Segment]) -> tuple[list[str], list[int], list[int], list[int]]:
    return (
        [segment.phone for segment in segments],
        [segment.word for segment in segments],
        [segment.start for segment in segments],
        [segment.end for segment in segments],
    )


def align_corpora(corpora: Path, work: Path, model: AcousticModel) -> None:
    done = {clip.path for clip in read_clips(work)}
    aligner = Aligner()
    rows = [entry for entry in _real_rows(corpora) if entry[1]["path"] not in done]
    for source, row, held_out in tqdm(rows, "Aligning", disable=None):
        text = row["text"].split()
        if source == "learners":
            words = [[phones] for phones in parse_phones(row["phones"])]
        else:
            words = [
                dictionary().get(word) or [tuple(filter(None, map(_LETTER_SOUNDS.get, word)))]
                for word in text
            ]
        samples, _ = soundfile.read(corpora / row["path"], dtype="float32")
        child = float(row.get("age", "inf")) < CHILD_BELOW_YEARS
        if not (segments := aligner.align(samples, words, child=child)):
            continue
        ratings = [float(score) for score in row.get("scores", "").split()] or [
            2.0 if text[segment.word] in dictionary() else UNSURE for segment in segments
        ]
        clip = Clip(
            row["path"], source, row["speaker"], child, held_out, *_places(segments), ratings
        )
        append_clip(
            work / "real.jsonl", clip if source == "readers" else realigned(clip, samples, model)
        )


def _voice_name(family: str, rng: random.Random) -> str:
    if family != "kokoro":
        return f"{family}:{rng.choice(OTHER_VOICES[family])}"
    name = f"kokoro:{rng.choice(KOKORO_STYLES)}"
    if name in unseen.HELD_OUT_VOICES or rng.random() < 0.45:
        return name
    return f"{name}+{rng.choice(KOKORO_TIMBRES)}"


def synthesise(work: Path, part: str, utterances: int) -> None:
    """Lists of made-up words, most with a pause after them, as when naming pictures.

    A `part` is a family of voices, or `listed`: Kokoro mangling the kiosk's own words.
    """
    family, word = ("kokoro", mangled_listed_word) if part == "listed" else (part, made_up_word)
    (work / part).mkdir(parents=True, exist_ok=True)
    aligner = Aligner()
    for number in tqdm(range(utterances), f"Speaking ({part})", disable=None):
        path = f"{part}/{number:05}.opus"
        if (work / path).exists():
            continue
        rng = random.Random(path)
        name = _voice_name(family, rng)
        words = [
            word(rng) for _ in range(rng.choice(KOKORO_WORDS if family == "kokoro" else WORDS))
        ]
        marks = rng.choices([[","], ["."], ["!"], ["?"], []], [35, 35, 5, 5, 20], k=len(words))
        spoken = [token for pair in zip(words, marks, strict=True) for token in pair if token]
        samples = load_voice(name).speak(spoken, rng.uniform(1.0, 1.4))
        soundfile.write(
            work / path, samples, SAMPLE_RATE, "OPUS", format="OGG", compression_level=0.87
        )
        bare = [[[phone.rstrip("012") for phone in word]] for word in words]
        if segments := aligner.align(samples, bare):
            held_out = name in unseen.HELD_OUT_VOICES
            ratings = [2.0] * len(segments)
            clip = Clip(path, "synthetic", name, False, held_out, *_places(segments), ratings)
            append_clip(work / f"{part}.jsonl", clip)
