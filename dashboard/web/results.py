"""The review queue, and a result's page: signing off, matching and moving."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf import FlaskForm
from wtforms import RadioField, SelectChoice
from wtforms.validators import InputRequired

from dashboard import letters
from dashboard.errors import Refused
from dashboard.storage import review
from dashboard.storage.children import standings
from dashboard.storage.models import Child, Result
from dashboard.web import display
from dashboard.web.context import fetch, log, log_access, parts, reading, site, writing
from dashboard.web.forms import lines, optional_date, refusals_on
from dashboard.web.lists import matching
from edge_agent.mqtt.schemas.results import OUTCOME_TEXT

PAGE_SIZE = 50
_CANDIDATES = 20

pages = Blueprint("results", __name__)


class SignOffForm(FlaskForm):
    decision = RadioField(
        "Your decision",
        [InputRequired("Choose one.")],
        choices=[SelectChoice(decision, OUTCOME_TEXT[decision]) for decision in letters.DEFAULTS],
    )
    reason = lines(
        "Reason", 2000, description="Needed if you differ from the kiosk. Not shown in the letter."
    )
    rescreen_on = optional_date("Screen again on")


@pages.get("/queue")
def queue() -> ResponseReturnValue:
    page = min(max(request.args.get("page", 1, int), 1), 10**6)
    unmatched = "unmatched" in request.args
    rows = review.queue(reading(), site().name, unmatched, (page - 1) * PAGE_SIZE, PAGE_SIZE + 1)
    return render_template(
        "queue.html",
        results=rows[:PAGE_SIZE],
        page=page,
        more=len(rows) > PAGE_SIZE,
        unmatched=unmatched,
    )


def page(result: Result, history: list[Result], form: SignOffForm | None = None) -> str:
    log_access("Opened a result", result.child_id)
    # A `review` comes with nothing chosen: there, the kiosk has made no suggestion.
    form = form or SignOffForm(
        decision=result.standing,
        reason=result.decision_reason,
        rescreen_on=result.child and result.child.rescreen_on,
    )
    return render_template(
        "child.html",
        child=result.child,
        result=result,
        found=result.message,
        history=history,
        concerns=review.concerns_beside(result, history),
        form=form,
    )


@pages.route("/results/<int:number>", methods=["GET", "POST"])
def show(number: int) -> ResponseReturnValue:
    result, form = fetch(reading(), Result, number), None
    if request.method == "POST":
        form = SignOffForm()
        if form.validate():
            with refusals_on(form):
                return _sign_off(number, form)
    return page(result, review.history(reading(), result.child), form)


def _sign_off(number: int, form: SignOffForm) -> ResponseReturnValue:
    with writing() as session:
        result = fetch(session, Result, number)
        if request.form.get("child") != str(result.child_id):
            raise Refused("This result has just been moved to another child. Look at it again.")
        decision = form.decision.data
        differs = (decision, form.reason.data) != (result.decision, result.decision_reason)
        if differs and request.form.get("seen", "") != str(result.signed_at or ""):
            raise Refused("This result has been signed off since you opened it. Look at it again.")
        if differs and result.decision:
            log(session, "Changed a sign-off", result.child_id)
        review.sign_off(
            session,
            result,
            decision,
            current_user.full_name,
            form.reason.data,
            form.rescreen_on.data,
        )
        agreed = decision == review.suggested(result)
        log(session, "Signed a result off" if agreed else "Overrode a result", result.child_id)
        following = review.next_to_sign(session, result.site)
    if result.child and result.child.keep_audio == "yes":
        parts().link.roster_changed(result.site)
    if "next" not in request.form:
        flash("Signed off.")
        return redirect(url_for(".show", number=number))
    flash("Signed off. This is the next in the queue." if following else "Signed off.")
    return redirect(url_for(".show", number=following.id) if following else url_for(".queue"))


@pages.route("/results/<int:number>/move", methods=["GET", "POST"])
def move(number: int) -> ResponseReturnValue:
    result = fetch(reading(), Result, number)
    if chosen := request.form.get("child", type=int):
        with writing(roster=True) as session:
            child, moving = fetch(session, Child, chosen), fetch(session, Result, number)
            if child.site != moving.site:
                abort(404)
            if moving.child_id:
                log(session, "Moved a result away from a child", moving.child_id)
            review.file_under(session, moving, child)
            log(session, "Filed a result under a child", child.id)
        flash("The result is filed under this child, and waits for your sign-off.")
        return redirect(url_for(".show", number=number))
    search, added = request.form.get("search", ""), request.args.get("child", type=int)
    rows = [row for row in standings(reading(), site()) if row.child.id != result.child_id]
    rows = sorted(
        matching(rows, search),
        key=lambda row: (
            row.child.id != added,
            row.progress == "done",
            abs(display.age_on(row.child, result.at) - result.age) if result.age else 0,
        ),
    )
    return render_template("move.html", result=result, rows=rows[:_CANDIDATES], search=search)
