import pytest

from edge_agent.mqtt.schemas.results import Answer
from edge_agent.screening.phonology import describe
from edge_agent.screening.sound_rule import weigh_sounds


def answer(word, index=0, heard=None):
    sound = describe(tuple(word.split()), index, "error" if heard else "correct", heard=heard)
    return Answer(text=word, status="scored", sounds=[sound])


REST = [answer("M AA")] * 40


def test_a_sound_wrong_in_one_position_does_not_hide_behind_another():
    answers = [answer("R IH NG", 0, "W"), answer("R EH D", 0, "W"), *[answer("K AA R", 2)] * 2]
    evidence = weigh_sounds(REST + answers, 7)
    assert evidence.concerns == []
    assert evidence.doubts[0].text == "/\u0279/ was wrong in all 2 tries in initial position."


@pytest.mark.parametrize(
    "answers",
    [
        [answer("TH AH M", 0, "F"), answer("T UW TH", 2, "F")],
        [answer("R IH NG", 0, "W"), answer("R EH D"), answer("K AA R", 2, "-")],
        [answer("JH UW S", 0, "D")],
    ],
    ids=["dialect alone", "one slip", "one try"],
)
def test_dialect_and_single_slips_raise_no_doubt(answers):
    evidence = weigh_sounds(REST + answers, 7)
    assert evidence.concerns + evidence.doubts == []
