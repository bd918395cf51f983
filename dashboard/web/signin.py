"""Signing in: with a password, or once with a link."""

import time
from typing import Any

from flask import Blueprint, Flask, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf import FlaskForm
from sqlalchemy import select
from wtforms import PasswordField, ValidationError
from wtforms.validators import EqualTo, InputRequired, Length, Regexp

from dashboard.errors import Refused
from dashboard.storage import accounts, audit
from dashboard.storage.models import Account
from dashboard.text import one_line
from dashboard.web.context import log, open_to, reading, writing
from dashboard.web.forms import line, refusals_on

MIN_PASSWORD = 12
SIGN_IN_LASTS_S = 10 * 3600
USERNAME = Regexp(r"^[\w.@-]+$", message="Use letters, digits and . _ - @ only, with no spaces.")

pages = Blueprint("signin", __name__)


class User(UserMixin):
    def __init__(self, account: Account) -> None:
        self.id, self.number = account.session_token, account.id
        self.username, self.full_name = account.username, account.full_name
        self.role, self.site = account.role, account.site


class SignInForm(FlaskForm):
    username = line("Username", 64, required=True, render_kw={"autocomplete": "username"})
    password = PasswordField(
        "Password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )


class PasswordForm(FlaskForm):
    password = PasswordField(
        "New password",
        [InputRequired(), Length(MIN_PASSWORD, 200)],
        description=f"At least {MIN_PASSWORD} characters. A few unrelated words work well.",
        render_kw={"autocomplete": "new-password"},
    )
    again = PasswordField(
        "New password again",
        [InputRequired(), EqualTo("password", "The two passwords differ.")],
        render_kw={"autocomplete": "new-password"},
    )

    def validate_password(self, field: PasswordField) -> None:
        if len(set(field.data)) < 5:
            raise ValidationError("Use at least five different characters.")


class FirstAccountForm(PasswordForm):
    full_name = line("Your name", 120, required=True, description="As letters should show it.")
    username = line("Username", 64, USERNAME, required=True, render_kw={"autocomplete": "username"})


class ChangePasswordForm(PasswordForm):
    present = PasswordField(
        "Present password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )


def install(app: Flask) -> None:
    app.register_blueprint(pages)
    LoginManager(app).user_loader(_load_user)
    limiter = app.extensions["throttle"] = Limiter(
        get_remote_address, app=app, storage_uri="memory://", strategy="moving-window"
    )
    for endpoint in ("signin.sign_in", "signin.password"):
        view: Any = app.view_functions[endpoint]
        # A school shares one address, so the tight limit is for each account.
        for limit, key in (("8 per 15 minutes", _account_tried), ("60 per 15 minutes", None)):
            view = limiter.limit(
                limit,
                key_func=key,
                methods=["POST"],
                deduct_when=lambda sent: sent.status_code != 302,
            )(view)
        app.view_functions[endpoint] = view


def _account_tried() -> str:
    if request.endpoint == "signin.password":
        return current_user.username
    return "user:" + one_line(request.form.get("username", "")).casefold()[:64]


def _load_user(token: str) -> User | None:
    # Flask's own lifetime starts again whenever a page writes to the session.
    if time.time() - session.get("since", 0) > SIGN_IN_LASTS_S:
        return None
    account = reading().scalar(select(Account).filter_by(session_token=token))
    return User(account) if account else None


def _begin(account: Account) -> ResponseReturnValue:
    session.clear()
    session["since"] = time.time()
    login_user(User(account))
    return redirect(url_for("overview.today"))


@pages.route("/sign-in", methods=["GET", "POST"])
@open_to("anyone")
def sign_in() -> ResponseReturnValue:
    form = SignInForm()
    if form.validate_on_submit():
        account = accounts.find(reading(), form.username.data)
        matches = accounts.password_matches(account, form.password.data)
        with writing() as records:
            # An unknown username is not recorded: it may be a password in the wrong box.
            who = account.username if account else "(unknown)"
            audit.record(records, who, "Signed in" if matches else "Was refused at sign-in")
        if account and matches:
            return _begin(account)
        form.form_errors.append("That username and password do not match.")
    return render_template("sign_in.html", form=form, first=not accounts.any_exist(reading()))


@pages.route("/welcome", methods=["GET", "POST"])
@open_to("anyone")
def welcome() -> ResponseReturnValue:
    """Only the form uses the link up: mail programs open links to check them."""
    token = request.args.get("token", "")
    link = accounts.find_link(reading(), token)
    account = reading().get(Account, link.account_id or 0)
    form = FlaskForm() if not link.sets_password else PasswordForm() if account else None
    form = form or FirstAccountForm()
    if form.validate_on_submit():
        with writing() as records:
            records.delete(accounts.find_link(records, token))
            if account:
                account = records.get_one(Account, account.id)
            else:
                account = accounts.create(records, form.username.data, form.full_name.data, "slp")
            if link.sets_password:
                accounts.set_password(account, form.password.data)
            audit.record(records, account.username, "Signed in with a one-time link")
        return _begin(account)
    return render_template("welcome.html", form=form, account=account)


@pages.route("/password", methods=["GET", "POST"])
@open_to("aide")
def password() -> ResponseReturnValue:
    form = ChangePasswordForm()
    if form.validate_on_submit():
        with refusals_on(form):
            account = reading().get_one(Account, current_user.number)
            if not accounts.password_matches(account, form.present.data):
                raise Refused("That is not your present password.")
            with writing() as records:
                account = records.get_one(Account, account.id)
                accounts.set_password(account, form.password.data)
                log(records, "Changed their password")
            response = _begin(account)
            flash("Your password is changed, and other browsers are signed out.")
            return response
    return render_template("password.html", form=form)


@pages.post("/sign-out")
@open_to("aide")
def sign_out() -> ResponseReturnValue:
    with writing() as records:
        accounts.sign_out(records.get_one(Account, current_user.number))
        log(records, "Signed out")
    logout_user()
    session.clear()
    return redirect(url_for("signin.sign_in"))
