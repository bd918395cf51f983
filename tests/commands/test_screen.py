"""`screen` and `features`, on the demo's synthetic children."""

import csv
import json
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from demo.children import CHILDREN
from edge_agent.screening.batch import Take, assess_speakers, hear_all
from edge_agent.screening.panel import Panel
from edge_agent.screening.wordlist import load_word_list
from tests.support import SPEECHSCREEN, run_cli
from tests.support.voices import hiss, silence

ITEMS = load_word_list().items


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    rows = ["path,speaker,age,text"]
    for child in CHILDREN:
        for item, samples in zip(ITEMS[2:], child.answers()[2:], strict=True):
            soundfile.write(folder / f"{child.name}-{item.prompt.text}.wav", samples, 16_000)
            rows.append(f"{child.name}-{item.prompt.text}.wav,{child.name},7,{item.prompt.text}")
    soundfile.write(folder / "silence.wav", silence(1), 16_000)
    soundfile.write(folder / "hiss.wav", hiss(1), 16_000)
    rows += [f"{name}.wav,nobody,7,cat" for name in ("silence", "hiss", "lost")]
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


def lines(*args):
    return [json.loads(line) for line in run_cli(*args, "--json").stdout.splitlines()]


def test_a_line_for_each_row_in_order_then_one_for_each_speaker(folder):
    *recordings, robin, wren, nobody = lines("screen", folder / "manifest.csv")
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    assert [line["path"] for line in recordings] == [row["path"] for row in rows]
    duck = next(line for line in recordings if line["path"] == "Wren-duck.wav")
    assert [(s["phone"], s["verdict"], s.get("heard")) for s in duck["sounds"]] == [
        ("D", "correct", None),
        ("AH", "unscored", None),
        ("K", "error", "T"),
    ]
    assert [(line["status"], line["reason"]) for line in recordings[-3:]] == [
        ("rejected", "silence"),
        ("rejected", "no_speech"),
        ("rejected", "unreadable"),
    ]
    outcomes = [line["outcome"] for line in (robin, wren, nobody)]
    assert outcomes == ["no_concern", "follow_up", "could_not_screen"]
    assert 0 <= robin["risk"] < wren["risk"] <= 1


def test_files_by_name_for_a_person_to_read(folder):
    printed = run_cli("screen", folder / "Wren-duck.wav", "--text", "Duck!", "--age", "6;6").stdout
    assert "/k/ as /t/ (fronting)" in printed
    assert "Could not be screened" in printed


def test_several_bundles_each_give_a_risk(folder):
    models = ("--model", "articulation-en", "--model", "cepstral-en", "--model", "landmark-en")
    robin = lines("screen", folder / "manifest.csv", *models)[-3]
    assert robin["outcome"] == "no_concern"
    assert [model["passed_gate"] for model in robin["models"]] == [True, False, False]
    assert all(0 <= model["risk"] <= 1 for model in robin["models"])


SAVED = {
    "8 bits": lambda x: (x, 16_000, "PCM_U8", "WAV"),
    "96 kHz, 24 bits": lambda x: (soxr.resample(x, 16_000, 96_000), 96_000, "PCM_24", "WAVEX"),
    "MP3": lambda x: (soxr.resample(x, 16_000, 44_100), 44_100, None, "MP3"),
    "opposite phase, offset": lambda x: (np.outer(x, [1, -1]) + 0.2, 16_000, None, "FLAC"),
    "very quiet": lambda x: (x * 0.01, 16_000, "PCM_16", "WAV"),
    "8 kHz": lambda x: (soxr.resample(x, 16_000, 8000), 8000, "PCM_16", "WAV"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_speech_saved_otherwise_gives_the_same_outcome(tmp_path, form):
    takes = []
    for child in CHILDREN:
        for item, samples in zip(ITEMS[2:], child.answers()[2:], strict=True):
            data, rate, subtype, container = SAVED[form](samples)
            path = tmp_path / f"{child.name} {item.prompt.text}"
            soundfile.write(path, data, rate, subtype, format=container)
            takes.append(Take(path.name, path, child.name, item.prompt, child.age))
    panel = Panel.load()
    robin, wren = assess_speakers(panel, takes, list(hear_all(panel, takes))).values()
    assert wren.outcome == "follow_up"
    assert not any(tally.errors for tally in robin.sounds if tally.phone == "S")
    if form == "8 kHz":
        assert (robin.outcome, robin.reasons[0].code) == ("review", "narrow_band")
    else:
        assert robin.outcome == "no_concern"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["screen", "Wren-cat.wav"], "give --text"),
        (["screen", "Wren-cat.wav", "--text", "zzyzxq"], "'zzyzxq' is in neither"),
        (["screen", "Wren-cat.wav", "--text", "cat", "--age", "six"], "not an age"),
        (["screen", "lost.wav", "--text", "cat"], "lost.wav: no such file"),
        (["screen", "lost.csv"], "lost.csv: No such file"),
        (["screen", "manifest.csv", "--model", "."], "not a bundle"),
        (["features", "Wren-cat.wav", "--set", "plp"], "choose from mfcc"),
        (["features", "silence.wav"], "silent"),
        (["scren"], "No such command"),
    ],
)
def test_bad_input_is_one_line_and_status_2(folder, args, cause):
    (line,) = run_cli(*args, status=2, cwd=folder).stderr.splitlines()
    assert cause in line


def test_features_as_a_table_go_on_past_a_bad_file(folder):
    (folder / "=cat.wav").write_bytes((folder / "Wren-cat.wav").read_bytes())
    done = run_cli("features", "lost.wav", "=cat.wav", "--set", "lpc", cwd=folder)
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert "lost.wav" in done.stderr
    assert row.pop("path") == "'=cat.wav"
    (line,) = lines("features", folder / "Wren-cat.wav", "--set", "lpc")
    assert [float(cell) for cell in row.values()] == pytest.approx([line[k] for k in row], rel=1e-5)


def test_features_by_frame_with_other_settings(folder):
    frames = lines("features", folder / "Wren-cat.wav", "--frames", "--with", "hop_ms=20")
    assert [frame["time"] for frame in frames[:2]] == [0, 0.02]
    assert len(frames) == 100


def test_help_loads_no_heavy_library():
    command = [SPEECHSCREEN[0], "-X", "importtime", *SPEECHSCREEN[1:]]
    for args in (["--help"], ["screen", "--help"], ["run", "--help"], ["train", "--help"]):
        done = subprocess.run([*command, *args], capture_output=True, text=True, check=True)
        assert not {"numpy", "pydantic", "sklearn"} & set(done.stderr.split())
