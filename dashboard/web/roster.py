"""Importing a roster: upload, preview, confirm."""

from typing import get_args

from flask import Blueprint, Response, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from dashboard.errors import Refused
from dashboard.roster import sheets
from dashboard.roster.plan import Action, apply_plan, make_plan
from dashboard.storage.models import Site
from dashboard.web.context import log, parts, reading, site, writing
from dashboard.web.staging import Staged

EXAMPLE = (
    "Student ID,First name,Last name,Birth date,Class,Consent,Consent date,Keep audio,"
    "Keep audio date,Multilingual\r\n"
)

pages = Blueprint("roster", __name__)


@pages.route("/roster", methods=["GET", "POST"])
def upload() -> ResponseReturnValue:
    if request.method == "GET":
        return render_template("roster_upload.html", sheets=sheets)
    try:
        if not (file := request.files.get("file")):
            raise Refused("Choose a file.")
        table = sheets.read_table(file.read())
    except Refused as refusal:
        return render_template("roster_upload.html", sheets=sheets, error=str(refusal)), 400
    return _preview(parts().staging.put(current_user.username, site().name, table))


@pages.post("/roster/import")
def confirm() -> ResponseReturnValue:
    staged = parts().staging.get(current_user.username, request.form.get("upload", ""))
    if staged is None:
        flash("That upload is no longer here. Choose the file again.", "error")
        return redirect(url_for(".upload"))
    g.site = reading().get_one(Site, staged.site)
    if "import" not in request.form:
        return _preview(staged)
    with writing(roster=True) as session:
        plan = make_plan(session, staged.site, staged.table, request.form)
        counts = plan.counts
        apply_plan(session, parts().database.ledger, staged.site, plan)
        summary = (
            f"{counts['new']} new, {counts['changed']} changed, {counts['same']} unchanged, "
            f"{counts['error']} left out"
        )
        log(session, f"Imported a roster: {summary}")
        changed = [step.child.id for step in plan.steps if step.child and step.changes]
        for child_id in changed:
            log(session, "Changed a child by import", child_id)
    parts().staging.drop(current_user.username)
    flash(f"Imported: {summary}.")
    return redirect(url_for("children.index"))


def _preview(staged: Staged) -> str:
    plan = make_plan(reading(), staged.site, staged.table, request.form)
    urgency = get_args(Action)
    steps = sorted(
        plan.steps,
        key=lambda step: min(urgency.index(step.action), 1.5 if step.entry.warnings else 9),
    )
    return render_template("roster_preview.html", plan=plan, steps=steps, staged=staged)


@pages.get("/roster/blank.csv")
def blank() -> ResponseReturnValue:
    return Response(EXAMPLE, mimetype="text/csv", headers={"Content-Disposition": "attachment"})
