import json
import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.errors import InputError
from edge_agent.mqtt import origin
from edge_agent.mqtt.journal import FILE_NAME, Journal, JournalError
from edge_agent.mqtt.journal_file import find_damage
from edge_agent.mqtt.numbering import Place
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import Receipt
from tests.support.kiosks import no_file_can_grow
from tests.support.messages import made_up_screening

DAY = 86_400


def fill(folder, count, **fields):
    with Journal(folder, "k1") as journal:
        return [journal.append(made_up_screening(**fields)) for _ in range(count)]


def held(journal):
    spans = journal.spans()
    places = [Place(s.journal, n) for s in spans for n in range(s.first_seq, s.seq + 1)]
    return [json.loads(journal.payload(place)) for place in places]


def problems(journal):
    return [problem.code for problem in journal.problems()]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_numbers_go_on_after_a_restart_and_an_id_is_kept_once(state):
    first = fill(state, 2)
    with Journal(state, "k1") as journal:
        third = journal.append(screening := made_up_screening())
        assert (third.journal, third.seq) == (first[0].journal, 3)
        assert journal.append(screening) == journal.append(third) == third
        assert journal.recent(2) == [third, first[1]]
        assert not journal.problems()
    assert all(path.stat().st_mode & 0o77 == 0 for path in [state, *state.iterdir()])


def test_threads_get_numbers_without_gap_or_repeat(state):
    with Journal(state, "k1") as journal, ThreadPoolExecutor(4) as pool:
        results = pool.map(journal.append, [made_up_screening() for _ in range(40)])
        assert sorted(result.seq for result in results) == list(range(1, 41))


def test_erasure_overwrites_and_leaves_a_tombstone_to_send(state):
    child, other = new_code(), new_code()
    with Journal(state, "k1") as journal:
        results = [journal.append(made_up_screening(30, child=c)) for c in (child, other, child)]
        journal.mark_sent(journal.unsent(10))
        assert child.encode() in on_disk(state)
        assert journal.erase([child]) == 2
        journal.append(made_up_screening(child=child))
        assert child.encode() not in on_disk(state)
        assert [entry["type"][0] for entry in held(journal)] == list("trtt")
        assert [place.seq for place in journal.unsent(10)] == [1, 3, 4]
        assert journal.recent() == [results[1]]
        assert journal.erase([], [results[1].id]) == 1
        assert b"phone" not in on_disk(state)


def test_only_a_receipt_and_running_time_expire_a_result(state):
    results = fill(state, 3)
    name = results[0].journal
    with Journal(state, "k1") as journal:
        journal.mark_sent(journal.unsent(10))
        journal.grow_older(10_000 * DAY, 30 * DAY)
        assert len(held(journal)) == journal.backlog() == 3
        journal.take_receipt(Receipt(journal=name, seq=3, id=results[2].id))
        journal.grow_older(29 * DAY, 30 * DAY)
        assert (len(held(journal)), journal.backlog()) == (3, 0)
        journal.take_receipt(Receipt(journal=name, seq=1))  # the store was restored
        journal.grow_older(2 * DAY, 30 * DAY)
        assert [entry["seq"] for entry in held(journal)] == [2, 3]
        assert results[0].id.encode() not in on_disk(state)
        assert journal.append(made_up_screening()).seq == 4


@pytest.mark.parametrize("how", ["folder copied", "another board", "file put back", "file lost"])
def test_no_number_is_used_twice(state, tmp_path, monkeypatch, how):
    used = fill(state, 2)
    backup = shutil.copytree(state, tmp_path / "backup")
    used += fill(state, 2)
    if how == "folder copied":
        state = backup
    elif how == "another board":
        monkeypatch.setattr(origin, "board_serial", lambda: b"10000000abcdef01")
    elif how == "file put back":
        shutil.copyfile(backup / FILE_NAME, state / FILE_NAME)
    else:
        (state / FILE_NAME).unlink()
    with Journal(state, "k2") as journal:
        new = journal.append(made_up_screening())
        assert new.journal != used[0].journal
        assert len(problems(journal)) == 1
        if how != "file lost":
            assert [(e["id"], e["device"]) for e in held(journal)[:2]] == [
                (result.id, "k2") for result in used[:2]
            ]
    assert fill(state, 1)[0].journal == new.journal


@pytest.mark.parametrize("store_has", [3, 9])
def test_a_receipt_for_other_entries_renumbers_ours(state, store_has):
    results = fill(state, 4)
    old = results[0].journal
    with Journal(state, "k1") as journal:
        journal.take_receipt(Receipt(journal=old, seq=1, id=results[0].id))
        for _ in range(2):
            journal.take_receipt(Receipt(journal=old, seq=store_has, id="lost-in-the-restore"))
        assert [(span.journal == old, span.seq) for span in journal.spans()] == [
            (True, 1),
            (False, 3),
        ]
        assert [entry["id"] for entry in held(journal)] == [result.id for result in results]
        assert (journal.backlog(), problems(journal)) == (3, ["journal_restored"])


@pytest.mark.parametrize(
    ("damage", "at_least"),
    [
        (lambda data: b"not a database" * 20 + data[280:], 20),
        (lambda data: data.replace(b"0.97", b"0.07", 1), 19),
        (lambda data: data[:-20_000] + b"\xff" * 4096 + data[-20_000 + 4096 :], 15),
        (lambda data: data[: len(data) // 2], 5),
        (lambda data: b"junk" * 5000, 0),
    ],
    ids=["header", "one digit", "one page", "cut short", "all"],
)
def test_a_damaged_journal_is_rescued_kept_and_reported(state, damage, at_least):
    child = new_code()
    results = {result.id: result for result in fill(state, 20, words=30, child=child)}
    (state / FILE_NAME).write_bytes(broken := damage((state / FILE_NAME).read_bytes()))
    with Journal(state, "k1") as journal:
        rescued = journal.recent()
        assert len(journal.unsent(50)) == len(rescued) >= at_least
        assert all(result.answers == results[result.id].answers for result in rescued)
        assert journal.spans()[-1].journal != next(iter(results.values())).journal
        assert problems(journal) == ["journal_damaged"]
        assert next(state.glob("journal.damaged-*")).read_bytes() == broken
        journal.erase([child])
        assert child.encode() not in on_disk(state)
        assert problems(journal) == ["journal_damaged"]


def test_damage_while_running_is_mended_once_the_disk_allows(state):
    first = fill(state, 40, words=30)[0]
    with Journal(state, "k1") as journal:
        with closing(sqlite3.connect(journal.path)) as db, db:
            db.execute("UPDATE entries SET checksum = 1 WHERE seq = 1")
        with no_file_can_grow(50_000):
            with pytest.raises(JournalError):
                journal.payload(Place(first.journal, 1))
            with pytest.raises(JournalError):
                journal.append(made_up_screening())
        journal.retry_unsaved()
    with Journal(state, "k1") as journal:
        assert (len(held(journal)), problems(journal)) == (40, ["journal_damaged"])


@given(st.floats(0, 1), st.binary(min_size=1, max_size=64))
def test_no_damage_gives_a_crash_or_an_altered_result(where, noise):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = {result.id: result for result in fill(folder, 4, words=5)}
        data = bytearray((folder / FILE_NAME).read_bytes())
        start = 100 + int(where * (len(data) - 164))
        data[start : start + len(noise)] = noise
        (folder / FILE_NAME).write_bytes(data)
        with Journal(folder, "k1") as journal:
            found = journal.recent()
            assert all(result.answers == results[result.id].answers for result in found)
            assert len(found) == 4 or journal.problems()
            journal.append(made_up_screening())
            assert len(held(journal)) == len(found) + 1


def test_a_result_that_the_disk_refuses_waits_and_takes_the_next_number(state):
    fill(state, 1)
    with Journal(state, "k1") as journal:
        with no_file_can_grow(journal.path.stat().st_size), pytest.raises(JournalError):
            journal.append(screening := made_up_screening(30))
        assert journal.refusal().code == "journal_unwritable"
        assert not (state / "journal.reserve").exists()
        journal.retry_unsaved()
        assert [(result.id, result.seq) for result in journal.recent(1)] == [(screening.id, 2)]
        assert not journal.problems()


def test_a_newer_format_is_refused_and_left_alone(state):
    fill(state, 1)
    with closing(sqlite3.connect(state / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format 2 is newer"):
        Journal(state, "k1")
    assert not list(state.glob("*damaged*"))


def test_an_erasure_that_the_disk_refuses_already_holds(state):
    first, second = fill(state, 2, child=(child := new_code()))
    with Journal(state, "k1") as journal:
        with no_file_can_grow(1), pytest.raises(JournalError):
            journal.erase([child])
        assert ([e["type"] for e in held(journal)], journal.recent()) == (["tombstone"] * 2, [])
        journal.mark_sent([sent := Place(first.journal, 1)], tombstones=[sent])
        assert journal.unsent(9) == [Place(second.journal, 2)]


def test_a_result_erased_by_its_id_is_never_written(state):
    with Journal(state, "k1") as journal:
        journal.erase([], [(screening := made_up_screening()).id])
        journal.append(screening)
    assert b"phone" not in on_disk(state)


def test_a_journal_that_cannot_be_written_starts_no_screening(state):
    with Journal(state, "k1") as journal:
        shutil.rmtree(state)
        assert journal.refusal().code == "journal_unwritable"


def test_a_write_cut_off_by_the_plug_is_not_called_damage(state, tmp_path):
    fill(state, 20, words=30)
    with closing(sqlite3.connect(state / FILE_NAME)) as db:
        db.execute("PRAGMA cache_size = 1")  # so that the change reaches the file before its commit
        db.execute("UPDATE entries SET screening = zeroblob(9000)")
        cut = shutil.copytree(state, tmp_path / "cut")
    with pytest.raises(sqlite3.OperationalError):
        find_damage(cut / FILE_NAME)
    with Journal(cut, "k1") as journal:
        assert len(journal.recent()) == 20
    assert find_damage(cut / FILE_NAME) is None
