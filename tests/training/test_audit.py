import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr

from edge_agent.audio import SAMPLE_RATE
from tests.support.corpus import dataset, table_rows, write_csv
from training.corpus import load_corpus
from training.extraction import audit_corpus
from training.job import Job
from training.material import gather


@pytest.fixture
def failures(tmp_path, cache):
    def audit(rows):
        job = Job(write_csv(tmp_path / "manifest.csv", rows), "cepstral", tmp_path, cache=cache)
        rows = load_corpus(job)
        found = audit_corpus(rows, job) if rows[0].file else gather(rows, [], job).audit
        failed = {each["check"] for each in found.findings if each["passed"] is False}
        assert found.passed == (not failed)
        return failed

    return audit


def rewrite(row, path, change, rate=SAMPLE_RATE, **format):
    soundfile.write(path, change(soundfile.read(row["path"])[0]), rate, **format)
    row["path"] = path


def rumble(sound):
    noise = scipy.signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(sound)))
    return sound + 1e-4 * noise


def test_a_matched_corpus_passes(rows, failures):
    assert failures(rows) == set()


@pytest.mark.parametrize("label", ["typical", "affected"])
@pytest.mark.parametrize(
    ("check", "change", "rate"),
    [
        ("level", lambda sound: sound / 4, SAMPLE_RATE),
        ("duration", lambda sound: np.tile(sound, 2), SAMPLE_RATE),
        ("sample rate", lambda sound: soxr.resample(sound, SAMPLE_RATE, 22050), 22050),
        (
            "background level",
            lambda s: s + np.random.default_rng(0).normal(0, 6e-4, len(s)),
            SAMPLE_RATE,
        ),
        ("background spectrum", rumble, SAMPLE_RATE),
    ],
    ids=["level", "duration", "rate", "noise", "rumble"],
)
def test_a_nuisance_in_either_class_fails(rows, failures, tmp_path, label, check, change, rate):
    for number, row in enumerate(rows):
        if row["label"] == label:
            rewrite(row, tmp_path / f"{number}.wav", change, rate)
    assert check in failures(rows)


@pytest.mark.parametrize(
    ("column", "typical", "affected"), [("age", 5, 9), ("age", 9, 5), ("sex", "Girl", "M")]
)
def test_age_or_sex_alone_fails(rows, failures, column, typical, affected):
    changed = [row | {column: typical if row["label"] == "typical" else affected} for row in rows]
    assert failures(changed) == {column}


def test_a_class_with_no_ages_fails_unless_nobody_has_one(rows, failures):
    assert failures([row | {"age": ""} for row in rows]) == set()
    assert failures([row | {"age": ""} if row["label"] == "affected" else row for row in rows]) == {
        "age"
    }


@pytest.mark.parametrize(
    ("speakers", "labels"), [(12, ("typical", "a", "b")), (60, ("typical", "a", "a"))]
)
def test_a_quiet_group_and_a_loud_one_do_not_hide_each_other(failures, speakers, labels):
    data = dataset(speakers, classes=3)
    levels = np.array([-30, -40, -20])[data.classes] + data.table[:, -1]
    rows = table_rows(data, labels)
    assert failures([row | {"level": db} for row, db in zip(rows, levels, strict=True)]) == {
        "level"
    }


@pytest.mark.parametrize(
    ("name", "change", "rate", "format"),
    [
        ("copy.wav", lambda sound: sound, SAMPLE_RATE, {}),
        ("copy.mp3", lambda sound: sound, SAMPLE_RATE, {}),
        ("copy.ogg", lambda sound: sound, SAMPLE_RATE, {"subtype": "OPUS"}),
        ("copy.flac", lambda sound: np.pad(sound / 3, (1234, 4000)), SAMPLE_RATE, {}),
        ("copy.wav", lambda sound: soxr.resample(sound, SAMPLE_RATE, 8000), 8000, {}),
    ],
    ids=["copied", "mp3", "opus", "padded", "8 kHz"],
)
def test_one_recording_under_two_speakers_fails(
    rows, failures, tmp_path, caplog, name, change, rate, format
):
    """The copy is filed under a `test` speaker, where it would flatter most."""
    rows[-1]["path"] = rows[0]["path"]
    rewrite(rows[-1], tmp_path / name, change, rate, **format)
    assert failures(rows) == {"copies"}
    assert name in caplog.text


def test_one_childs_recording_may_serve_two_screenings(rows, failures):
    rows = [row | {"child": row["speaker"]} for row in rows]
    assert failures([*rows, rows[0] | {"speaker": "again", "label": "affected"}]) == set()


def test_a_table_is_audited_by_its_columns(failures):
    rows = table_rows(dataset())
    assert failures(rows) == set()
    assert failures([row | {"Level": float(row["label"] == "typical")} for row in rows]) == {
        "level"
    }
    assert failures([*rows, rows[0] | {"speaker": "other"}]) == {"copies"}


def test_lanna_fails_on_level(corpora, tmp_path):
    job = Job(corpora / "tables/lanna.csv.gz", "cepstral", tmp_path)
    audit = gather(load_corpus(job), [], job).audit
    assert not audit.passed
    assert "Level alone tells the groups apart with an AUC of 0.99" in audit.findings[0]["text"]
