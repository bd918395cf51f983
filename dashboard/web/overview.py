"""How the week is going: progress, and the plots."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from dashboard.fleet import health
from dashboard.storage.children import Standing, roll_call, standings
from dashboard.storage.models import Result
from dashboard.web import display
from dashboard.web.context import open_to, parts, reading, site

pages = Blueprint("overview", __name__)


@pages.get("/")
@open_to("aide")
def today() -> ResponseReturnValue:
    rows = roll_call(reading(), site())
    by_class: dict[str, Counter[str]] = defaultdict(Counter)
    for progress, row in rows:
        by_class[row.class_name][progress] += 1
    return render_template(
        "today.html",
        totals=Counter(progress for progress, _ in rows),
        by_class=by_class,
        retries=[row for progress, row in rows if progress == "another_try"],
        kiosks=health.of_site(reading(), site()),
        link=parts().link,
    )


@pages.get("/reports")
def reports() -> ResponseReturnValue:
    rows = standings(reading(), site())
    screened = [row for row in rows if row.in_round]
    results = [row.result for row in screened if row.result]
    return render_template(
        "reports.html",
        classes=list(dict.fromkeys(row.child.class_name for row in rows)),
        results=results,
        by_class=_outcomes(screened, lambda row: row.child.class_name or "No class"),
        by_age=_outcomes(sorted(screened, key=_years), lambda row: f"{_years(row)} years"),
        by_sound=_sound_errors(
            result for result in results if result.outcome != "could_not_screen"
        ),
    )


def _years(row: Standing) -> int:
    return int(display.age_on(row.child, row.result.at if row.result else None))


def _outcomes(rows: list[Standing], label: Callable[[Standing], str]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.result:
            counts[label(row)][row.result.standing] += 1
    return counts


def _sound_errors(results: Iterable[Result]) -> dict[str, Counter[str]]:
    """For each sound with errors, the children who tried it and who erred. Most errors first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        for kind in ("tried_sounds", "due_errors", "early_errors"):
            for phone in getattr(result, kind).split():
                counts[phone][kind] += 1
    wrong = {phone: n["due_errors"] + n["early_errors"] for phone, n in counts.items()}
    return {phone: counts[phone] for phone, errors in Counter(wrong).most_common() if errors}
