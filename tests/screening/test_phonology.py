import pytest

from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.phonology import describe, due_ages, is_due


@pytest.mark.parametrize(
    ("word", "index", "heard", "position", "pattern", "dialect"),
    [
        ("K AE T", 0, "T", "initial", "fronting", None),
        ("D AH K", 0, "G", "initial", "backing", None),
        ("F IH SH", 0, "P", "initial", "stopping", None),
        ("R IH NG", 0, "W", "initial", "gliding", None),
        ("F R AA G", 1, "W", "initial", "gliding", None),
        ("K AE R AH T", 2, "W", "medial", "gliding", None),
        ("SH IY P", 2, "B", "final", "voicing", None),
        ("D AH K", 2, "-", "final", "final deletion", None),
        ("S P UW N", 0, "-", "initial", "cluster reduction", None),
        ("R IH NG", 2, "N", "final", "fronting", None),
        ("TH AH M", 0, "S", "initial", None, None),
        ("TH AH M", 0, "F", "initial", None, "th as f, v, t or d"),
        ("HH AE N D", 3, "-", "final", None, "reduced final cluster"),
        ("K AA R", 2, "-", "final", None, "r or l dropped after a vowel"),
        ("W AO T ER", 2, "D", "medial", None, "flapped t"),
        ("K AE T", 2, "-", "final", None, "glottal t"),
        ("R AH N IH NG", 4, "N", "final", None, "-ing as -in"),
    ],
)
def test_errors_are_placed_and_named(word, index, heard, position, pattern, dialect):
    sound = describe(tuple(word.split()), index, "error", heard=heard)
    assert (sound.position, sound.pattern, sound.dialect) == (position, pattern, dialect)


def test_an_slps_error_is_never_put_down_to_dialect():
    assert describe(("TH", "AH", "M"), 0, "error", heard="F", judge="slp").dialect is None


def test_every_consonant_has_a_norm():
    assert set(due_ages()) == CONSONANTS
    assert [is_due("TH", age) for age in (6.9, 6 + 11 / 12, 7, None)] == [False, True, True, True]
