"""Measures on real adults saying single words that are kept out of training, and on noise."""

import random
from pathlib import Path

import numpy as np
import soxr

from benchmarks.accuracy.figures import Figure, share
from edge_agent.audio import SAMPLE_RATE
from edge_agent.mqtt.schemas.results import OMITTED
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.wordlist import load_word_list
from training.articulation import interference, trials, unseen
from training.articulation.alignment import Aligner
from training.articulation.misprompts import MEANT
from training.synthesis.notation import dictionary

SILENT_PEAK = 1e-3
NOISE_SWEEP_DB = (30, 20, 15, 10, 5)


def _said(bench):
    rows = trials.read_rows(bench.corpora / "words" / "manifest.csv")
    return [
        {"path": row["path"], "speaker": row["speaker"], "phones": " ".join(phones), "at": -1}
        for row in rows
        if row["split"] == bench.split and row["text"] in unseen.WORDS
        for phones in dictionary()[row["text"]][:1]
    ]


def _swapped(rows):
    """For each consonant said, a prompt in which it would be a usual error for another."""
    rng = random.Random(0)
    for row in rows:
        phones = row["phones"].split()
        for at, phone in enumerate(phones):
            if meant := [p for p in MEANT.get(phone, ()) if p not in phones]:
                prompt = [*phones[:at], rng.choice(meant), *phones[at + 1 :]]
                yield row | {"phones": " ".join(prompt), "at": at, "heard": phone}


def caught(bench, name, measure, rows):
    """Each row's phone number `at` came out as `heard`. Only the verdict `error` catches it."""
    responses, _ = bench.screen(name, rows)
    sounds = [
        response.answer.sounds[row["at"]] if response.answer.status == "scored" else None
        for row, response in zip(rows, responses, strict=True)
    ]
    hits = [bool(sound) and sound.verdict == "error" for sound in sounds]
    yield share(measure, hits, [row["speaker"] for row in rows], "errors")
    named, people = zip(
        *(
            (sound.heard == row["heard"], row["speaker"])
            for row, sound, hit in zip(rows, sounds, hits, strict=True)
            if hit
        ),
        strict=True,
    )
    yield share("Of those, with the right `heard`", named, people, "errors")


def false_alarms(bench, name, what, rows):
    responses, _ = bench.screen(name, rows)
    verdicts, people = zip(
        *(
            (sound.verdict, row["speaker"])
            for row, response in zip(rows, responses, strict=True)
            for sound in response.answer.sounds
            if sound.phone in CONSONANTS
        ),
        strict=True,
    )
    for verdict in ("error", "uncertain"):
        measure = f"{what}: correct consonants marked `{verdict}`"
        yield share(measure, [found == verdict for found in verdicts], people, "consonants")
    rejected = [response.answer.status != "scored" for response in responses]
    yield share(f"{what}: right words rejected", rejected, [r["speaker"] for r in rows], "words")


def isolated(bench):
    rows = _said(bench)
    swapped = list(_swapped(rows))
    yield from caught(bench, "swapped", "Isolated words: swapped sounds caught", swapped)
    yield from false_alarms(bench, "isolated", "Isolated words", rows)


def cut_out(bench):
    """The first consonant of a word, or the last, is cut from the recording."""
    aligner, rows = Aligner(), []
    for row in _said(bench):
        phones, path = row["phones"].split(), Path(row["path"])
        samples = interference.read(path)
        if segments := aligner.align(samples, [[phones]]):
            rests = {0: samples[segments[0].end :], len(phones) - 1: samples[: segments[-1].start]}
            for at in (at for at in rests if phones[at] in CONSONANTS):
                name = f"cut-out/{path.parent.name}-{path.stem}-{at}.flac"
                rows.append(
                    row | {"path": bench.derived(name, rests[at].copy), "at": at, "heard": OMITTED}
                )
    yield from caught(bench, "cut-out", "Real words with a consonant cut out: caught", rows)


def narrowband(bench):
    def at_8_khz(path):
        def make():
            narrow = soxr.resample(interference.read(path), SAMPLE_RATE, 8000)
            return soxr.resample(narrow, 8000, SAMPLE_RATE)

        return bench.derived(f"8-khz/{path.parent.name}-{path.stem}.flac", make)

    rows = [row | {"path": at_8_khz(Path(row["path"]))} for row in _said(bench)]
    yield from list(false_alarms(bench, "narrowband", "Isolated words at 8 kHz", rows))[:2]


def _against_the_list(bench, name, rows):
    """Which recordings get scored, each against a word of the kiosk's list."""
    words = [item.prompt.text for item in load_word_list().items if item.prompt.text != "five"]
    rows = [
        {"path": row["path"], "speaker": row["speaker"], "text": words[number % len(words)]}
        for number, row in enumerate(rows)
    ]
    responses, _ = bench.screen(name, rows)
    return [r.answer.status == "scored" for r in responses], [row["speaker"] for row in rows]


def rejection(bench):
    scored = _against_the_list(bench, "other-words", _said(bench))
    yield share("A different word that gets scored", *scored, "words")
    whole, parts = [], []
    for file in interference.noise_files(bench.corpora, seen=bench.split != "test"):
        samples = interference.read(file)
        pieces = np.array_split(samples, max(len(samples) // (3 * SAMPLE_RATE // 2), 1))[:20]
        whole.append({"path": str(file), "speaker": file.stem})
        for number, piece in enumerate(pieces):
            if np.abs(piece).max() > SILENT_PEAK:
                name = f"noise-pieces/{file.parent.name}-{file.stem}-{number}.flac"
                parts.append({"path": bench.derived(name, piece.copy), "speaker": file.stem})
    for what, rows in ("Noise clips", whole), ("Pieces of them, of 1.5 s", parts):
        scored, files = _against_the_list(bench, "noise", [r for r in rows for _ in range(3)])
        ever = np.reshape(scored, (-1, 3)).any(axis=1)
        yield share(f"{what}: scored against any of three words", ever, files[::3], "clips")


def noise_sweep(bench):
    """Where accuracy falls. The quality check's noise limit is set from this."""
    for babble_db in NOISE_SWEEP_DB:
        rows = bench.in_classroom(_said(bench), babble_db)
        figures = [next(caught(bench, "sweep", "", list(_swapped(rows))))]
        figures += false_alarms(bench, "sweep", "", rows)
        yield Figure(
            f"Room, babble {babble_db} dB down: caught / false `error` / `uncertain` / rejected",
            " / ".join(figure.value.split()[0] for figure in figures),
            f"{len(rows)} words",
        )
