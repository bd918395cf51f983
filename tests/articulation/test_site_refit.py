import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from demo.children import CHILDREN
from edge_agent.inference.articulation.confusions import INDEX
from edge_agent.inference.articulation.scorer import Estimator, verdict_inputs
from edge_agent.inference.bundle import open_bundle
from edge_agent.inference.scoring import load_scorer
from edge_agent.screening.wordlist import load_word_list
from tests.support import run_cli
from training.articulation.calibration import Marks, refit
from training.articulation.trials import write_manifest
from training.synthesis import childlike


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Rows as `speechscreen export` writes them: few marks, and one child not signed off."""
    folder, rows = tmp_path_factory.mktemp("export"), []
    for number in range(7):
        child = CHILDREN[number % 2]
        for item, samples in list(zip(load_word_list().items, child.answers(), strict=True))[2:20]:
            phones, path = (
                item.prompt.words[0][0].phones,
                folder / f"{number}-{item.prompt.text}.wav",
            )
            soundfile.write(path, childlike(samples, 0.96 + number / 80), 16_000)
            marks = {"K": "0" if child.says else "2"}
            rows.append(
                {
                    "path": path,
                    "speaker": f"child{number}",
                    "label": "" if number == 6 else "affected" if child.says else "typical",
                    "age": 5 + number / 10,
                    "text": item.prompt.text,
                    "phones": " ".join(phones),
                    "scores": " ".join(marks.get(phone, "-") for phone in phones),
                }
            )
    return rows


def train(folder, rows, *options, status=0):
    manifest = write_manifest(folder / "manifest.csv", rows)
    arguments = ("train", manifest, "--recipe", "articulation", "--out", folder / "site", *options)
    return run_cli(*arguments, status=status)


def test_a_sites_export_gives_a_bundle_for_its_ages(exported, tmp_path):
    # A stray sentence for two children does not make it a bundle for sentences.
    strays = [row | {"phones": "K AE | T", "scores": ""} for row in exported[:24:12]]
    train(tmp_path, exported + strays, "--evidence", "clinical")
    bundle = load_scorer(tmp_path / "site").bundle
    info, shipped = bundle.info, open_bundle().info
    assert (info.ages.min, info.ages.max, info.tasks, info.evidence) == (
        5,
        5,
        ["words"],
        "clinical",
    )
    assert info.metrics.speaker.speakers == {"typical": 3, "affected": 3}
    assert info.metrics.speaker.uar == 1
    assert (info.parameters["marks"], info.parameters["refitted"]) == (7 * 3, True)
    assert {name for name in info.files if info.files[name] != shipped.files[name]} == {
        "verdict.onnx",
        "MODEL_CARD.md",
    }
    assert "| Wrong | 0 | 0 | 9 |" in bundle.file("MODEL_CARD.md").read_text()
    # Six children prove nothing, so the gate stays shut.
    lines = run_cli("screen", tmp_path / "manifest.csv", "--model", bundle.folder, "--json").stdout
    last = json.loads(lines.splitlines()[-1])
    assert last["outcome"] == "review"
    assert "few_speakers" in [reason["code"] for reason in last["reasons"]]


def test_scores_that_do_not_match_the_phones_name_their_line(exported, tmp_path):
    rows = [exported[0] | {"scores": "2 2"}, *exported[1:]]
    assert "line 2: 2 scores for 3 phones" in train(tmp_path, rows, status=2).stderr


def test_the_refit_needs_no_torch():
    code = "import sys, training.articulation.recipe; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_marks_move_the_verdicts_but_corrections_alone_do_not_invert_them():
    scorer = load_scorer()
    error = np.repeat(np.float32([0.02, 0.4, 0.98]), 300)
    inputs = verdict_inputs(error, np.full(len(error), INDEX["K"]))

    def after(wrong):
        return Estimator(refit(scorer, [Marks(inputs, wrong)]))(inputs)[[0, 300, 600]]

    assert after(np.repeat([0.0, 1.0, 1.0], 300))[1] > 0.8
    corrections = np.full(len(error), np.nan)
    corrections[:10], corrections[-10:] = 1, 0
    low, _, high = after(corrections)
    assert (low < 0.1, high > 0.85) == (True, True)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [("articulation", "it lacks speechocean762/manifest.csv"), ("cepstral", "--base is for")],
)
def test_the_acoustic_stage_says_what_it_lacks_before_it_starts(tmp_path, recipe, message):
    options = ("--base", "openai/whisper-tiny", "--work", tmp_path / "w", "--out", tmp_path / "o")
    assert message in run_cli("train", tmp_path, "--recipe", recipe, *options, status=2).stderr
    assert list(tmp_path.iterdir()) == []
