"""The roster with each child's result, as CSV in which no cell runs as a formula."""

import csv
import io
import re

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from dashboard import clock
from dashboard.storage import review
from dashboard.storage.children import Standing, standings
from dashboard.web import display
from dashboard.web.context import log_access, reading, site
from dashboard.web.lists import in_class
from edge_agent.mqtt.schemas.results import OUTCOME_TEXT

# Also after a semicolon or a line end, where some spreadsheets start a new cell.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\n]))(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_HEADINGS = (
    "Student ID", "Name", "Birth date", "Class", "Multilingual", "Consent", "Consent date",
    "Keep audio", "Keep audio date", "Progress", "Screen again on", "Made-up", "Screened on",
    "Clock in sync", "Kiosk suggested", "Model leans to", "Why", "Evidence", "Synthetic",
    "Errors on due sounds", "SLP decided", "SLP's reason", "Signed by", "Other results",
)  # fmt: skip

pages = Blueprint("spreadsheet", __name__)


@pages.get("/results.csv")
def download() -> ResponseReturnValue:
    log_access("Downloaded the spreadsheet")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADINGS)
    concerns = review.hidden_concerns(reading(), site().name)
    for row in in_class(standings(reading(), site())):
        writer.writerow(map(_as_text, _cells(row, concerns.get(row.child.id))))
    return Response(
        text.getvalue().encode("utf-8-sig"),
        mimetype="text/csv",
        headers={"Content-Disposition": "attachment"},
    )


def _cells(row: Standing, concern: review.Concern | None) -> list[object]:
    child, result = row.child, row.result
    answers = {"unknown": None}
    cells: list[object] = [
        child.student_id, child.name, child.birth_date, child.class_name, child.multilingual,
        answers.get(child.consent, child.consent), child.consent_on,
        answers.get(child.keep_audio, child.keep_audio), child.keep_audio_on,
        display.PROGRESS_TEXT[row.progress], child.rescreen_on, site().made_up,
    ]  # fmt: skip
    if result:
        cells += [
            clock.local(result.at).date(), result.clock_trusted, OUTCOME_TEXT[result.outcome],
            display.LEANING_TEXT.get(result.leaning or "") if result.outcome == "review" else None,
            result.why, result.evidence, result.synthetic,
            " ".join(map(display.ipa, result.due_errors.split())),
            result.decision and OUTCOME_TEXT[result.decision], result.decision_reason,
            result.signed_by, concern and display.CONCERN_TEXT[concern],
        ]  # fmt: skip
    return cells + [None] * (len(_HEADINGS) - len(cells))


def _as_text(cell: object) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return _FORMULA_START.sub("'", str(cell or ""))
