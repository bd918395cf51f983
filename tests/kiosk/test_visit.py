"""The desk, the visit and the agent together, with sound but no browser."""

import json
import time

import pytest

from edge_agent.errors import InputError
from edge_agent.kiosk import room
from edge_agent.kiosk.demo import HELLO, Demo, DemoChild
from edge_agent.mqtt.journal import JournalError
from edge_agent.mqtt.schemas.codes import new_code, parse_code
from tests.support.kiosk import FRONTED, OTHER_WORD, PIN, RIGHT, WORDS, Booth, Screen
from tests.support.voices import hiss, vowel


def checkpoints(booth):
    return list(booth.kept.checkpoints.root.glob("*/*"))


def test_a_listed_child_is_screened_and_the_page_learns_nothing_of_it(booth):
    code = booth.enrol()
    booth.screen_child(code)
    result = booth.result
    assert (result.child, result.age, result.outcome) == (code, 7, "no_concern")
    assert [answer.text for answer in result.answers] == list(WORDS)[1:]
    assert (booth.view["screen"], booth.room.state, checkpoints(booth)) == ("done", "closed", [])
    sent = json.dumps(booth.screen.events)
    assert not any(word in sent for word in ("concern", "correct", "risk", "scored"))


def test_without_consent_the_microphone_never_opens(booth):
    assert booth.do("begin", arrival={"age": 6}) == {"missing": ["consent"]}
    assert booth.do("begin", arrival={"code": new_code()}) == {"missing": ["age", "consent"]}
    with pytest.raises(InputError, match="no consent"):
        booth.do("begin", arrival={"code": booth.enrol(consent=False), "age": 6, "consent": True})
    with pytest.raises(InputError, match="cannot use"):
        booth.do("begin", arrival={"age": 6, "consent": "no"})
    for action in ("start", "resume"):
        booth.do(action)
        booth.step()
    assert booth.room.openings == 0


def test_a_mistyped_code_is_caught(booth):
    code = booth.enrol()
    with pytest.raises(InputError, match="mistyped"):
        booth.do("begin", arrival={"code": code[:-1] + str((int(code[-1]) + 1) % 10)})


def test_a_walk_in_gets_a_code_before_the_first_picture(booth):
    booth.do("begin", arrival={"age": 6.5, "consent": True})
    code = parse_code(booth.view["child"]["code"])
    booth.do("start")
    booth.answer(*[RIGHT] * len(WORDS))
    booth.do("confirm", child_only=False)
    result = booth.result
    assert (result.child, result.age, result.walk_in, result.outcome) == (code, 6.5, True, "review")


@pytest.mark.parametrize(
    ("sound", "finding"),
    [(RIGHT, "good"), (RIGHT * 40, "loud"), (hiss(10, 100, rms=0.1), "noisy")],
    ids=["good", "loud", "noisy"],
)
def test_the_room_check_advises_and_ends_by_itself(booth, sound, finding, monkeypatch):
    monkeypatch.setattr(room, "LONGEST_S", 15)
    booth.do("begin", arrival={"code": booth.enrol()})
    booth.room.say(0 if finding == "noisy" else 1.5, sound.clip(-1, 1), 1)
    booth.run_until(lambda: booth.view.get("finding") == finding)
    booth.run_until(lambda: booth.view["screen"] == "start")
    assert (booth.room.state, booth.scorer.scored, booth.journal.recent()) == ("closed", [], [])


def test_nothing_said_during_a_cue_or_its_echo_is_scored(booth):
    booth.begin(booth.enrol())
    booth.run_until(lambda: booth.view["phase"] == "presenting", presenting=False)
    booth.room.say(0.5, RIGHT, 1, RIGHT, 0.15, RIGHT, 1)
    booth.run_until(lambda: len(booth.room.unheard) < 1.75 * 16_000, presenting=False)
    booth.run_until(lambda: not len(booth.room.unheard))  # the cue ends in the second word
    assert (booth.scorer.scored, booth.view["phase"]) == ([], "listening")
    booth.answer(RIGHT)
    assert booth.scorer.scored == ["ball"]


def test_a_page_that_goes_or_is_replaced_pauses_and_loses_its_rights(booth):
    booth.do("unlock", pin=PIN)
    booth.do("choose_marking", on=True)
    booth.begin(booth.enrol())
    booth.answer(RIGHT, RIGHT)
    old, booth.screen = booth.screen, Screen()
    booth.screen.token = "another"
    booth.desk.connect(booth.screen)
    booth.step()
    assert (booth.view["phase"], booth.view["marks"], booth.room.state) == (
        "paused",
        None,
        "closed",
    )
    with pytest.raises(InputError, match="no longer connected"):
        booth.desk.act(old.token, "resume", {})


def test_an_unplugged_microphone_costs_no_try(booth):
    booth.begin(booth.enrol())
    booth.answer(RIGHT)
    booth.run_until(lambda: booth.view["phase"] == "listening")
    booth.room.say(0.5, RIGHT)
    booth.run_until(lambda: len(booth.room.unheard) < 1600)
    booth.room.plugged = False
    booth.run_until(lambda: booth.view["phase"] == "paused")
    assert (booth.view["pause_cause"], booth.scorer.scored) == ("microphone", ["ball"])
    booth.room.plugged = True
    booth.do("resume")
    booth.answer(*[RIGHT] * 6)
    booth.do("confirm", child_only=True)
    assert booth.result.outcome == "no_concern"


@pytest.mark.parametrize("erased", [False, True])
def test_a_withdrawal_ends_the_screening_and_leaves_nothing(booth, erased):
    code = booth.enrol(keep_audio=True)
    booth.begin(code)
    booth.answer(RIGHT, RIGHT)
    assert checkpoints(booth)
    booth.send_roster(erased=[code]) if erased else booth.enrol(code, consent=False)
    booth.step()
    assert (booth.view["screen"], booth.room.state) == ("start", "closed")
    assert "nothing is kept" in booth.view["notice"]
    assert checkpoints(booth) == booth.journal.recent() == list(booth.kept.audio.contents()) == []


def test_a_restart_resumes_only_with_the_same_code(tmp_path):
    with Booth(tmp_path) as booth:
        booth.do("begin", arrival={"age": 7, "consent": True})
        code = booth.view["child"]["code"]
        booth.do("start")
        booth.answer(RIGHT, RIGHT, FRONTED)
        (file,) = checkpoints(booth)
        assert file.stat().st_size < 10_000
    with Booth(tmp_path) as booth:
        assert booth.view["screen"] == "start"
        booth.do("begin", arrival={"code": booth.enrol()})
        assert booth.view["index"] == 0
        booth.do("leave")
        booth.screen_child(code, [RIGHT, FRONTED, RIGHT, RIGHT])
        assert booth.scorer.scored == list(WORDS)[3:]
        assert (booth.result.outcome, booth.result.walk_in) == ("follow_up", True)


@pytest.mark.parametrize("change", [{"words": "cat,duck,fish"}, {"resume_hours": 1e-9}])
def test_a_stale_checkpoint_is_not_resumed(tmp_path, change):
    with Booth(tmp_path) as booth:
        booth.begin(code := booth.enrol())
        booth.answer(RIGHT, RIGHT)
    with Booth(tmp_path, **change) as booth:
        booth.do("begin", arrival={"code": code})
        assert (booth.view["index"], checkpoints(booth)) == (0, [])


def test_a_clock_that_is_set_midway_does_not_cost_the_checkpoint(booth, monkeypatch):
    booth.begin(code := booth.enrol())
    booth.answer(RIGHT)
    booth.kept.expire()
    later = time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    booth.answer(RIGHT)
    assert [each.record.index for each in booth.kept.checkpoints.contents(code)] == [2]


def test_a_crash_just_after_publishing_gives_one_result(tmp_path):
    with Booth(tmp_path) as booth:
        booth.kept.checkpoints.erase = lambda _: None
        booth.screen_child(code := booth.enrol())
        assert checkpoints(booth)
    with Booth(tmp_path) as booth:
        booth.do("begin", arrival={"code": code})
        assert (booth.view["index"], booth.view["child"]["repeat"]) == (0, True)
        assert (len(booth.journal.recent()), checkpoints(booth)) == (1, [])


def test_a_result_that_the_disk_refuses_can_be_finished_later(tmp_path):
    def refuse(*_, **__):
        raise JournalError("full")

    with Booth(tmp_path) as booth:
        booth.agent.publish = refuse
        booth.screen_child(code := booth.enrol())
        assert "could not be stored" in booth.view["notice"]
    with Booth(tmp_path) as booth:
        booth.screen_child(code, [])
        assert (booth.result.outcome, booth.room.openings) == ("no_concern", 0)


def test_an_slps_marks_need_the_pin_and_replace_the_models(booth):
    error = {"verdict": "error", "heard": "T"}
    for action, arguments in [
        ("choose_marking", {"on": True}),
        ("choose_speaker", {"on": False}),
        ("choose_pin", {"pin": "5822"}),
        ("mark", {"index": 2, "places": [0], "mark": error}),
    ]:
        with pytest.raises(InputError, match="PIN"):
            booth.do(action, **arguments)
    booth.do("unlock", pin=PIN)
    booth.do("choose_marking", on=True)
    booth.begin(booth.enrol())
    booth.answer(RIGHT, RIGHT, RIGHT, RIGHT, OTHER_WORD, RIGHT, RIGHT)
    booth.do("mark", index=2, places=[0], mark=error)
    booth.do("mark", index=4, places=[0], mark=error)
    booth.do("mark", index=4, places=[1, 3], mark={"verdict": "correct"})
    with pytest.raises(InputError, match="only a consonant"):
        booth.do("mark", index=2, places=[1], mark=error)
    booth.do("confirm", child_only=True)
    result = booth.result
    assert (result.outcome, result.patterns[0].pattern) == ("follow_up", "fronting")
    assert [s.judge for s in result.answers[1].sounds] == ["slp", "model", "model"]
    assert result.answers[3].status == "scored"
    assert result.reasons[-1].code == "slp_marks"


def test_a_sentence_may_hold_pauses_and_a_vowel_may_be_long(tmp_path):
    words = tmp_path / "mixed.toml"
    words.write_text(
        '[[items]]\nsentence = "Go home"\nphones = "G OW | HH OW M"\n[[items]]\nvowel = "ah"\n'
    )
    with Booth(tmp_path, words=str(words)) as booth:
        booth.begin(booth.enrol())
        for parts in ([RIGHT, 0.8, RIGHT], [vowel(8, 200)]):
            booth.run_until(lambda: booth.view["phase"] == "listening")
            booth.room.say(0.5, *parts)
            booth.run_until(lambda: booth.view["phase"] != "listening", presenting=False)
            assert not len(booth.room.unheard)
        assert booth.view["phase"] == "confirming"
        booth.do("confirm", child_only=True)
        sentence, held = booth.result.answers
    assert (sentence.status, held.reason.code) == ("scored", "no_prompt")


def test_the_first_screening_waits_for_a_pin(tmp_path):
    with Booth(tmp_path, kiosk_pin=None) as booth:
        assert booth.view["screen"] == "setup"
        with pytest.raises(InputError, match="PIN first"):
            booth.begin(booth.enrol())
        booth.do("choose_pin", pin=PIN)
        assert booth.view["screen"] == "start"


def test_the_demo_hears_of_each_prompt_and_its_voice_reaches_the_page(tmp_path):
    calls, child = [], DemoChild("Robin", new_code(), 7)

    def on_listen(prompt, code):
        calls.append((prompt and prompt.text, code))
        if prompt:
            booth.room.say(0.6, RIGHT, 0.6)
            return booth.room.unheard
        return None

    with Booth(tmp_path, Demo([child], on_listen), kiosk_pin=None) as booth:
        booth.do("begin", arrival={"code": child.code})
        booth.run_until(lambda: booth.view["finding"] == "good")
        booth.do("start")
        booth.run_until(lambda: booth.view["phase"] == "confirming")
    assert calls[::2] == [(text, child.code) for text in (HELLO.text, *WORDS)]
    assert calls[1::2] == [(None, None)] * 8
    assert sum(kind == "voice" for kind, _ in booth.screen.events) == 8


def fail(*_, **__):
    raise RuntimeError("a fault of ours")


def test_a_fault_while_scoring_closes_the_microphone_and_keeps_the_answers(booth):
    booth.begin(code := booth.enrol())
    booth.answer(RIGHT, RIGHT)
    booth.scorer.score = fail
    with pytest.raises(RuntimeError):
        booth.answer(RIGHT)
    assert (booth.room.state, booth.agent.activity) == ("closed", None)
    assert [each.record.index for each in booth.kept.checkpoints.contents(code)] == [2]


def test_a_fault_while_assessing_frees_the_kiosk_and_loses_nothing(booth, monkeypatch):
    code = booth.enrol()
    with monkeypatch.context() as patch:
        patch.setattr(booth.agent.panel, "assess", fail)
        with pytest.raises(RuntimeError):
            booth.screen_child(code)
    booth.step()
    assert "could not be stored" in booth.view["notice"]
    booth.screen_child(code, [])
    assert booth.result.outcome == "no_concern"
