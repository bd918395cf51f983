import pytest

from edge_agent.errors import InputError
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import Roster

A, B = new_code(), new_code()


def roster(version, erased=(), **consents):
    children = [{"code": globals()[n], "consent": c, "age": 6.5} for n, c in consents.items()]
    return Roster(version=version, children=children, erased=erased)


def test_it_is_kept_offline(state):
    StoredRoster(state).apply(roster(3, A=True, B=False))
    stored = StoredRoster(state)
    assert (stored.version, stored.lookup(A).age) == (3, 6.5)
    assert (stored.refusal(A), stored.refusal(B).code) == (None, "no_consent")
    assert stored.refusal(new_code()) is None


def test_an_old_roster_can_erase_but_cannot_give_consent_back(state):
    stored = StoredRoster(state)
    stored.apply(roster(5, A=False, B=True))
    stored.apply(roster(4, erased=[B], A=True))
    assert (stored.version, stored.refusal(A).code) == (5, "no_consent")
    stored.apply(roster(6, B=True))  # from a dashboard restored to before the erasure
    assert (stored.refusal(B).code, stored.lookup(B)) == ("erased", None)


def test_a_code_listed_twice_counts_as_withdrawn(state):
    stored = StoredRoster(state)
    children = [{"code": A, "consent": consent} for consent in (True, False, True)]
    stored.apply(Roster(version=1, children=children))
    assert stored.refusal(A).code == "no_consent"


def test_it_is_confirmed_only_once_the_erasures_are_done(state, caplog):
    stored, failures = StoredRoster(state), [OSError(f"cannot remove {A}")]

    def erase(current):
        if current.erased and failures:
            raise failures.pop()

    stored.watch(erase)
    stored.apply(roster(2, erased=[A]))
    assert (stored.version, stored.problems()[0].code) == (None, "roster_unfinished")
    stored.retry()
    assert (stored.version, stored.problems()) == (2, [])
    assert A not in caplog.text


def test_a_damaged_roster_refuses_every_code_until_it_is_replaced(state):
    StoredRoster(state).apply(roster(1, A=False))
    (state / "roster.json").write_bytes(b"\0" * 100)
    stored = StoredRoster(state)
    assert (stored.version, stored.refusal(A).code) == (None, "roster_damaged")
    stored.apply(roster(1, A=True))
    assert stored.refusal(A) is None


def test_a_newer_format_is_refused(state):
    state.mkdir()
    (state / "roster.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="newer"):
        StoredRoster(state)


def test_an_unreadable_roster_counts_as_damaged(state):
    (state / "roster.json").mkdir(parents=True)
    assert StoredRoster(state).refusal(A).code == "roster_damaged"
