import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.mqtt.schemas.results import Reason
from edge_agent.screening.outcome import Model, assess
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.responses import Response
from edge_agent.screening.wordlist import load_word_list
from tests.support.bundles import METRICS, bundle_info, said

# Without its last three words the list tries some sounds only twice, as a site's may.
PROMPTS = [item.prompt for item in load_word_list().items if not item.practice][:-3]
LISTED = sorted({p for prompt in PROMPTS for p in prompt.words[0][0].phones} & CONSONANTS)
SOUNDS = Model(bundle_info(), judges_sounds=True)
CLASSIFIER = Model(bundle_info(name="other", recipe="cepstral"), judges_sounds=False)


def child(changes=None, **options):
    return [said(prompt, changes, **options) for prompt in PROMPTS]


def losing(count, code):
    lost = [Response.unscored(p, Reason(code=code, text=code)) for p in PROMPTS[:count]]
    return lost + child()[count:]


def codes(assessment):
    return [reason.code for reason in assessment.reasons]


def test_clear_speech_is_no_concern_and_says_what_was_not_judged():
    result = assess([SOUNDS], child(), 7)
    assert (result.outcome, result.pcc.value, result.evidence) == ("no_concern", 100, "simulated")
    assert result.pcc.low < 100
    assert "Vowels" in result.not_judged
    assert any("/ʒ/" in note for note in result.not_judged)


def test_fronting_is_a_follow_up_that_names_sound_pattern_and_norm():
    result = assess([SOUNDS], child({"K": "T", "G": "D"}), 7)
    assert result.outcome == "follow_up"
    assert result.risk > 0.5
    assert result.patterns[0].pattern == "fronting"
    assert any(all(x in r.text for x in ("/k/ as /t/", "fronting", "3;11")) for r in result.reasons)
    k = next(tally for tally in result.sounds if tally.phone == "K")
    assert k.errors == k.tried == sum(k.errors_by_position.values())


@pytest.mark.parametrize("verdict", ["error", "uncertain"])
@pytest.mark.parametrize("phone", LISTED)
def test_one_due_sound_wrong_throughout_is_never_no_concern(phone, verdict):
    result = assess([SOUNDS], child({phone: "HH"}, verdict=verdict), 7)
    assert result.outcome in ("follow_up", "review")


@pytest.mark.parametrize(
    "dropped",
    [{"spoon": "S", "frog": "R", "cloud": "L"}, {"duck": "K", "pig": "G", "sheep": "P"}],
    ids=["cluster reduction", "final deletion"],
)
def test_a_pattern_that_is_spread_over_several_sounds_is_never_no_concern(dropped):
    responses = [said(prompt, {dropped.get(prompt.text): "-"}) for prompt in PROMPTS]
    result = assess([SOUNDS], responses, 7)
    assert (result.outcome, codes(result)[0]) == ("review", "repeated_pattern")


def test_a_sound_that_is_not_yet_due_is_reported_but_not_counted():
    young, older = (assess([SOUNDS], child({"R": "W"}), age) for age in (5.5, 6))
    assert (young.outcome, older.outcome) == ("no_concern", "follow_up")
    assert "not_yet_due" in codes(young)
    assert young.patterns[0].pattern == "gliding"


def test_dialect_forms_are_reported_but_not_counted():
    result = assess([SOUNDS], child({"TH": "F"}), 8)
    assert (result.outcome, result.pcc.value) == ("no_concern", 100)
    assert "dialect" in codes(result)


@pytest.mark.parametrize(
    ("changes", "age", "code"),
    [
        ({"evidence": "proxy"}, 7, "proxy_evidence"),
        ({"audit": {"passed": False}}, 7, "audit"),
        ({"audit": None}, 7, "audit"),
        ({"tasks": ["sentences"]}, 7, "task"),
        ({"metrics": {"speaker": METRICS | {"sensitivity": 0.79}}}, 7, "accuracy"),
        ({"metrics": {"speaker": METRICS | {"specificity": 0.79}}}, 7, "accuracy"),
        (
            {"metrics": {"speaker": METRICS, "tasks": {"words": METRICS | {"specificity": 0.5}}}},
            7,
            "accuracy",
        ),
        (
            {"metrics": {"speaker": METRICS | {"speakers": {"typical": 99, "affected": 19}}}},
            7,
            "few_speakers",
        ),
        ({"metrics": {"speaker": METRICS, "test": METRICS | {"sensitivity": 0.5}}}, 7, "accuracy"),
        ({"metrics": {"speaker": METRICS | {"recalls": {"affected": 0.1}}}}, 7, "accuracy"),
        ({"ages": None}, 7, "age_range"),
        ({}, 4.99, "age_range"),
        ({}, 10, "age_range"),
        ({}, None, "age_unknown"),
    ],
)
@pytest.mark.parametrize("judges_sounds", [True, False])
def test_each_line_of_the_gate_gives_review_with_the_leaning(changes, age, code, judges_sounds):
    result = assess([Model(bundle_info(**changes), judges_sounds)], child(), age)
    assert (result.outcome, result.leaning, codes(result)[0]) == ("review", "no_concern", code)
    assert result.risk is not None


def test_the_gate_counts_whole_years():
    assert assess([SOUNDS], child(), 9.9).outcome == "no_concern"


def test_too_little_is_could_not_screen():
    assert codes(assess([SOUNDS], [], 7)) == ["no_speech"]
    assert codes(assess([SOUNDS], child()[:2], 7)) == ["too_few_sounds"]
    for model in (SOUNDS, CLASSIFIER):
        assert assess([model], losing(5, "noise"), 7).outcome == "could_not_screen"
        assert assess([model], losing(2, "noise"), 7).outcome == "no_concern"


@pytest.mark.parametrize("count", [5, len(PROMPTS)])
def test_a_child_who_is_not_recognised_again_and_again_goes_to_review(count):
    result = assess([SOUNDS], losing(count, "different_word"), 7)
    assert (result.outcome, codes(result)[0]) == ("review", "many_rejected")


def test_many_imitated_words_go_to_review():
    responses = [each.imitated() for each in child()[:8]] + child()[8:]
    assert codes(assess([SOUNDS], responses, 7))[0] == "many_imitated"


def test_a_second_model_can_raise_but_only_if_it_passes_the_gate():
    responses = child(risks=(0.1, 0.9))
    result = assess([SOUNDS, CLASSIFIER], responses, 7)
    assert (result.outcome, codes(result)[0]) == ("review", "second_model")
    assert result.models[1].risk == 0.9
    unproven = Model(bundle_info(evidence="proxy"), judges_sounds=False)
    assert assess([SOUNDS, unproven], responses, 7).outcome == "no_concern"
    lowering = child({"K": "T"}, risks=(0.9, 0.0))
    assert assess([SOUNDS, CLASSIFIER], lowering, 7).outcome == "follow_up"


def test_a_classifier_cannot_clear_a_child_with_a_consistent_error():
    assert assess([CLASSIFIER], child({"K": "T"}), 7).outcome == "review"


def test_each_model_hears_its_own_task():
    voice = Model(bundle_info(name="voice", tasks=["vowel"]), judges_sounds=False)
    held = said(Prompt("ah", ()), risks=(0.8, 0.8)).model_copy(update={"speech_s": 3})
    result = assess([SOUNDS, voice], [*child(risks=(0.1, 0.1)), held], 7)
    assert [(model.passed_gate, model.leaning) for model in result.models] == [
        (True, "no_concern"),
        (True, "follow_up"),
    ]


def test_an_slps_marks_override_the_model_and_say_whose_they_are():
    responses = [
        each.marked(each.words[0].index("V"), "error", "B") if "V" in each.words[0] else each
        for each in child()
    ]
    result = assess([SOUNDS], responses, 7)
    assert result.outcome == "follow_up"
    assert {s.phone for a in result.answers for s in a.sounds if s.judge == "slp"} == {"V"}


def test_an_unscored_word_counts_once_all_its_consonants_are_marked():
    cat = Response.unscored(Prompt.from_phones((("K", "AE", "T"),)), Reason(code="x", text="x"))
    assert cat.marked(0, "correct").answer.status == "rejected"
    assert cat.marked(0, "correct").marked(2, "error").answer.status == "scored"


@given(st.data(), st.floats(5, 9.9))
def test_no_concern_needs_usable_words_and_no_consistent_error(data, age):
    changes = data.draw(
        st.dictionaries(st.sampled_from(LISTED), st.sampled_from("-TW"), max_size=2)
    )
    ways = st.sampled_from(["right"] * 4 + ["wrong"] * 6 + ["lost"])
    responses = [
        Response.unscored(prompt) if way == "lost" else said(prompt, way == "wrong" and changes)
        for prompt in PROMPTS
        for way in [data.draw(ways)]
    ]
    result = assess([SOUNDS], responses, age)
    assert result.reasons
    scored = sum(answer.status == "scored" for answer in result.answers)
    if scored < 0.8 * len(PROMPTS):
        assert result.outcome == "could_not_screen"
    if any(t.due and t.errors >= 2 and t.errors > t.tried / 2 for t in result.sounds):
        assert result.outcome != "no_concern"
    assert result.pcc.low <= result.pcc.value <= result.pcc.high


def child_but(**answers):
    """For each word named: the reason why it was rejected, None if skipped, or its changes."""
    return [
        said(prompt, way)
        if isinstance(way := answers.get(prompt.text, {}), dict)
        else Response.unscored(prompt, way and Reason(code=way, text=way))
        for prompt in PROMPTS
    ]


@pytest.mark.parametrize(
    "answers",
    [
        dict.fromkeys(["cat", "duck", "cloud"], "different_word"),
        {"fish": "different_word", "sheep": "different_word"},
        {"fish": {"SH": "S"}, "sheep": "different_word"},
        {"fish": {"SH": "S"}, "sheep": None},
        {"fish": "noise", "sheep": None},
        {"thumb": {"TH": "S"}, "tooth": {"TH": "F"}, "bathtub": {"TH": "F"}},
        {"pig": {"P": "B"}, "sheep": None},  # "spoon" and "sboon" sound alike
    ],
)
def test_a_sound_cannot_hide_in_words_that_were_not_scored(answers):
    result = assess([SOUNDS], child_but(**answers), 7)
    assert (result.outcome, codes(result)[0]) == ("review", "hidden_error")


@pytest.mark.parametrize(
    ("answers", "age"),
    [
        ({"fish": "different_word", "duck": "different_word"}, 7),
        ({"fish": "noise", "juice": None}, 7),
        ({"tooth": "different_word", "thumb": "different_word"}, 6),
    ],
)
def test_a_few_lost_words_that_point_at_no_due_sound_do_no_harm(answers, age):
    assert assess([SOUNDS], child_but(**answers), age).outcome == "no_concern"


def test_one_word_over_and_over_clears_nobody():
    result = assess([SOUNDS], child()[:1] * 20, 7)
    assert (result.outcome, codes(result)[0]) == ("review", "few_consonants")


def test_a_classifier_cannot_clear_a_child_with_many_uncertain_sounds():
    unclear = child(dict.fromkeys(LISTED, "HH"), verdict="uncertain")
    assert assess([CLASSIFIER], unclear, 7).outcome == "review"


def test_a_held_vowel_cannot_clear_a_child_whose_words_were_lost():
    voice = Model(bundle_info(name="voice", tasks=["vowel"]), judges_sounds=False)
    held = said(Prompt("ah", ()), risks=(0.1, None)).model_copy(update={"speech_s": 3})
    assert assess([voice, SOUNDS], [*child(), held], 7).outcome == "no_concern"
    for code in ("noise", "different_word"):
        assert assess([voice, SOUNDS], [*losing(22, code), held], 7).outcome == "review"


def test_dialect_forms_cannot_hide_a_sound_that_is_left_out_everywhere():
    # Of these two tries at /t/, only the one in "tooth" is no dialect's.
    responses = [said(p, {"T": "-"}) for p in PROMPTS if p.text not in ("tongue", "bathtub")]
    result = assess([SOUNDS], responses, 7)
    assert (result.outcome, codes(result)[0]) == ("review", "hidden_error")
    glottal = child_but(cat={"T": "-"})
    assert assess([SOUNDS], glottal, 7).outcome == "no_concern"


def test_an_unclear_sound_is_no_better_for_losing_its_other_word():
    responses = child_but(sheep="different_word")
    responses[2] = said(PROMPTS[2], {"SH": "S"}, verdict="uncertain")
    assert codes(assess([SOUNDS], responses, 7))[0] == "hidden_error"


@pytest.mark.parametrize(("fish", "outcome"), [({"SH": "S"}, "review"), ({}, "no_concern")])
def test_a_synonym_cannot_take_away_the_try_that_would_show_an_error(fish, outcome):
    lamb = said(Prompt.from_phones((("L", "AE", "M"),))).model_copy(update={"avoided": {"SH", "P"}})
    others = [r for r in child_but(fish=fish) if r.answer.text != "sheep"]
    assert assess([SOUNDS], [*others, lamb], 7).outcome == outcome


def test_a_sound_that_is_wrong_in_half_of_its_tries_is_not_cleared():
    result = assess([SOUNDS], child_but(cat={"T": "K"}, tooth={"T": "K"}), 7)
    assert (result.outcome, codes(result)[0]) == ("review", "possible_error")
    assert "half of 4" in result.reasons[0].text


def test_a_child_who_reduces_only_s_clusters_is_not_cleared():
    result = assess([SOUNDS], child_but(spoon={"S": "-"}, snowman={"S": "-"}), 7)
    assert (result.outcome, codes(result)[0]) == ("review", "possible_error")


def test_a_list_that_tries_sounds_only_once_cannot_clear_two_wrong_ones():
    once = [p for p in PROMPTS if p.text not in ("sheep", "watch", "sandwich")]
    result = assess([SOUNDS], [said(prompt, {"SH": "T", "CH": "T"}) for prompt in once], 7)
    assert (result.outcome, codes(result)[0]) == ("review", "hidden_error")


def test_one_slip_on_a_doubled_sound_is_one_error():
    orange_juice = Prompt.from_phones((("AO", "R", "AH", "N", "JH"), ("JH", "UW", "S")))
    result = assess([SOUNDS], [*child(), said(orange_juice, {"JH": "CH"})], 7)
    assert [(t.tried, t.errors) for t in result.sounds if t.phone == "JH"] == [(3, 1)]


@pytest.mark.parametrize(
    ("word", "errors"), [("HH AE N D", {"N": 1, "D": 0}), ("F AO R K", {"R": 0, "K": 1})]
)
def test_no_dialect_drops_a_whole_final_cluster(word, errors):
    response = said(Prompt.from_phones((tuple(word.split()),)), dict.fromkeys(errors, "-"))
    assert {s.phone: int(s.dialect is None) for s in response.answer.sounds[2:]} == errors
