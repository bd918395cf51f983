"""A child's records: handing them over, and erasing them."""

import json
import zlib

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from dashboard.storage import erasure, review
from dashboard.storage.models import AuditEntry, Base, Child, Result, Site
from dashboard.web.context import fetch, log, log_access, parts, reading, writing

pages = Blueprint("erasing", __name__)


@pages.post("/children/<int:number>/export")
def export(number: int) -> ResponseReturnValue:
    child = fetch(reading(), Child, number)
    log_access("Exported a child's records", child.id)
    signing = ("decision", "decision_reason", "signed_by", "signed_at")
    entries = select(AuditEntry).filter_by(child_id=child.id).order_by(AuditEntry.at)
    records = {
        "format": 1,
        "times": "UTC, where no zone is given",
        "child": _columns(child) | {"codes": erasure.codes_of(reading(), child)},
        "screenings": [
            {name: getattr(result, name) for name in signing}
            | {"result": _without_another_code(result)}
            for result in review.history(reading(), child)
        ],
        "audit": [_columns(entry) for entry in reading().scalars(entries)],
    }
    return Response(
        json.dumps(records, default=str, ensure_ascii=False, indent=1),
        mimetype="application/json",
        headers={"Content-Disposition": f"attachment; filename=child-{child.id}.json"},
    )


def _columns(row: Base) -> dict[str, object]:
    return {column.name: getattr(row, column.name) for column in row.__table__.columns}


def _without_another_code(result: Result) -> dict[str, object]:
    message = json.loads(zlib.decompress(result.payload))
    return message | {"child": None} if result.misfiled else message


def _confirmed() -> bool:
    confirmed = request.form.get("confirm", "").strip().casefold() == "erase"
    if request.method == "POST" and not confirmed:
        flash("Nothing was erased. Type ERASE to confirm.", "error")
    return confirmed


@pages.route("/children/<int:number>/erase", methods=["GET", "POST"])
def child(number: int) -> ResponseReturnValue:
    if not _confirmed():
        shown = fetch(reading(), Child, number)
        count = len(review.history(reading(), shown))
        return render_template("erase.html", child=shown, count=count)
    with writing() as session:
        erasure.erase_child(session, parts().database.ledger, fetch(session, Child, number))
        log(session, "Erased a child", number)
        # The child's card may have been used at another site's kiosk.
        sites = session.scalars(select(Site.name).filter_by(erasure_version=None)).all()
    for name in sites:
        parts().link.roster_changed(name)
    parts().staging.clear()
    return _overwrite()


@pages.route("/results/<int:number>/erase", methods=["GET", "POST"])
def result(number: int) -> ResponseReturnValue:
    if not _confirmed():
        return render_template("erase.html", result=fetch(reading(), Result, number))
    with writing(roster=True) as session:
        doomed = fetch(session, Result, number)
        log(session, "Erased a result", doomed.child_id)
        erasure.erase_result(session, parts().database.ledger, doomed)
    return _overwrite()


def _overwrite() -> ResponseReturnValue:
    reading().close()  # an open reader would hold the old pages
    if parts().database.scrub():
        flash("Erased and overwritten here. Each kiosk below says when it has done the same.")
    else:
        flash(
            "Erased, but another program has the database open, so old copies remain on the disk "
            "until it is closed and the dashboard is restarted.",
            "error",
        )
    return redirect(url_for("kiosks.index"))
