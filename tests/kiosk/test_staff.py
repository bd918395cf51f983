import pytest

from edge_agent.errors import InputError
from edge_agent.kiosk.staff import FREE_TRIES, UNLOCKED_S, Staff


@pytest.fixture
def now():
    return [0.0]


@pytest.fixture
def staff(tmp_path, now):
    made = Staff(tmp_path, None, lambda: now[0])
    made.choose_pin("80417926")
    made.lock()
    return made


@pytest.mark.parametrize("pin", ["", "0000", "1234"])
def test_there_is_no_default_and_no_obvious_pin(tmp_path, pin):
    with pytest.raises(InputError, match="not the PIN"):
        Staff(tmp_path, None).unlock(pin)
    with pytest.raises(InputError, match=r"guess|4 to 8"):
        Staff(tmp_path, None).choose_pin(pin)


def test_it_is_stored_hashed_and_locks_by_itself(staff, tmp_path, now):
    assert "80417926" not in (tmp_path / "kiosk.json").read_text()
    staff.unlock("80417926")
    staff.insist_unlocked()
    now[0] += UNLOCKED_S + 1
    with pytest.raises(InputError, match="PIN first"):
        staff.choose_pin("5822")


def test_guessing_is_slowed_even_across_a_restart(staff, tmp_path, now):
    for _ in range(FREE_TRIES):
        with pytest.raises(InputError, match="not the PIN"):
            staff.unlock("5555")
    staff = Staff(tmp_path, None, lambda: now[0])
    with pytest.raises(InputError, match="again in 30 s"):
        staff.unlock("80417926")
    now[0] += 31
    with pytest.raises(InputError, match="not the PIN"):
        staff.unlock("5555")
    with pytest.raises(InputError, match="again in 60 s"):
        staff.unlock("80417926")
    now[0] += 61
    staff.unlock("80417926")


def test_the_settings_replace_a_forgotten_pin(staff, tmp_path):
    with pytest.raises(InputError, match="not the PIN"):
        Staff(tmp_path, "5822").unlock("80417926")
    Staff(tmp_path, "5822").unlock("5822")


def test_a_damaged_file_lets_nobody_choose_a_new_pin(staff, tmp_path):
    (tmp_path / "kiosk.json").write_text("{")
    with pytest.raises(InputError, match="PIN first"):
        Staff(tmp_path, None).choose_pin("5822")
