"""Erasing overwrites, and neither a replay nor a restore undoes it."""

import zlib
from contextlib import closing

import pytest
from sqlalchemy import text

from dashboard.errors import Refused
from dashboard.storage import audit, backup, erasure
from dashboard.storage.database import Database
from dashboard.storage.models import Alias, AuditEntry, Child, Journal, Result, SetAside
from edge_agent.mqtt.schemas.codes import new_code
from tests.support.school import Records


def bytes_on_disk(records):
    database = records.database
    if database.engine.name == "sqlite":
        return b"".join(path.read_bytes() for path in database.ledger.path.parent.iterdir())
    with database.write() as session:
        session.execute(text("CHECKPOINT"))
        files = "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
        ours = "WHERE relnamespace = 'public'::regnamespace"
        return b"".join(session.scalars(text(files + ours)))


def test_nothing_of_an_erased_child_stays_in_the_files(records):
    for number in range(30):
        records.child(f"Other {number}", notes="x" * 300)
    child = records.child("Zebedee Quux", notes="whispers at home", student_id="S-778899")
    message = records.message(child.code, "fronting")
    records.receive(message, b'{"child": "%s", "said": "garbled words"' % child.code.encode())
    records.sign(records.one(Result), "no_concern", reason="a private reason")
    packed = zlib.compress(message.model_dump_json().encode(), 3)[300:340]
    secrets = [b"Zebedee", b"whispers", b"S-778899", b"garbled", b"a private reason", packed]
    assert all(secret in bytes_on_disk(records) for secret in secrets)
    records.erase(child)
    after = bytes_on_disk(records)
    assert [secret for secret in secrets if secret in after] == []
    assert b"Other 29" in after


def test_an_open_page_does_not_hold_up_an_erasure(records):
    child = records.child()
    with records.database.read() as session:
        assert session.get(Child, child.id)
        records.erase(child)


def test_nothing_comes_back_by_replay_or_late(records):
    child, walk_in = records.child(), new_code()
    sent = [records.message(child.code), records.message(walk_in)]
    records.receive(*sent)
    records.move(records.one(Result, code=walk_in), child)
    records.erase(child)
    late = [records.message(child.code), records.message(walk_in)]
    records.receive(*sent, *late, b"broken " + child.code.encode())
    assert records.all(Result) == records.all(Alias) == records.all(Child) == []
    assert records.one(SetAside).payload == b""
    assert records.one(Journal).stored == 4
    assert set(records.roster().erased) == {child.code, walk_in}


def test_a_moved_result_is_erased_with_its_true_owner_only(records):
    wrong, right = records.child("Ada"), records.child("Ben")
    records.receive(message := records.message(wrong.code))
    records.move(records.one(Result), right)
    records.erase(wrong)
    assert records.one(Result).child_id == right.id
    records.erase(right)
    records.receive(message)
    assert records.all(Result) == []
    assert records.roster().erased_results == [message.id]


def test_erasing_one_result_lets_the_earlier_one_stand(records):
    child = records.child()
    first, second = records.result(child.code), records.result(child.code, "fronting")
    with records.database.write() as session:
        erasure.erase_result(session, records.database.ledger, session.get(Result, second.id))
    assert records.one(Result, current=True).id == first.id
    assert (records.roster().erased, records.roster().erased_results) == ([], [second.uid])


def test_a_restore_undoes_no_erasure_or_withdrawal(records, tmp_path):
    erased, withdrew = records.child("Zebedee"), records.child("Ben", keep_audio="yes")
    returned = records.child("Cora")
    records.consent(returned, "consent", "no")
    records.consent(returned, "consent", "yes")
    records.result(erased.code)
    kept = records.result(withdrew.code)
    backup.back_up(records.database, tmp_path / "backup")
    records.erase(erased)
    records.consent(withdrew, "keep_audio", "no")
    records.result(withdrew.code)
    with records.database.write() as session:
        audit.record(session, "slp", "Erased a child")
    version = records.roster().version

    backup.restore(records.database, tmp_path / "backup")
    assert [(c.name, c.consent, c.keep_audio) for c in records.all(Child)] == [
        ("Ben", "yes", "withdrawn"),
        ("Cora", "yes", "unknown"),
    ]
    assert records.one(Result).uid == kept.uid
    assert records.one(Journal).stored == 2
    assert records.one(AuditEntry).action == "Erased a child"
    assert records.roster().erased == [erased.code]
    assert records.roster().version > version
    assert b"Zebedee" not in bytes_on_disk(records)


def test_a_withdrawal_outlives_a_backup_from_before_the_consent(on_sqlite, tmp_path):
    child = on_sqlite.child(consent="unknown")
    backup.back_up(on_sqlite.database, tmp_path / "backup")
    on_sqlite.consent(child, "consent", "yes")
    on_sqlite.consent(child, "consent", "no")
    backup.restore(on_sqlite.database, tmp_path / "backup")
    on_sqlite.load(f"Name,DOB,Consent\n{child.name},{child.birth_date},yes\n")
    assert on_sqlite.one(Child).consent == "withdrawn"


def test_a_restart_turns_no_unclear_answer_into_a_withdrawal(on_sqlite):
    on_sqlite.consent(on_sqlite.child(), "consent", "unknown")
    erasure.catch_up(on_sqlite.database)
    assert on_sqlite.one(Child).consent == "unknown"


def test_a_card_from_another_site_does_not_erase_its_owner(records):
    elsewhere, here = records.child("Ada", site="oak-lane"), records.child("Ben")
    theirs = records.result(elsewhere.code, site="oak-lane")
    records.move(records.result(elsewhere.code), here)
    records.erase(here)
    assert (records.one(Child).name, records.one(Result).id) == ("Ada", theirs.id)


def test_a_backup_moves_between_the_two_databases(on_sqlite, on_postgres, tmp_path):
    child = on_sqlite.child("Zoë 李")
    on_sqlite.result(child.code, "fronting")
    backup.back_up(on_sqlite.database, tmp_path / "first")
    backup.restore(on_postgres.database, tmp_path / "first")
    on_postgres.result(on_postgres.child("Added").code, seq=2)
    backup.back_up(on_postgres.database, tmp_path / "second")
    with closing(Database(tmp_path / "new")) as database:
        backup.restore(database, tmp_path / "second")
        assert Records(database).progress() == {"Zoë 李": "done", "Added": "done"}
        with database.read() as session:
            assert session.get(Result, 1).message.patterns[0].pattern == "fronting"


@pytest.mark.parametrize("damage", [lambda _: b"", lambda _: b"text", lambda data: data[:9000]])
def test_a_bad_backup_changes_nothing(on_sqlite, tmp_path, damage):
    on_sqlite.child()
    backup.back_up(on_sqlite.database, path := tmp_path / "backup")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(Refused, match="not a backup"):
        backup.restore(on_sqlite.database, path)
    assert on_sqlite.one(Child)


def test_the_ledger_outlives_a_torn_line_and_its_own_loss(on_sqlite):
    first, second = on_sqlite.child(), on_sqlite.child()
    ledger = on_sqlite.database.ledger
    on_sqlite.erase(first)
    ledger.path.write_bytes(ledger.path.read_bytes() + b'{"format":1,"ki')
    on_sqlite.erase(second)
    assert [entry.value for entry in ledger.read()] == [first.code, second.code]
    ledger.path.unlink()
    erasure.catch_up(on_sqlite.database)
    assert {entry.value for entry in ledger.read()} == {first.code, second.code}
