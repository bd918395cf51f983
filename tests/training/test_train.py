"""`train`, from a corpus to a bundle that the agent loads."""

import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_args

import joblib
import numpy as np
import pytest
import soundfile

from edge_agent.audio.files import read_audio
from edge_agent.audio.quality import prepare
from edge_agent.errors import InputError
from edge_agent.features.mfcc import Mfcc
from edge_agent.inference.scoring import load_scorer
from edge_agent.manifest import read_manifest
from edge_agent.mqtt.schemas.results import Evidence, SpeechTask
from tests.support import free_port, require, run_cli
from tests.support.corpus import dataset, table_rows, write_csv
from training import cli, extraction, parallel
from training.cache import FILE_NAME
from training.corpus import load_corpus
from training.export import converters
from training.export.bundles import check_destination
from training.export.parity import ExportRefused
from training.job import Job
from training.recipes import PAPER_RECIPES
from training.summary import summary_text
from training.train import train


@pytest.fixture
def job(manifest, tmp_path, cache):
    return Job(manifest, "cepstral", tmp_path / "bundle", classifiers=("lda",), cache=cache)


def train_on(rows, job, **changes):
    write_csv(job.manifest, rows)
    return train(replace(job, **changes))


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("recipe", PAPER_RECIPES)
def test_each_recipe_gives_a_bundle_that_tells_new_speakers_apart(job, rows, recipe, preset):
    few = [row for row in rows if row["speaker"][1] in "01289"]
    info = train_on(few, job, recipe=recipe, preset=preset, classifiers=()).info
    scorer = load_scorer(job.out)
    for row in read_manifest(job.manifest):
        if row.split == "test":
            risk = scorer.score(
                prepare(read_audio(row.file).samples, "words").samples, None, 8000
            ).risk
            assert (risk >= info.threshold) == (row.label == "affected")
    assert info.metrics.speaker.speakers == {"typical": 3, "affected": 3}
    assert info.metrics.test.uar == 1
    assert (info.tasks, info.evidence) == (["words"], "proxy")
    assert {path.name for path in job.out.iterdir()} == {
        "bundle.json",
        "model.onnx",
        "MODEL_CARD.md",
    }


def test_the_command_trains_in_parallel_and_screen_uses_the_bundle(rows, tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    bad = [rows[0] | {"path": name} for name in ("broken.wav", "silent.wav", "missing.wav")]
    manifest = write_csv(tmp_path / "m.csv", rows + rows[:3] * 4 + bad)
    (tmp_path / "about.md").write_text("Labels by the synthesiser.")
    options = "--recipe cepstral --set wlpcc --setting order=10 --sensitivity 0.9 --jobs 2 --json"
    out = tmp_path / "new" / "bundle"
    done = run_cli(
        "train", manifest, "--out", out, "--about", tmp_path / "about.md", *options.split()
    )
    summary = json.loads(done.stdout)
    assert summary["metrics"]["speaker"]["auc"] == 1
    assert summary["left_out"] == 3
    assert "100%" in done.stderr
    assert all(f"Left out {row['path']}" in done.stderr for row in bad)
    info = json.loads((out / "bundle.json").read_text())
    assert (info["features"]["order"], info["ages"]) == (10, {"min": 5, "max": 10})
    card = (out / "MODEL_CARD.md").read_text(encoding="utf-8")
    assert all(
        text in card for text in ("by the synthesiser", "not clinically validated", "Test split")
    )
    lines = run_cli("screen", manifest, "--model", out, "--json").stdout.splitlines()
    risks = {line["speaker"]: line.get("risk") for line in map(json.loads, lines)}
    assert risks["a9"] > 0.5 > risks["t9"]


def test_test_rows_change_nothing_that_is_fitted(job, rows):
    first = train(job).info
    swapped = {"typical": "affected", "affected": "typical"}
    rows = [
        row | {"label": swapped[row["label"]], "age": 60} if row["split"] == "test" else row
        for row in rows
    ]
    second = train_on(rows, job).info
    assert (first.version, first.ages, first.metrics.speaker) == (
        second.version,
        second.ages,
        second.metrics.speaker,
    )
    assert (first.metrics.test.uar, second.metrics.test.uar) == (1, 0)


def test_folders_stand_in_for_a_manifest(job, corpus_folder, tmp_path):
    folder = shutil.copytree(corpus_folder, tmp_path / "folders")
    (folder / "typical").rename(folder / "Control")
    (folder / "affected" / "a0" / "._0.wav").write_text("left by macOS")
    (folder / "notes.txt").write_text("")
    info = train(replace(job, manifest=folder, negative="control")).info
    assert info.metrics.speaker.speakers == {"control": 10, "affected": 10}
    assert (info.ages, info.tasks, info.parameters["left_out"]) == (None, ["words"], {})
    shutil.copy(folder / "Control/t0/0.wav", folder / "Control")
    with pytest.raises(InputError, match="CLASS/SPEAKER"):
        train(replace(job, manifest=folder))


def test_several_classes_from_another_column(job, rows):
    rows = [
        row | {"diagnosis": "well" if row["label"] == "typical" else f"<b>|{row['sex']}"}
        for row in rows
    ]
    info = train_on(rows, job, label_column="diagnosis", negative="well").info
    assert info.classes == ["well", "<b>|f", "<b>|m"]
    assert info.metrics.speaker.uar == 1
    assert np.sum(info.metrics.classes["confusion"], axis=1) == pytest.approx([8, 4, 4], abs=0.2)
    assert "<b>" not in (job.out / "MODEL_CARD.md").read_text(encoding="utf-8")


def test_each_task_is_evaluated_apart_and_a_stray_one_is_not_claimed(job, rows):
    rows[0]["text"] = "so sassy"
    assert train_on(rows, job).info.tasks == ["words"]
    for row in rows[::3]:
        row["text"] = "so sassy"
    assert set(train_on(rows, job).info.metrics.tasks) == {"words", "sentences"}


def test_a_task_is_claimed_only_at_the_ages_that_did_it(job, rows):
    for row in rows:
        if int(row["speaker"][1]) in (5, 6, 7, 4):
            row |= {"text": "so sassy", "age": 30}
    info = train_on(rows, job).info
    assert (info.tasks, info.ages.min, info.ages.max) == (["words"], 5, 6)


def test_speakers_whom_the_agent_would_not_screen_count_against_the_model(job, rows, tmp_path):
    soundfile.write(silent := tmp_path / "silent.wav", np.zeros(16000), 16000)
    for row in rows:
        if row["speaker"] in ("a0", "a9") or row["path"].endswith(str(Path("a1/0.wav"))):
            row["path"] = silent
    bundle = train_on(rows, job)
    metrics = bundle.info.metrics
    assert (metrics.speaker.sensitivity, metrics.speaker.specificity) == (6 / 8, 1)
    assert metrics.test.sensitivity == 1 / 2
    card = bundle.file("MODEL_CARD.md").read_text(encoding="utf-8")
    assert "to be screened: 3 affected" in card
    assert "to be screened: 3 affected" in " ".join(summary_text(job, bundle))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [row | {"label": "typical"} for row in rows], "needs two classes"),
        (lambda rows: rows[:36], "too few speakers: 'affected' has 2"),
        (
            lambda rows: [*rows, rows[0] | {"label": "affected"}],
            "line 62: speaker 't0' has two labels",
        ),
        (lambda rows: [*rows, rows[0] | {"split": "test"}], "both the train and the test split"),
        (lambda rows: [*rows, rows[0] | {"speaker": "T0"}], "the same person as 't0'"),
        (lambda rows: [*rows, rows[0] | {"split": "dev"}], "the split is 'dev'"),
        (lambda rows: [*rows, rows[0] | {"label": ""}], "line 62: speaker 't0' has two labels: ''"),
        (lambda rows: [row | {"split": "test"} for row in rows], "nothing to train on"),
        (lambda rows: [row | {"label": row["label"][0]} for row in rows], "--negative: a, t"),
        (
            lambda rows: [{"path": row["path"], "speaker": "x"} for row in rows],
            "no labels in a column 'label'",
        ),
        (lambda rows: [row | {"path": "gone.wav"} for row in rows], "none of the 60 rows"),
        (
            lambda rows: rows[:33] + [row | {"path": "x"} for row in rows[33:]],
            "without the rows left out: too few",
        ),
    ],
)
def test_a_bad_corpus_is_refused_with_its_cause(job, rows, change, message):
    with pytest.raises(InputError, match=message):
        train_on(change(rows), job)
    assert not job.out.exists()


@pytest.mark.parametrize("gap", ["", "NA", "#N/A"])
def test_speakers_with_no_label_are_left_out(job, rows, caplog, gap):
    rows = [row | {"label": gap} if row["speaker"] == "t0" else row for row in rows]
    assert train_on(rows, job).info.metrics.speaker.speakers == {"typical": 7, "affected": 8}
    assert "no label, such as 't0'" in caplog.text
    assert len(load_corpus(job, keep_unlabelled=True)) == len(rows)


def test_the_options_offer_what_the_schemas_allow():
    assert (get_args(SpeechTask), get_args(Evidence)) == (cli.TASKS, cli.EVIDENCE)


def test_an_unknown_classifier_lists_the_known(job):
    with pytest.raises(InputError, match="no classifier 'forest'; it has knn, lda, svm"):
        train(replace(job, classifiers=("forest",)))


def test_out_never_loses_anything(job, monkeypatch):
    version = train(job).info.version
    (job.out / "notes.txt").write_text("mine")
    done = run_cli("train", job.manifest, "--recipe", "cepstral", "--out", job.out, status=2)
    assert done.stderr.count("\n") == 1
    assert "holds something else (notes.txt)" in done.stderr
    (job.out / "notes.txt").unlink()

    with monkeypatch.context() as patch:
        patch.setattr(converters, "export_model", lambda *_: (b"not a model", 0.0))
        with pytest.raises(InputError, match="cannot load"):
            train(job)
        patch.undo()
        patch.setattr("training.export.parity.TOLERANCE", -1)
        with pytest.raises(ExportRefused):
            train(job)
    assert load_scorer(job.out).bundle.info.version == version
    job.out.chmod(0o700)
    assert train(replace(job, classifiers=("knn",))).info.version != version
    assert sys.platform == "win32" or job.out.stat().st_mode & 0o077 == 0
    assert {path.name for path in job.out.parent.iterdir()} == {"bundle", "manifest.csv"}


def test_a_mounted_out_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr("os.path.ismount", lambda path: path == tmp_path.resolve())
    with pytest.raises(InputError, match="give --out a folder in it"):
        check_destination(tmp_path)


def test_processes_are_started_only_for_long_work_or_on_request(monkeypatch):
    def others(jobs):
        with parallel.workers(jobs):
            found = list(parallel.run_all(lambda n: (n, os.getpid()), range(4), "Work"))
            assert joblib.effective_n_jobs(None) == 1, "scikit-learn would start processes"
        assert [n for n, _ in found] == [0, 1, 2, 3]
        return sum(pid != os.getpid() for _, pid in found)

    monkeypatch.setattr(parallel, "_WORTH_WORKERS_SECONDS", 1e9)
    assert (others(-1), others(2)) == (0, 4)
    monkeypatch.setattr(parallel, "_WORTH_WORKERS_SECONDS", 0)
    assert others(-1) == (3 if joblib.cpu_count() > 1 else 0)


def test_features_are_cached_by_content_settings_and_code(job, rows, tmp_path, monkeypatch):
    reads = []

    def counted(path):
        reads.append(path)
        return read_audio(path)

    counted.__module__ = read_audio.__module__
    monkeypatch.setattr(extraction, "read_audio", counted)
    job = replace(job, cache=tmp_path / "cache")
    rows = rows[:9] + rows[30:39]

    def files_read(**changes):
        reads.clear()
        train_on(rows, job, **changes)
        return len(reads)

    assert files_read() == 18
    rows[0]["path"] = shutil.copy(rows[0]["path"], tmp_path / "moved.wav")
    assert files_read() == 0
    soundfile.write(rows[0]["path"], soundfile.read(rows[0]["path"])[0] / 2, 16000)
    assert files_read() == 1
    assert files_read(features={"frame_ms": 30}) == 18
    monkeypatch.setattr(extraction, "code_version", lambda *_: "newer")
    assert files_read() == 18
    assert sys.platform == "win32" or (job.cache / FILE_NAME).stat().st_mode & 0o077 == 0
    (job.cache / FILE_NAME).write_text("damaged" * 100)
    with pytest.raises(InputError, match="delete it, or pass --no-cache"):
        train(job)


def test_the_scorer_rejects_what_it_cannot_describe(job, rows, monkeypatch):
    train(job)
    scorer, samples = load_scorer(job.out), read_audio(rows[0]["path"]).samples
    assert "silent" in scorer.score(np.zeros(8000, np.float32), None, 8000).text
    for value in (np.nan, np.inf, 1e300):
        monkeypatch.setattr(Mfcc, "extract", lambda self, _, v=value: np.full(len(self.names), v))
        assert scorer.score(samples, None, 8000).code == "unusable"


@pytest.mark.parametrize(
    ("change", "message"), [({"frame_ms": 40}, "self-test"), ({"coefficients": 12}, "does not fit")]
)
def test_a_bundle_with_other_features_is_refused(job, change, message):
    train(job)
    info = json.loads((job.out / "bundle.json").read_text())
    info["features"] |= change
    (job.out / "bundle.json").write_text(json.dumps(info))
    with pytest.raises(InputError, match=message):
        load_scorer(job.out)


def test_a_table_is_evaluated_without_age_sex_or_row_numbers(job):
    rows = table_rows(dataset(60, effect=0))
    rows = [
        {
            "": n,
            **row,
            "Age": 5 + 3 * ill,
            "age_months": 60 + ill,
            "gender": ill,
            "Subject ID": ill,
            "notes": "x",
            "PatientID": n % 7,
            "X": n * 7 % len(rows),
            "seq": 3 * n,
            "Alter": 5.5 + 3 * ill,
        }
        for n, row in enumerate(rows)
        for ill in [int(row["label"] == "affected")]
    ]
    rows[3]["f2"] = "NA"
    evaluated = train_on(rows, job)
    assert evaluated.metrics.speaker.uar < 0.7
    assert evaluated.parameters["left_out"] == {"typical": 1}
    assert [path.name for path in job.out.iterdir()] == ["evaluation.json"]
    written = json.loads((job.out / "evaluation.json").read_text())
    assert written["features"] == [f"f{n}" for n in range(12)]
    rows[3]["f2"] = "1.2.3"
    with pytest.raises(InputError, match=r"line 5: f2 is '1\.2\.3'"):
        train_on(rows, job)


@pytest.mark.parametrize(("mark", "cell"), [(".", "2,066"), (",", "2.066")])
def test_a_table_with_thousands_separators_is_not_misread(job, mark, cell):
    rows = table_rows(dataset())
    expected = train_on(rows, job).threshold
    rows = [{key: str(value).replace(".", mark) for key, value in row.items()} for row in rows]
    assert train_on(rows, job).threshold == expected
    rows[0]["f1"] = cell
    with pytest.raises(InputError, match=r"line 2: f1 .* a fraction or thousands"):
        train_on(rows, job)


def test_ultrasuite_beats_the_baseline(corpora, job):
    evaluated = train(
        replace(job, manifest=corpora / "tables/ultrasuite.csv.gz", classifiers=("rbf-network",))
    )
    assert evaluated.metrics.speaker.uar > 0.80


def test_a_dask_cluster_gives_the_same_bundle(job, tmp_path):
    from importlib.util import find_spec

    require(find_spec("distributed"), "the cluster extra")
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **options
    ) as cluster:
        arguments = (
            f"--recipe cepstral --classifier lda --no-cache --scheduler {cluster.scheduler_address}"
        )
        run_cli("train", job.manifest, "--out", tmp_path / "far", *arguments.split())
        assert cluster.workers[0].state.executed_count >= 4
    assert load_scorer(tmp_path / "far").bundle.info.version == train(job).info.version


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    with (
        pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"),
        parallel.workers(1, address),
    ):
        pass


@pytest.mark.parametrize("recipe", PAPER_RECIPES)
def test_the_shipped_bundle_loads_and_credits_its_data(recipe):
    bundle = load_scorer(f"{recipe}-en").bundle
    card = bundle.file("MODEL_CARD.md").read_text(encoding="utf-8")
    assert (bundle.info.recipe, bundle.info.evidence) == (recipe, "proxy")
    assert all(text in card for text in ("stand-in, not a disorder", "CC BY 4.0"))
    assert sum(path.stat().st_size for path in Path(bundle.folder).iterdir()) < 2e6
