"""A school extends the shipped model to its five-year-olds, here synthetic ones."""

import soxr

from demo.children import CHILDREN
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import RosterChild
from edge_agent.screening.panel import Panel
from edge_agent.screening.wordlist import load_word_list
from tests.support import run_cli
from tests.support.kiosk import PIN, WORDS

SCHOOL = ["no_concern", "follow_up"] * 5 + [None]
"""Each child's sign-off. The last has none yet."""


def name_all(booth, voice, rate):
    while booth.view["phase"] != "confirming":
        booth.answer(soxr.resample(voice[list(WORDS)[booth.view["index"]]], 16_000, rate))


def test_from_marks_at_the_kiosk_to_a_bundle_for_their_age(booth, tmp_path):
    texts = [item.prompt.text for item in load_word_list().items]
    voices = [dict(zip(texts, child.answers(), strict=True)) for child in CHILDREN]
    children = [
        RosterChild(code=new_code(), age=5.5, consent=True, keep_audio=True) for _ in SCHOOL
    ]
    booth.send_roster(children=children)
    booth.agent.panel = Panel.load()
    booth.do("unlock", pin=PIN)
    booth.do("choose_marking", on=True)
    for number, child in enumerate(children):
        fronts, rate = SCHOOL[number] == "follow_up", 15_400 + 120 * number
        booth.begin(child.code)
        name_all(booth, voices[fronts], rate)
        for word in booth.view["marks"]:
            for sound in word["sounds"]:
                verdict = "error" if fronts and sound["symbol"] in "kg" else "correct"
                mark = {"verdict": verdict}
                booth.do("mark", index=word["index"], places=[sound["place"]], mark=mark)
        booth.do("confirm", child_only=True)
        booth.step()
    assert "age_range" in [reason.code for reason in booth.journal.recent()[0].reasons]
    signed = zip(children, SCHOOL, strict=True)
    booth.send_roster(children=[c.model_copy(update={"sign_off": s}) for c, s in signed])

    corpus, bundle = tmp_path / "corpus", tmp_path / "bundle"
    run_cli("export", corpus, "--state-dir", booth.settings.state_dir)
    options = ["--recipe", "articulation", "--evidence", "clinical", "--out", bundle]
    run_cli("train", corpus / "manifest.csv", *options)

    booth.agent.panel = Panel.load([bundle])
    info = booth.agent.panel.scorers[0].bundle.info
    assert (info.ages.min, info.ages.max, info.tasks) == (5, 5, ["words"])
    assert info.metrics.speaker.speakers == {"typical": 5, "affected": 5}
    assert info.parameters["marks"] > 150
    assert not any(child.code in (bundle / "MODEL_CARD.md").read_text() for child in children)
    booth.begin(booth.enrol(age=5.2))
    name_all(booth, voices[1], 16_000)
    booth.do("confirm", child_only=True)
    result = booth.journal.recent()[0]
    reasons = [reason.code for reason in result.reasons]
    # Their age is now covered, but ten children are too few for the gate.
    assert ("age_range" in reasons, "few_speakers" in reasons) == (False, True)
    assert (result.outcome, result.leaning) == ("review", "follow_up")
