"""Small synthetic corpora for training: recordings, and tables of features."""

import csv

import numpy as np
import soundfile

from edge_agent.audio import SAMPLE_RATE
from tests.support.voices import hiss, pulse_train, silence
from training.pipeline import Dataset

COLUMNS = ("path", "speaker", "label", "age", "sex", "split", "text")


def word(random, f0_hz, affected):
    """Something like "sassa", of random level and length. An affected speaker drops each /s/."""

    def syllable():
        seconds = random.uniform(0.14, 0.2)
        times = np.cumsum(random.normal(1, 0.02, 120)) / (f0_hz * random.uniform(0.9, 1.1))
        formants = np.array([700, 1300 if affected else 1900, 3100, 4200])
        voiced = pulse_train(times, 1.0, seconds, formants * random.uniform(0.95, 1.05, 4))
        onset = silence(0.1) if affected else hiss(0.1, seed=random.integers(1 << 30))
        return [onset, voiced * np.hanning(len(voiced)) ** 0.3, silence(0.05)]

    sound = np.concatenate(
        [silence(0.2), *syllable(), *syllable(), silence(random.uniform(0.2, 0.5))]
    )
    sound += random.normal(0, 3e-4, len(sound))
    return (sound * random.uniform(0.2, 1)).astype(np.float32)


def write_corpus(folder, speakers=8, test_speakers=2, takes=3):
    """So many speakers in each class, as CLASS/SPEAKER/take.wav. Returns the manifest's rows."""
    random, rows = np.random.default_rng(0), []
    for label in ("typical", "affected"):
        for number in range(speakers + test_speakers):
            speaker, f0_hz = f"{label[0]}{number}", random.uniform(200, 300)
            (folder / label / speaker).mkdir(parents=True)
            for take in range(takes):
                path = f"{label}/{speaker}/{take}.wav"
                soundfile.write(
                    folder / path, word(random, f0_hz, label == "affected"), SAMPLE_RATE
                )
                split = "train" if number < speakers else "test"
                cells = (
                    folder / path,
                    speaker,
                    label,
                    4.5 + number,
                    "fm"[number % 2],
                    split,
                    "sassy",
                )
                rows.append(dict(zip(COLUMNS, map(str, cells), strict=True)))
    return rows


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def dataset(speakers=24, takes=4, columns=12, classes=2, effect=2.0, voice=1.0, seed=0):
    """Each speaker has a `voice` of their own, and class k is moved by `effect` in column k."""
    random = np.random.default_rng(seed)
    speaker = np.repeat(np.arange(speakers), takes)
    labels = speaker % classes
    table = random.normal(0, voice, (speakers, columns))[speaker]
    table += random.normal(0, 0.5, table.shape)
    table[np.arange(len(table)), labels] += effect
    names = np.char.add("s", speaker.astype(str))
    return Dataset(table.astype(np.float32), labels, names, names, np.zeros(columns, bool))


def table_rows(data, labels=("typical", "affected")):
    """A `Dataset` as the rows of a table of ready-made features."""
    return [
        {"speaker": str(speaker), "label": labels[label], **{f"f{n}": x for n, x in enumerate(row)}}
        for speaker, label, row in zip(
            data.speakers, data.classes, data.table.tolist(), strict=True
        )
    ]
