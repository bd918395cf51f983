"""Kept audio, its erasure, and `export`."""

import json
import os
import time

import pytest

from edge_agent.audio.files import read_audio
from edge_agent.kept import Kept
from edge_agent.manifest import read_manifest
from edge_agent.mqtt.roster import StoredRoster
from tests.support import run_cli
from tests.support.kiosk import FRONTED, OTHER_WORD, PIN, RIGHT, Booth


def recordings(booth):
    return sorted(booth.settings.state_dir.rglob("*.flac"))


@pytest.fixture
def code(booth):
    """Of a child whose words have been kept."""
    booth.screen_child(made := booth.enrol(keep_audio=True))
    assert len(recordings(booth)) == 6
    return made


def test_audio_needs_its_own_consent_and_one_speaker(booth):
    booth.screen_child(booth.enrol())
    booth.screen_child(booth.enrol(keep_audio=True), child_only=False)
    assert len(booth.journal.recent()) == 2
    assert not booth.kept.audio.root.exists()


def test_only_the_service_can_read_it(booth, code):
    root = booth.kept.audio.root
    for path in [root, *root.rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600)
        assert code not in str(path)


@pytest.mark.parametrize("cause", ["erased", "erased_results", "misfiled", "withdrawn", "expired"])
def test_erasure_overwrites(booth, code, cause, tmp_path, monkeypatch):
    witness = tmp_path / "witness"
    os.link(recordings(booth)[0], witness)
    booth.kept.expire()
    assert witness.read_bytes().startswith(b"fLaC")
    if cause == "withdrawn":
        booth.enrol(code, keep_audio=False)
    elif cause == "expired":
        monkeypatch.setattr(time, "time", lambda now=time.time(): now + 91 * 86_400)  # noqa: B008
        booth.kept.expire()
    else:
        named = code if cause == "erased" else booth.result.id
        booth.send_roster(children=[booth.roster.lookup(code)], **{cause: [named]})
    assert set(witness.read_bytes()) == {0}
    assert list(booth.kept.audio.root.iterdir()) == []


def test_an_unset_clock_or_a_damaged_roster_erases_nothing(booth, code, monkeypatch, tmp_path):
    state_dir = booth.settings.state_dir
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 60.0)
        booth.kept.expire()
    (state_dir / "roster.json").write_text("{")
    Kept(booth.settings, StoredRoster(state_dir))
    assert len(recordings(booth)) == 6
    refusal = run_cli("export", tmp_path / "out", "--state-dir", state_dir, status=2)
    assert "roster is damaged" in refusal.stderr


def test_recordings_that_a_power_cut_left_without_an_index_are_erased(booth, code):
    next(booth.kept.audio.root.glob("*/index.json")).unlink()
    Kept(booth.settings, booth.roster)
    assert recordings(booth) == []


def test_export_holds_the_slps_marks_and_none_of_the_models(booth, tmp_path):
    code = booth.enrol(keep_audio=True)
    booth.do("unlock", pin=PIN)
    booth.do("choose_marking", on=True)
    booth.begin(code)
    booth.answer(RIGHT, RIGHT, FRONTED, RIGHT)
    booth.tap("adult_spoke")
    booth.run_until(lambda: booth.view["phase"] == "listening")
    booth.tap("skip")
    booth.answer(FRONTED, OTHER_WORD, RIGHT)
    booth.do("mark", index=4, places=[0], mark={"verdict": "error"})
    booth.do("mark", index=4, places=[3], mark={"verdict": "correct"})
    booth.do("confirm", child_only=True)
    booth.enrol(code, keep_audio=True, sign_off="follow_up")

    out = tmp_path / "corpus"
    done = run_cli("export", out, "--state-dir", booth.settings.state_dir, "--json")
    assert json.loads(done.stdout)["marked_sounds"] == 2
    rows = read_manifest(out / "manifest.csv")
    assert {row.prompt({}).text: row.scores() for row in rows} == {
        "spoon": (None,) * 4,
        "cat": (None,) * 3,
        "cloud": (0, None, None, 2),
        "sandwich": (None,) * 7,
    }
    assert {(row.child, row.label, row.age) for row in rows} == {(code, "affected", 7)}
    assert len(recordings(booth)) == 4
    assert read_audio(rows[0].file).samples.max() == pytest.approx(RIGHT.max(), rel=0.05)
    assert rows[0].file.stat().st_mode & 0o777 == 0o600


def test_export_joins_kiosks_only_when_asked(booth, code, tmp_path):
    out, other = tmp_path / "corpus", tmp_path / "other"
    other.mkdir()
    assert "no kept words" in run_cli("export", out, "--state-dir", other, status=2).stderr
    with Booth(other) as second:
        second.screen_child(second.enrol(keep_audio=True, sign_off="no_concern"))
    run_cli("export", out, "--state-dir", booth.settings.state_dir)
    assert "--add" in run_cli("export", out, "--state-dir", other / "state", status=2).stderr
    for _ in range(2):
        run_cli("export", out, "--state-dir", other / "state", "--add")
    assert [row.label for row in read_manifest(out / "manifest.csv")] == [""] * 6 + ["typical"] * 6


def test_a_folder_that_cannot_be_erased_does_not_keep_the_others(booth, code):
    (booth.kept.audio.root / "0" / "not a file").mkdir(parents=True)
    booth.enrol(code, keep_audio=False)
    assert recordings(booth) == []
    assert [problem.code for problem in booth.roster.problems()] == ["roster_unfinished"]
