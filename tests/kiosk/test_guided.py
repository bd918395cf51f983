"""The state machine alone."""

from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.mqtt.schemas.results import Reason
from edge_agent.screening import guided
from edge_agent.screening import guided_events as ev
from edge_agent.screening.guided import GuidedScreening
from edge_agent.screening.guided_cues import AGAIN, YOUR_TURN, YOUR_TURN_HELD
from edge_agent.screening.guided_record import Record, assess_record
from edge_agent.screening.panel import Panel
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.responses import Response
from edge_agent.screening.wordlist import Item, load_word_list
from tests.support.bundles import said
from tests.support.kiosk import PitchScorer

ITEMS = load_word_list().items
WORDS = [item for item in ITEMS if not item.practice]
PANEL = Panel([PitchScorer()])


def new(items=WORDS):
    return GuidedScreening(items, Record.blank(items), wait_s=6)


def listen(screening):
    for _ in range(100):
        if screening.phase == "listening":
            return
        screening.handle(ev.Presented(screening.turn))
        screening.handle(ev.Tick(0.1))
    raise AssertionError(screening.phase)


def stay_silent(screening):
    listen(screening)
    while screening.phase == "listening":
        screening.handle(ev.Tick(0.5))


def response(prompt, kind):
    if kind in ("right", "fronted"):
        return said(prompt, {"K": "T", "G": "D"} if kind == "fronted" else {})
    return Response.unscored(prompt, Reason(code=kind, text=kind))


def answer(screening, kind="right", level_db=-20):
    listen(screening)
    (score,) = screening.handle(ev.Uttered(1, level_db))
    return screening.handle(ev.Scored(response(score.prompt, kind)))


def tap(screening, button):
    return screening.handle(ev.Tap(button, screening.record.index))


def finish(screening, speakers="child_only"):
    while screening.phase != "confirming":
        answer(screening)
    return assess_record(PANEL, screening.items, screening.record, 7, speakers)


def codes(assessment):
    return [reason.code for reason in assessment.reasons]


def test_a_silent_child_gets_picture_hint_model_and_then_the_next_picture():
    screening, rungs = new(), []
    while screening.record.index == 0:
        rungs.append(screening.rung)
        stay_silent(screening)
    assert rungs == ["picture", "hint", "model"]
    assert screening.record.entries[0].response.answer.status == "skipped"
    assert screening.cues == ()


def test_three_unanswered_pictures_close_the_microphone():
    screening = new()
    while screening.task:
        stay_silent(screening)
    assert (screening.record.index, screening.pause_cause) == (3, "no_answer")


def test_only_an_answer_after_the_model_is_imitated():
    screening = new()
    for cues in (0, 1, 2):
        for _ in range(cues):
            stay_silent(screening)
        answer(screening)
    assert [a.imitated for a in finish(screening).answers[:4]] == [False, False, True, False]


def test_a_capture_problem_earns_two_retries():
    screening = new()
    for _ in range(2):
        answer(screening, "noise")
        assert (screening.record.index, [cue.text for cue in screening.cues]) == (0, [AGAIN])
    assert not any(isinstance(effect, ev.Keep) for effect in answer(screening, "clipping"))
    assert finish(screening).answers[0].reason.code == "clipping"


def test_a_wrong_or_unrecognised_word_earns_none_and_looks_like_a_right_one():
    seen = set()
    for kind in ("right", "fronted", "different_word", "unusable"):
        screening = new()
        answer(screening, kind)
        seen.add((screening.record.index, screening.phase, screening.turn, screening.cues))
    assert seen == {(1, "presenting", 2, ())}


def test_a_word_that_overlaps_the_cue_is_asked_for_again_without_a_hint():
    screening = new()
    listen(screening)
    assert screening.handle(ev.Uttered(0.0)) == []
    stay_silent(screening)
    assert ([cue.text for cue in screening.cues], screening.rung) == ([AGAIN], "picture")


def test_the_end_of_the_last_answer_and_a_faint_voice_are_no_answers():
    screening = new()
    answer(screening), answer(screening), listen(screening)
    assert screening.handle(ev.Uttered(0.2, -20)) == []
    assert screening.handle(ev.Uttered(1, -45)) == []
    assert screening.handle(ev.Uttered(1, -30)) == [ev.Score(WORDS[2].prompt)]


def test_no_hint_interrupts_a_child_who_is_speaking():
    screening = new()
    listen(screening)
    for speaking in [False] * 12 + [True] * 10:
        screening.handle(ev.Tick(0.5, speaking=speaking))
    assert (screening.phase, screening.rung) == ("listening", "picture")


def test_a_page_that_dies_in_a_cue_closes_the_microphone():
    screening = new()
    for _ in range(int(guided.GIVE_UP_S) + 3):
        screening.handle(ev.Tick(1))
        assert screening.handle(ev.Uttered(1)) == []
    assert (screening.task, screening.pause_cause) == (None, "page_gone")


def test_sentences_and_vowels_begin_with_their_model():
    sentence = Prompt.from_phones((("G", "OW"), ("HH", "OW", "M")), "Go home")
    screening = new([Item(sentence), Item(Prompt("ah", ()))])
    listen(screening)
    assert (screening.task, [c.text for c in screening.cues][-2:]) == (
        "sentences",
        ["Go home", YOUR_TURN],
    )
    answer(screening)
    assert (screening.task, screening.cues[-1].text) == ("vowel", YOUR_TURN_HELD)


def test_an_honest_undo_is_noted_and_changes_nothing_else():
    screening = new()
    answer(screening, "different_word")
    tap(screening, "adult_spoke")
    result = finish(screening)
    assert (result.outcome, result.answers[0].imitated) == ("no_concern", False)
    assert "undone" in codes(result)


def test_an_adult_who_said_the_word_has_modelled_it():
    screening = new()
    answer(screening)
    tap(screening, "adult_spoke")
    assert finish(screening).answers[0].imitated


def test_undoing_errors_until_they_come_right_goes_to_review():
    screening, undone = new(), 0
    while screening.phase != "confirming":
        if "G" in screening.item.prompt.words[0][0].phones and undone < 2:
            answer(screening, "fronted")
            tap(screening, "other_word")
            undone += 1
        answer(screening)
    result = finish(screening)
    assert (result.outcome, codes(result)[0]) == ("review", "undone")


def test_many_undos_go_to_review_and_one_word_has_only_two():
    screening = new()
    for index in range(3):
        for _ in range(3):
            answer(screening, "different_word")
            tap(screening, "other_word")
        assert screening.record.index == index + 1
    assert finish(screening).outcome == "review"


def test_a_late_tap_does_not_hit_the_next_picture():
    screening = new()
    answer(screening)
    assert screening.handle(ev.Tap("skip", 0)) == []


def test_stopping_early_gives_no_verdict_and_can_be_taken_back():
    screening = new()
    for _ in range(len(WORDS) * 3 // 4):
        answer(screening)
    screening.handle(ev.Stop())
    stopped = finish(screening)
    assert (stopped.outcome, codes(stopped)[-1]) == ("could_not_screen", "stopped")
    screening.handle(ev.Resume())
    assert codes(finish(screening)) == ["no_pattern"]


def test_another_speaker_rules_out_both_verdicts():
    for kind, verdict in (("right", "no_concern"), ("fronted", "follow_up")):
        screening = new()
        for _ in WORDS:
            answer(screening, kind)
        assert finish(screening).outcome == verdict
        for speakers in ("others_too", "unconfirmed"):
            assert finish(screening, speakers).outcome == "review"


STEPS = st.one_of(
    st.sampled_from(["right", "right", "fronted", "different_word", "noise"]),
    st.sampled_from(["present", "present", "wait", "wait", "restart"]),
    st.sampled_from(["repeat", "help", "skip", "adult_spoke", "other_word"]),
    st.sampled_from([ev.Pause(), ev.Resume(), ev.Resume(), ev.Stop(), ev.Confirm("child_only")]),
    st.builds(ev.Tick, st.floats(0, 8), st.sampled_from(["listening", "muted", "missing"])),
    st.builds(ev.Presented, st.integers(0, 9)),
)


@settings(max_examples=300)
@given(st.lists(STEPS, min_size=20, max_size=120))
def test_whatever_happens(steps):
    items = ITEMS[1:5]
    screening = new(items)
    saved, endings, scored = screening.record.model_dump_json(), 0, [0] * len(items)
    # Kept apart from the machine: the turn whose cues may be in the air, and the quiet since.
    sounding, quiet_s, is_tainted = None, 0.0, False

    def send(event):
        nonlocal saved, endings, sounding, quiet_s, is_tainted
        if isinstance(event, ev.Presented) and event.turn == screening.turn:
            sounding = None
        quiet_s = quiet_s + getattr(event, "seconds", 0) if sounding is None else 0
        turn, effects = screening.turn, screening.handle(event)
        if ev.Forget() in effects and sounding is None and quiet_s >= guided.ECHO_S:
            is_tainted = False
        if screening.turn != turn and screening.cues:
            sounding, quiet_s, is_tainted = screening.turn, 0, True
        if ev.Save() in effects:
            saved = screening.record.model_dump_json()
        endings += sum(isinstance(effect, ev.Publish | ev.Shelve) for effect in effects)
        return effects

    for step in steps:
        if step == "restart" and screening.phase != "over":
            before = screening.record
            screening = GuidedScreening(items, Record.model_validate_json(saved), 6)
            assert screening.record.entries == before.entries
        elif step == "present":
            for event in (ev.Presented(screening.turn), ev.Tick(0.4), ev.Tick(0.4)):
                send(event)
        elif step == "wait":
            send(ev.Tick(7))
        elif step in ("right", "fronted", "different_word", "noise"):
            for score in send(ev.Uttered(1)):
                assert not is_tainted
                scored[screening.record.index] += step != "noise"
                send(ev.Scored(response(score.prompt, step)))
        else:
            send(ev.Tap(step, screening.record.index) if isinstance(step, str) else step)
        record = screening.record
        assert [entry.response is not None for entry in record.entries] == [
            index < record.index for index in range(len(items))
        ]
        for entry, count in zip(record.entries, scored, strict=True):
            assert entry.retries <= 2
            assert count <= len(entry.undone) + (entry.response is not None) <= 3

    for _ in range(4000):  # everybody walks away
        if screening.phase != "over":
            send(ev.Presented(screening.turn))
            send(ev.Tick(5))
    assert (screening.task, endings) == (None, 1)


def test_taking_back_every_unrecognised_word_with_one_sound_needs_an_slp():
    screening = new()
    while screening.phase != "confirming":
        if screening.item.prompt.text in ("fish", "sheep"):
            answer(screening, "different_word")
            tap(screening, "other_word")
        answer(screening)
    result = finish(screening)
    assert (result.outcome, codes(result)[0]) == ("review", "undone")
