"""A site's own settings: its name, the round of screening and the letters."""

from datetime import date

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms.validators import Regexp

from dashboard import letters
from dashboard.errors import Refused
from dashboard.storage import children
from dashboard.storage.models import Decision, LetterTemplate, Site
from dashboard.web import display
from dashboard.web.context import log, open_to, reading, site, writing
from dashboard.web.forms import line, lines, optional_date, refusals_on

pages = Blueprint("settings", __name__)


class SiteForm(FlaskForm):
    title = line("School’s name", 120, description="As letters should show it.")
    round_start = optional_date(
        "This round of screening began on",
        description="Children last screened before this day count as left to screen.",
    )


class NewSiteForm(FlaskForm):
    title = line("School’s name", 120, required=True)
    name = line(
        "Site name",
        64,
        Regexp(r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", message="Use letters, digits and . _ - only."),
        required=True,
        description="As given to its kiosks when they are enrolled, such as oak-lane.",
    )


class LetterForm(FlaskForm):
    body = lines("Text", letters.MAX_LENGTH, render_kw={"rows": 16})


@pages.route("/settings", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    form = SiteForm(obj=site())
    if form.validate_on_submit():
        with refusals_on(form), writing() as records:
            if not date(2000, 1, 1) <= (form.round_start.data or date.today()) <= date.today():
                raise Refused("The round must have begun by today.")
            form.populate_obj(records.get_one(Site, site().name))
            log(records, "Changed the site's settings")
            flash("Saved.")
            return redirect(url_for(".index"))
    return render_template("settings.html", form=form, decisions=letters.DEFAULTS)


@pages.route(
    "/letters/<any(no_concern, follow_up, could_not_screen):decision>", methods=["GET", "POST"]
)
def letter(decision: Decision) -> ResponseReturnValue:
    form = LetterForm(body=letters.templates(reading(), site().name)[decision])
    if form.validate_on_submit():
        body = letters.DEFAULTS[decision] if "standard" in request.form else form.body.data
        with refusals_on(form), writing() as records:
            letters.check(body)
            records.merge(LetterTemplate(site=site().name, decision=decision, body=body))
            log(records, f"Changed the letter for {decision}")
            flash("The letter is saved.")
            return redirect(url_for(".letter", decision=decision))
    return render_template("letter_template.html", form=form, decision=decision, letters=letters)


@pages.route("/sites", methods=["GET", "POST"])
@open_to("aide")
def switch() -> ResponseReturnValue:
    choices = display.sites()
    if request.method == "POST" and request.form.get("site") in [one.name for one in choices]:
        session["site"] = request.form["site"]
        return redirect(url_for("overview.today"))
    return render_template("sites.html", choices=choices)


@pages.route("/sites/new", methods=["GET", "POST"])
@open_to("manager")
def new_site() -> ResponseReturnValue:
    form = NewSiteForm()
    if form.validate_on_submit():
        with refusals_on(form), writing() as records:
            if records.get(Site, form.name.data):
                raise Refused("There is a site of that name already.")
            children.ensure_site(records, form.name.data).title = form.title.data
            log(records, f"Added the site {form.name.data}")
            session["site"] = form.name.data
            return redirect(url_for("overview.today"))
    return render_template("new_site.html", form=form)
