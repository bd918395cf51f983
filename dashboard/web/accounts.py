"""Accounts, the audit log and backups: for an SLP who is not limited to one site."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf import FlaskForm
from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import RadioField, SelectChoice, SelectField

from dashboard.errors import Refused
from dashboard.storage import accounts, backup
from dashboard.storage.models import Account, AuditEntry, Child
from dashboard.web import display
from dashboard.web.context import log, log_access, open_to, parts, reading, writing
from dashboard.web.forms import line, refusals_on
from dashboard.web.signin import USERNAME

PAGE_SIZE = 100

pages = Blueprint("accounts", __name__)


class AccountForm(FlaskForm):
    full_name = line("Name", 120, required=True)
    username = line("Username", 64, USERNAME, required=True)
    role = RadioField(
        "Role",
        choices=[
            SelectChoice(
                "aide", "Aide: sees who is left, prints cards, starts kiosks. Sees no results."
            ),
            SelectChoice("slp", "SLP: sees everything, and signs results off."),
        ],
        default="aide",
    )
    site = SelectField("Site", description="An SLP with all sites also manages accounts.")


@pages.route("/accounts", methods=["GET", "POST"])
@open_to("manager")
def index() -> ResponseReturnValue:
    form = AccountForm(site=display.site().name)
    form.site.choices = [SelectChoice(s.name, display.site_title(s)) for s in display.sites()]
    form.site.choices.append(SelectChoice("", "All sites"))
    if form.validate_on_submit():
        with refusals_on(form), writing() as session:
            account = accounts.create(
                session,
                form.username.data,
                form.full_name.data,
                form.role.data,
                form.site.data or None,
            )
            log(session, f"Added the account {account.username} ({account.role})")
            return _link_page(session, account)
    everyone = reading().scalars(select(Account).order_by(Account.username)).all()
    return render_template("accounts.html", form=form, accounts=everyone)


def _link_page(session: Session, account: Account) -> str:
    link = url_for("signin.welcome", token=accounts.issue_link(session, account), _external=True)
    return render_template("account_link.html", account=account, link=link)


def _other_account(session: Session, number: int) -> Account:
    if number == current_user.number:
        raise Refused("You cannot do that to your own account.")
    return (session.get(Account, number) if number < 2**31 else None) or abort(404)


@pages.post("/accounts/<int:number>/link")
@open_to("manager")
def new_link(number: int) -> ResponseReturnValue:
    with writing() as session:
        account = _other_account(session, number)
        log(session, f"Made a sign-in link for {account.username}")
        return _link_page(session, account)


@pages.post("/accounts/<int:number>/remove")
@open_to("manager")
def remove(number: int) -> ResponseReturnValue:
    with writing() as session:
        account = _other_account(session, number)
        log(session, f"Removed the account {account.username}")
        session.delete(account)
    flash("The account is removed and signed out.")
    return redirect(url_for(".index"))


@pages.get("/audit")
@open_to("manager")
def audit() -> ResponseReturnValue:
    page = min(max(request.args.get("page", 1, int), 1), 10**6)
    query = select(AuditEntry, Child.name).outerjoin(Child, Child.id == AuditEntry.child_id)
    query = query.order_by(AuditEntry.at.desc()).offset((page - 1) * PAGE_SIZE)
    rows = reading().execute(query.limit(PAGE_SIZE + 1)).all()
    return render_template(
        "audit.html", rows=rows[:PAGE_SIZE], page=page, more=len(rows) > PAGE_SIZE
    )


@pages.post("/backup")
@open_to("manager")
def download_backup() -> ResponseReturnValue:
    log_access("Downloaded a backup")
    database = parts().database
    with TemporaryDirectory(dir=database.ledger.path.parent) as scratch:
        backup.back_up(database, path := Path(scratch) / "backup")
        file = path.open("rb")  # outlives its name, so that no copy is left behind
    name = f"speechscreen-{date.today()}.backup"
    return send_file(file, "application/vnd.sqlite3", as_attachment=True, download_name=name)
