"""What the pages say and do, on both databases."""

import csv
import html
import io
import json
import re
from datetime import date, timedelta

import numpy as np
import pytest
import zxingcpp
from hypothesis import example, given
from hypothesis import strategies as st

from dashboard import letters
from dashboard.errors import Refused
from dashboard.storage import review
from dashboard.storage.models import AuditEntry, Child, Result
from dashboard.web.printing import barcode
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.control import Status
from edge_agent.mqtt.schemas.results import Answer, Reason, Sound
from tests.support.school import YEAR

MARKUP = "<script>{{7*7}}$slp</script>"
PAGES = (
    "/ /queue /queue?unmatched=1 /children /children?progress=done /children/1 /children/1/edit "
    "/children/new /children/1/erase /results/2 /results/3 /results/3/move /results/3/erase "
    "/results/1/sheet /results/3/sheet /results/1/letter /reports /print/cards /print/classes "
    "/print/referrals /print/letters /kiosks /set-aside/1 /settings /letters/no_concern /roster "
    "/letters/follow_up /letters/could_not_screen /accounts /audit /sites /sites/new /password"
)


def edit(slp, child, **changes):
    form = slp.get(f"/children/{child.id}/edit")
    fields = {
        "seen": re.search(r'name="seen" value="([^"]*)"', form)[1],
        "name": child.name,
        "birth_date": child.birth_date,
        "on_roster": "y",
        "consent": child.consent,
        "keep_audio": child.keep_audio,
    }
    return slp.post(f"/children/{child.id}/edit", **fields | changes)


def test_every_page_keeps_text_as_text_and_to_the_wording_rules(slp, records):
    child = records.child(MARKUP, notes=MARKUP, class_name=MARKUP, student_id=MARKUP)
    said = [Reason(code="x", text=MARKUP)]
    records.sign(records.result(child.code, "fronting", reasons=said), "follow_up", reason=MARKUP)
    records.result(child.code, "noisy", reasons=said)
    records.result(None, "unclear", age=None, answers=[Answer(text=MARKUP, status="skipped")])
    records.receive(MARKUP.encode())
    records.receive(Status(online=True, software=MARKUP, problems=said), kind="status")
    for path in PAGES.split():
        page = slp.get(path)
        assert "<script>" not in page, path
        assert not re.search(
            r"(?i:\b(normal|fail|diagnos|severe|validated))|None\b(?! (for|has))", page
        ), path
        assert not re.search(r'(href|action|src)="[^"]*(\d{4}-\d{4}|script|//)', page), path
    assert page.count("<h1>") == 1
    assert slp.get("/results/1/letter").count(html.escape(MARKUP)) == 3
    logged = "".join(entry.action for entry in records.all(AuditEntry))
    assert "script" not in logged
    assert child.code not in logged


def test_a_result_shows_all_that_it_rests_on(slp, records):
    child = records.child(multilingual=True)
    marked = Sound(phone="K", verdict="error", heard="T", position="initial", judge="slp")
    answers = [Answer(text="cat", status="scored", imitated=True, sounds=[marked])]
    result = records.result(child.code, "fronting", clock_synced=False, age=4.0, answers=answers)
    for path in (f"/children/{child.id}", f"/results/{result.id}/sheet"):
        page = slp.get(path)
        for words in (
            "simulated errors in real speech", "1 by the SLP", "k→t<sup>SLP</sup>", "Imitated",
            "Lisps", "clock was not in sync", "Synthetic", "Multilingual: take care", "Fronting",
            "Scored for age 4;0", "3;11",
        ):  # fmt: skip
            assert words in page
    assert "Multilingual: take care" in slp.get("/queue")


def test_a_letter_waits_for_the_sign_off_and_follows_it(slp, records):
    child = records.child()
    path = f"/results/{records.result(child.code, 'fronting').id}"
    slp.get(f"{path}/letter", 400)
    assert child.name not in slp.get("/print/letters")
    assert "Give a reason" in slp.post(path, decision="no_concern", child=child.id)
    assert "just been moved" in slp.post(path, decision="follow_up", child=child.id + 1)
    again = date.today() + timedelta(days=90)
    slp.post(path, decision="no_concern", reason="Has a cold.", rescreen_on=again, child=child.id)
    assert "“Normal”" in slp.post("/letters/no_concern", body="Normal speech.")
    slp.post("/letters/no_concern", body="Hello $child. $screen_again")
    letter = slp.get(f"{path}/letter")
    assert "Hello Ada Example. We plan to screen again" in letter
    assert "No speech-sound concerns noted today" in letter
    assert "not a disorder" in letter
    assert "cold" not in letter


def test_no_all_clear_goes_out_while_a_follow_up_waits(slp, records):
    child = records.child()
    worrying = records.result(child.code, "fronting")
    records.sign(clear := records.result(child.code), "no_concern")
    assert child.name not in slp.get("/print/letters")
    assert "still waits" in slp.get(f"/results/{clear.id}/letter", 400)
    assert "still waits for an SLP" in slp.get(f"/children/{child.id}")
    records.sign(worrying, "no_concern", reason="Another child spoke.")
    assert child.name in slp.get("/print/letters")
    assert child.name in slp.get(f"/results/{clear.id}/letter")


def test_no_letter_gives_a_decision_that_a_later_one_replaced(slp, records):
    child = records.child()
    records.sign(clear := records.result(child.code), "no_concern")
    records.sign(worrying := records.result(child.code, "fronting"), "follow_up")
    assert "later screening" in slp.get(f"/results/{clear.id}/letter", 400)
    assert "Follow-up with an SLP" in slp.get(f"/results/{worrying.id}/letter")


def test_a_later_all_clear_hides_no_concern_in_a_list_or_on_paper(slp, records):
    child = records.child()
    worrying, clear = records.result(child.code, "fronting"), records.result(child.code)
    paths = ["/children", "/print/classes", "/results.csv", f"/children/{child.id}"]
    paths.append(f"/results/{clear.id}/sheet")
    for path in paths:
        assert "Another result still waits" in slp.get(path), path
    records.sign(worrying, "follow_up")
    for path in paths:
        assert "On the referral list" in slp.get(path), path
    records.sign(clear, "no_concern", reason="Another child spoke the first time.")
    for path in paths:
        assert not re.search("still waits|On the referral list", slp.get(path)), path


def test_a_stale_page_does_not_overwrite_a_sign_off(slp, records):
    child = records.child()
    result = records.result(child.code)
    path, form = f"/results/{result.id}", {"decision": "no_concern", "child": child.id}
    records.sign(result, "follow_up", reason="I heard a lisp.")
    refusal = slp.post(path, **form)
    assert "has been signed off since" in refusal
    assert records.one(Result).decision == "follow_up"
    slp.post(path, **form, seen=re.search(r'name="seen" value="([^"]*)"', refusal)[1])
    assert records.one(Result).decision == "no_concern"
    assert "Changed a sign-off" in slp.get("/audit")


def test_lists_mark_a_result_scored_for_another_age_and_give_the_leaning(slp, records):
    records.result(records.child().code, "unclear", age=4.0, leaning="follow_up")
    assert "Scored for age 4;0" in slp.get("/queue")
    [row] = csv.DictReader(io.StringIO(slp.get("/results.csv")))
    assert row["Model leans to"] == "follow-up"


@pytest.mark.parametrize(
    "body",
    ["${child.__class__}", "$secret", "5 $", "failed", "PASSED", "a mild case", "has a disorder",
     "we diagnose", "clinically\nvalidated", "\uff4eormal", ""],
)  # fmt: skip
def test_a_template_is_refused(body):
    with pytest.raises(Refused):
        letters.check(body)


def test_the_standard_letters_and_honest_wording_are_accepted():
    for body in [*letters.DEFAULTS.values(), letters.FIXED_CLOSE, "This is not a diagnosis. $$0"]:
        letters.check(body)


def test_the_spreadsheet_runs_no_formula_and_imports_again(slp, records):
    child = records.child("=cmd|x", class_name="a;@SUM(1)", student_id="+1")
    records.sign(records.result(child.code), "follow_up", reason="-2\n=3")
    records.child("Zoë")
    text = slp.get("/results.csv").lstrip("\ufeff")
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert records.plan(text).steps[0].action == "same"


@given(st.from_regex(r"[1-9][0-9]{11}", fullmatch=True))
@example("991256023054")
@example("999999999999")
def test_any_code_makes_a_barcode_that_scans(digits):
    bars = barcode(digits)
    line = np.full(bars.width, 255, np.uint8)
    for start, width in re.findall(r"M(\d+) 0h(\d+)", bars.path):
        line[int(start) : int(start) + int(width)] = 0
    assert zxingcpp.read_barcode(np.tile(line.repeat(3), (40, 1))).text == digits


def test_a_withdrawal_is_dated_logged_and_not_overwritten_by_a_stale_form(slp, records):
    child = records.child(consent_on=date(2025, 1, 1))
    edit(slp, child, consent="no", consent_on="2025-01-01")
    assert (records.one(Child).consent, records.one(Child).consent_on) == (
        "withdrawn",
        date.today(),
    )
    assert "Consent to screen: withdrawn" in slp.get("/audit")
    assert "just changed" in edit(slp, child, seen="")
    assert "0 cards" in slp.get("/print/cards")
    assert "No consent on record" in slp.get(f"/results/{records.result(child.code).id}")


def test_a_walk_in_is_added_as_a_new_child_and_matched(slp, records):
    result = records.result(new_code(), walk_in=True)
    details = {"name": "New\0Child", "birth_date": f"{YEAR}-01-01", "on_roster": "y"}
    details |= {"consent": "yes", "keep_audio": "unknown"}
    assert "Whose result" in slp.post(f"/children/new?result={result.id}", **details)
    assert "name and birth date" in slp.post("/children/new", **details)
    child = records.one(Child)
    for search in ("chi new", child.code.replace("-", "")):
        assert "New Child" in slp.post(f"/results/{result.id}/move", search=search)
    assert "New Child" not in slp.post("/children", search="someone else")
    slp.post(f"/results/{result.id}/move", child=child.id)
    assert records.progress() == {"New Child": "done"}


def test_export_then_erase_with_confirmation(slp, records):
    child = records.child("Zebedee")
    records.result(child.code, "fronting")
    preview = slp.upload(f"Name,DOB\nZebedee,{child.birth_date}\n".encode())
    exported = json.loads(slp.post(f"/children/{child.id}/export"))
    assert exported["child"]["name"] == "Zebedee"
    assert exported["screenings"][0]["result"]["outcome"] == "follow_up"
    assert "Nothing was erased" in slp.post(f"/children/{child.id}/erase", confirm="yes")
    assert "overwritten" in slp.post(f"/children/{child.id}/erase", confirm="ERASE")
    assert records.all(Child) == records.all(Result) == []
    assert "An erased child" in slp.get("/audit")
    staged = re.search(r'name="upload" value="([^"]+)"', preview)[1]
    assert "no longer here" in slp.post("/roster/import", upload=staged)
    slp.get(f"/children/{child.id}", 404)


def test_the_preview_asks_before_an_undated_yes_replaces_a_no(slp, records):
    child = records.child(consent="no", consent_on=date.today())
    for ticked, consent in (({}, "no"), ({"newer": "on"}, "yes")):
        preview = slp.upload(f"Name,DOB,Consent\n{child.name},{child.birth_date},yes\n".encode())
        assert 'type="checkbox" name="newer">' in preview
        staged = re.search(r'name="upload" value="([^"]+)"', preview)[1]
        slp.post("/roster/import", upload=staged, **{"import": 1}, **ticked)
        assert records.one(Child).consent == consent


def test_bad_input_gets_a_page_that_says_why(slp):
    assert "No header row" in slp.upload(b"a,b\n1,2\n", 400)
    assert "5 MB" in slp.upload(b"a" * 6_000_000, 413)
    slp.get(f"/children/{10**30}", 404)
    slp.get(f"/print/cards?child=-{10**30}", 404)
    for path in ("/queue", "/children", "/audit"):
        slp.get(f"{path}?page={10**30}&class=%00&progress=%00&endpoint=x")
    slp.post("/backup")
    assert slp.response.data.startswith(b"SQLite format 3")


def test_an_error_logs_no_name(slp, records, monkeypatch, caplog):
    def fail(session, child):
        raise ValueError(child.name)

    monkeypatch.setattr(review, "history", fail)
    slp.get(f"/children/{records.child('Zebedee').id}", 500)
    assert "ValueError" in caplog.text
    assert "Zebedee" not in caplog.text
