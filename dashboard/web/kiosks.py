"""The kiosks: their health, messages that were set aside, and starting one from here."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import delete, select

from dashboard.errors import Refused
from dashboard.fleet import health, intake, rosters
from dashboard.storage.models import Child, Kiosk, SetAside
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
from edge_agent.mqtt.schemas.codes import parse_code

pages = Blueprint("kiosks", __name__)


@pages.get("/kiosks")
@open_to("aide")
def index() -> ResponseReturnValue:
    newest = select(SetAside).filter_by(site=site().name).order_by(SetAside.id.desc()).limit(100)
    return render_template(
        "kiosks.html",
        kiosks=health.of_site(reading(), site()),
        set_aside=reading().scalars(newest).all() if may("slp") else [],
        link=parts().link,
    )


@pages.post("/kiosks/command")
@open_to("aide")
def command() -> ResponseReturnValue:
    kiosk = fetch(reading(), Kiosk, request.form.get("kiosk", 0, int))
    try:
        if "cancel" in request.form:
            log_access(f"Asked {kiosk.device} to stop")
            reply = parts().link.command(kiosk, action="cancel")
        else:
            child = _consenting_child(request.form.get("code", ""))
            log_access(f"Asked {kiosk.device} to start a screening", child.id)
            age = rosters.age_for_kiosk(child.birth_date)
            reply = parts().link.command(
                kiosk, action="start", child=child.code, age=age, consent=True
            )
        if not reply.ok:
            raise Refused(f"The kiosk declined. {reply.reason.text[:300] if reply.reason else ''}")
        flash(f"{kiosk.device} has {'stopped' if 'cancel' in request.form else 'started'}.")
    except Refused as refusal:
        flash(str(refusal), "error")
    return redirect(url_for(".index"))


def _consenting_child(typed: str) -> Child:
    try:
        code = parse_code(typed)
    except ValueError as error:
        raise Refused(f"{str(error).capitalize()}.") from None
    child = reading().scalar(select(Child).filter_by(site=site().name, code=code, on_roster=True))
    if child is None or child.consent != "yes":
        raise Refused("No child on this roster has that code and consent to be screened.")
    return child


@pages.post("/kiosks/<int:number>/forget")
def forget(number: int) -> ResponseReturnValue:
    with writing() as session:
        kiosk = fetch(session, Kiosk, number)
        session.execute(delete(Kiosk).filter_by(id=kiosk.id))
        log(session, f"Removed the kiosk {kiosk.device} from the list")
    flash("The kiosk is off the list until it is heard from again. Its results stay.")
    return redirect(url_for(".index"))


@pages.get("/set-aside/<int:number>")
def set_aside(number: int) -> ResponseReturnValue:
    message = fetch(reading(), SetAside, number)
    log_access("Opened a message that was set aside")
    text = message.payload.decode(errors="replace")
    return render_template("set_aside.html", message=message, text=text)


@pages.post("/set-aside/<int:number>/dismiss")
def dismiss(number: int) -> ResponseReturnValue:
    with writing() as session:
        intake.dismiss(session, fetch(session, SetAside, number))
        log(session, "Discarded a message that was set aside")
    flash("The message is discarded.")
    return redirect(url_for(".index"))
