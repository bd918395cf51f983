"""What leaves the dashboard on paper."""

import re
from typing import NamedTuple

from barcode.charsets.code128 import CODES, START_CODES, STOP
from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from dashboard import clock, letters
from dashboard.storage import review
from dashboard.storage.children import Standing, standings
from dashboard.storage.models import Child, Result
from dashboard.web import display
from dashboard.web.context import fetch, log_access, open_to, reading, site
from dashboard.web.lists import in_class

_QUIET_ZONE = 12
"""Blank modules on each side; Code 128 needs 10."""

pages = Blueprint("printing", __name__)


class Barcode(NamedTuple):
    width: int
    path: str
    """SVG path data, one unit high, in modules."""


@pages.app_template_filter()
def barcode(code: str) -> Barcode:
    """Code 128, set C. The library's own encoder drops a leading 99, so only its table is used."""
    symbols = [START_CODES["C"], *map(int, re.findall(r"\d\d", code))]
    symbols.append(sum(max(place, 1) * symbol for place, symbol in enumerate(symbols)) % 103)
    modules = "".join(CODES[symbol] for symbol in symbols) + STOP + "11"
    path = "".join(
        f"M{bar.start() + _QUIET_ZONE} 0h{len(bar[0])}v1h-{len(bar[0])}z"
        for bar in re.finditer("1+", modules)
    )
    return Barcode(len(modules) + 2 * _QUIET_ZONE, path)


def _rows() -> list[Standing]:
    return in_class(standings(reading(), site()))


@pages.get("/print/cards")
@open_to("aide")
def cards() -> ResponseReturnValue:
    if number := request.args.get("child", type=int):
        chosen = [fetch(reading(), Child, number)]
    else:
        chosen = [row.child for row in _rows()]
    log_access("Printed cards", number)
    consenting = [child for child in chosen if child.consent == "yes" and child.on_roster]
    return render_template("cards.html", children=consenting, without=len(chosen) - len(consenting))


@pages.get("/print/classes")
def classes() -> ResponseReturnValue:
    log_access("Printed a class list")
    concerns = review.hidden_concerns(reading(), site().name)
    return render_template("class_list.html", rows=_rows(), concerns=concerns)


@pages.get("/print/referrals")
def referrals() -> ResponseReturnValue:
    """A later screening ends a referral only once an SLP has signed that one off too."""
    log_access("Printed the referral list")
    rows = _rows()  # held, so that each result finds its child without a query
    listed = {row.child.id: at for at, row in enumerate(rows)}
    referred = [r for r in review.referrals(reading(), site().name) if r.child_id in listed]
    referred.sort(key=lambda result: listed[result.child_id or 0])
    return render_template("referrals.html", results=referred)


@pages.get("/results/<int:number>/sheet")
def sheet(number: int) -> ResponseReturnValue:
    result = fetch(reading(), Result, number)
    log_access("Printed a child's sheet", result.child_id)
    concerns = review.concerns_beside(result, review.history(reading(), result.child))
    return render_template(
        "sheet.html", result=result, child=result.child, found=result.message, concerns=concerns
    )


@pages.get("/results/<int:number>/letter")
def letter(number: int) -> ResponseReturnValue:
    result = fetch(reading(), Result, number)
    review.check_letter(result, review.history(reading(), result.child))
    log_access("Printed a letter", result.child_id)
    return _letters([result], unsigned=0)


@pages.get("/print/letters")
def all_letters() -> ResponseReturnValue:
    log_access("Printed letters")
    rows = _rows()
    results = [row.result for row in rows if row.result and row.in_round]
    # An earlier result that still waits may be the more worrying one.
    waiting = review.children_waiting(reading(), site().name)
    signed = [result for result in results if result.decision and result.child_id not in waiting]
    return _letters(signed, unsigned=len(results) - len(signed))


def _letters(results: list[Result], unsigned: int) -> str:
    templates = letters.templates(reading(), site().name)
    written = [
        (result, letters.fill(templates[result.decision], _placeholders(result, result.child)))
        for result in results
        if result.decision and result.child
    ]
    return render_template(
        "letters.html", letters=written, unsigned=unsigned, close=letters.FIXED_CLOSE
    )


def _placeholders(result: Result, child: Child) -> dict[str, str]:
    again = child.rescreen_on
    planned = again and clock.start_of(again) > result.at
    about = "" if result.clock_trusted else "or before "
    return {
        "child": child.name,
        "class": child.class_name,
        "school": site().title or "school",
        "screened_on": about + display.day(result.at),
        "slp": result.signed_by or "",
        "screen_again": f"We plan to screen again around {display.day(again)}." if planned else "",
    }
