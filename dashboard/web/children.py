"""The list of children, and each child's details."""

from datetime import date

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import BooleanField, DateField, SelectChoice, SelectField
from wtforms.validators import InputRequired

from dashboard.errors import Refused
from dashboard.roster.entries import CONSENT_NAMES, MAX_LABEL, MAX_NAME
from dashboard.storage import children, review
from dashboard.storage.children import Standing
from dashboard.storage.models import Child
from dashboard.text import name_key
from dashboard.web import display, results
from dashboard.web.context import (
    fetch,
    log,
    log_access,
    may,
    open_to,
    parts,
    reading,
    site,
    writing,
)
from dashboard.web.forms import line, lines, optional_date, refusals_on
from dashboard.web.lists import in_class, matching

PAGE_SIZE = 500
_ANSWERS = [SelectChoice(*answer) for answer in display.CONSENT_TEXT.items()]
_DETAILS = (
    "name", "birth_date", "class_name", "student_id", "multilingual", "notes", "rescreen_on",
    "on_roster",
)  # fmt: skip

pages = Blueprint("children", __name__)


class ChildForm(FlaskForm):
    name = line("Name", MAX_NAME, required=True)
    birth_date = DateField("Birth date", [InputRequired()])
    class_name = line("Class", MAX_LABEL)
    student_id = line("Student ID", MAX_LABEL)
    multilingual = BooleanField("Speaks or hears another language at home")
    on_roster = BooleanField("On the roster (clear this when the child leaves)", default=True)
    consent = SelectField(CONSENT_NAMES["consent"], choices=_ANSWERS)
    consent_on = optional_date("Date of that answer", description="Today, unless you give another.")
    keep_audio = SelectField(CONSENT_NAMES["keep_audio"], choices=_ANSWERS)
    keep_audio_on = optional_date("Date of the answer on audio")
    rescreen_on = optional_date("Screen again on")
    notes = lines("Notes", 4000, description="For SLPs only. Never sent to a kiosk.")


@pages.route("/children", methods=["GET", "POST"])
@open_to("aide")
def index() -> ResponseReturnValue:
    """A search is posted, so that no name gets into an address."""
    search, progress = request.form.get("search", ""), request.args.get("progress")
    former = may("slp") and (bool(search) or progress == "former")
    everyone = children.standings(reading(), site(), former)
    rows: list[Standing] = [
        row
        for row in matching(in_class(everyone), search)
        if progress in (None, row.progress if row.child.on_roster else "former")
    ]
    page = max(request.args.get("page", 1, int), 1)
    return render_template(
        "children.html",
        rows=rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        total=len(rows),
        page=page,
        more=len(rows) > page * PAGE_SIZE and not search,
        classes=list(dict.fromkeys(row.child.class_name for row in everyone)),
        search=search,
        concerns=review.hidden_concerns(reading(), site().name) if may("slp") else {},
    )


@pages.get("/children/<int:number>")
def show(number: int) -> ResponseReturnValue:
    child = fetch(reading(), Child, number)
    history = review.history(reading(), child)
    if history:
        return results.page(next(result for result in history if result.current), history)
    log_access("Opened a child's page", child.id)
    return render_template("child.html", child=child, result=None, history=[])


@pages.route("/children/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    form = ChildForm()
    if form.validate_on_submit():
        with refusals_on(form), writing(roster=True) as session:
            child = children.new_child(site().name, form.name.data, form.birth_date.data)
            _save(session, form, child)
            log(session, "Added a child", child.id)
            flash("The child is on the roster.")
            if walk_in := request.args.get("result", type=int):
                return redirect(url_for("results.move", number=walk_in, child=child.id))
            return redirect(url_for(".show", number=child.id))
    return render_template("child_form.html", form=form, child=None)


@pages.route("/children/<int:number>/edit", methods=["GET", "POST"])
def edit(number: int) -> ResponseReturnValue:
    child = fetch(reading(), Child, number)
    form = ChildForm(obj=child)
    if form.validate_on_submit():
        with refusals_on(form), writing(roster=True) as session:
            changing = fetch(session, Child, number)
            if request.form.get("seen", "") != str(changing.consents_set_at or ""):
                raise Refused(
                    "Someone has just changed this child's consents. Open the form again."
                )
            _save(session, form, changing)
            log(session, "Changed a child's details", number)
            flash("Saved. Each kiosk learns of it when it next connects.")
            return redirect(url_for(".show", number=number))
    return render_template("child_form.html", form=form, child=child)


def _save(session: Session, form: ChildForm, child: Child) -> None:
    if form.birth_date.data != child.birth_date or child.id is None:
        children.check_birth_date(form.birth_date.data)
    if form.on_roster.data and not child.on_roster:
        children.check_room(session, child.site, 1)
    for day in (form.consent_on.data, form.keep_audio_on.data):
        if day and day > date.today():
            raise Refused("A consent cannot be dated in the future.")
    if form.rescreen_on.data != date.today():  # today asks for another screening at once
        review.check_rescreen(child, form.rescreen_on.data)
    _refuse_twin(session, form, child)
    for name in _DETAILS:
        setattr(child, name, form[name].data)
    session.add(child)
    session.flush()
    for kind, label in CONSENT_NAMES.items():
        before, answer, day = getattr(child, kind), form[kind].data, form[f"{kind}_on"].data
        # The date that the form came with belongs to the old answer.
        day = None if day == getattr(child, f"{kind}_on") else day
        if answer == "unknown" and before in ("yes", "withdrawn"):
            answer = "no"
        children.set_consent(parts().database.ledger, child, kind, answer, day)
        if getattr(child, kind) != before:
            log(session, f"{label}: {display.CONSENT_TEXT[getattr(child, kind)].lower()}", child.id)


def _refuse_twin(session: Session, form: ChildForm, child: Child) -> None:
    others = select(Child).filter(Child.site == child.site, Child.id != (child.id or 0))
    student_id = form.student_id.data
    new_id = student_id not in ("", child.student_id)
    if new_id and session.scalar(others.filter_by(student_id=student_id)):
        raise Refused("Another child has that student ID.")
    for other in session.scalars(others.filter_by(birth_date=form.birth_date.data)):
        same_name = name_key(other.name) == name_key(form.name.data)
        if same_name and not (student_id or other.student_id):
            raise Refused("Another child has that name and birth date. Give each a student ID.")
