import csv
import json
import re
from dataclasses import replace

import pytest

from edge_agent.errors import InputError
from edge_agent.features.sets import feature_set
from tests.support import run_cli
from tests.support.corpus import dataset, table_rows, write_csv
from training.comparison import cepstral
from training.comparison.compare import make_comparison
from training.comparison.report import write_report
from training.job import Job

SHARED = {
    "classifiers",
    "confusion",
    "roc",
    "calibration",
    "referrals",
    "by-age",
    "by-sex",
    "audit",
}


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def job(rows, tmp_path, cache):
    few = write_csv(tmp_path / "few.csv", [row for row in rows if row["speaker"][1] in "0129"])
    return Job(few, "cepstral", tmp_path / "report", classifiers=("lda",), cache=cache)


def tables_of(job, runs=0):
    report = make_comparison(job, 12, runs)
    write_report(report, job.out)
    tables = {path.stem: read_csv(path) for path in job.out.glob("*.csv")}
    assert set(tables) >= SHARED
    assert {row["speaker"] for row in tables["speakers"]} == {"t0", "t1", "t2", "a0", "a1", "a2"}
    return tables


def test_cepstral_grids(job):
    tables = tables_of(replace(job, preset="paper"))
    assert len({(row["coefficients"], row["frame_ms"]) for row in tables["mfcc-grid"]}) == 4 * 5
    assert (
        len({(row["set"], row["order"], row["frame_ms"]) for row in tables["lpc-grid"]})
        == 3 * 4 * 5
    )
    assert all(feature_set(settings) for settings in cepstral.STUDY.settings(job))


def test_landmark_tables(job):
    tables = tables_of(replace(job, recipe="landmark"), runs=4)
    assert [row["features"] for row in tables["feature-sets"]] == ["raw", "filtered", "selected"]
    assert [row["prior_of_a_concern"] for row in tables["priors"]] == ["0.5", "0.7", "0.9"]
    assert float(tables["monte-carlo"][0]["auc"]) > 0.8
    assert tables["selected-features"]
    assert tables["elimination"][-1]["features"] == "1"


def test_the_command_on_a_table_keeps_users_text_as_text(tmp_path):
    script, formula = "<script>alert(1)</script>", "=1+1"
    rows = table_rows(dataset(9, classes=3, effect=4), ("typical", script, formula))
    rows = [row | {"sex": script, "<img src=x>": row["f1"] + 1} for row in rows]
    table, out = write_csv(tmp_path / "<i>.csv", rows), tmp_path / "report"
    done = run_cli(
        "compare", table, "--recipe", "paralinguistic", "--out", out, "--jobs", 1, "--json"
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert {"normalisation", "projection", "structure", "confusion-all-classes"} <= {
        line.get("table") for line in lines
    }
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<i>|<img src=x|https?:", page)
    assert re.findall(r'(?:src|href)="(.)', page).count("d") == 2
    assert [row["true_class"] for row in read_csv(out / "confusion.csv")] == [
        "typical",
        script,
        "'=1+1",
    ]
    assert "uar_all_classes_low" in read_csv(out / "structure.csv")[0]


def test_a_report_replaces_only_a_report(job, tmp_path):
    job = replace(job, manifest=write_csv(tmp_path / "table.csv", table_rows(dataset())))
    report = make_comparison(job, 1000, 0)
    write_report(report, job.out)
    write_report(report, job.out)
    (job.out / "mine.csv").write_text("")
    with pytest.raises(InputError, match=r"holds something else \(mine.csv\)"):
        write_report(report, job.out)
