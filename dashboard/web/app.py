"""The Flask application, and the guards that stand before every page."""

import hashlib
import io
import logging
from typing import IO, Any

from flask import (
    Flask,
    Request,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError, CSRFProtect
from sqlalchemy import select
from werkzeug.exceptions import HTTPException, SecurityError
from werkzeug.wrappers import Response

from dashboard.errors import Refused, without_data
from dashboard.roster.sheets import MAX_FILE_BYTES, MAX_ROWS
from dashboard.storage.models import Site
from dashboard.web import (
    accounts,
    children,
    display,
    erasing,
    kiosks,
    overview,
    printing,
    results,
    roster,
    settings,
    signin,
    spreadsheet,
)
from dashboard.web.context import Parts, may, parts, reading

log = logging.getLogger(__name__)

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_VIEWS = (
    accounts, children, erasing, kiosks, overview, printing, results, roster, settings, spreadsheet,
)  # fmt: skip
_EXPLANATIONS = {
    403: ("Not for this account", "Your account may not open this page. Ask an SLP."),
    404: ("Not found", "There is no such page or record. It may have been erased."),
    413: ("Too large", f"The limit for a file is {MAX_FILE_BYTES / 1e6:g} MB."),
    429: ("Too many tries", "Wait 15 minutes, or ask an SLP for a new sign-in link."),
}


class InMemoryRequest(Request):
    def _get_file_stream(self, *args: Any, **kwargs: Any) -> IO[bytes]:
        return io.BytesIO()  # Werkzeug would spool a large roster to the temporary folder


def create_app(
    given: Parts, secret: bytes, https: bool = False, hosts: list[str] | None = None
) -> Flask:
    app = Flask(__name__)
    app.request_class = InMemoryRequest
    app.extensions["speechscreen"] = given
    # Browsers share cookies between ports, and the demo may run beside the real thing.
    cookie = f"speechscreen-{hashlib.sha256(secret).hexdigest()[:8]}"
    app.config.update(
        SECRET_KEY=secret,
        TRUSTED_HOSTS=hosts,
        MAX_CONTENT_LENGTH=MAX_FILE_BYTES + 100_000,
        MAX_FORM_PARTS=MAX_ROWS + 100,
        SESSION_COOKIE_NAME=f"__Host-{cookie}" if https else cookie,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=https,
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.jinja_env.lstrip_blocks = True
    app.before_request(_admit)
    CSRFProtect(app)
    for module in _VIEWS:
        app.register_blueprint(module.pages)
    signin.install(app)
    display.install(app)
    app.after_request(_add_headers)
    app.teardown_request(_close_reader)
    app.register_error_handler(Exception, _explain)
    return app


def _admit() -> ResponseReturnValue | None:
    if request.endpoint == "static":
        return None
    if isinstance(request.routing_exception, SecurityError):
        raise request.routing_exception
    wanted = session.get("site", "")
    if current_user.is_authenticated and current_user.site:
        wanted = current_user.site
    g.site = reading().get(Site, wanted) or reading().scalar(
        select(Site).order_by(Site.name != parts().default_site, Site.name).limit(1)
    )
    view = current_app.view_functions.get(request.endpoint or "")
    if view is None or may(getattr(view, "access", "slp")):
        return None
    if current_user.is_authenticated:
        abort(403)
    return redirect(url_for("signin.sign_in"))


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _close_reader(_error: BaseException | None) -> None:
    if "reader" in g:
        g.pop("reader").close()


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, Refused):
        status, title, text = 400, "That cannot be done", str(error)
    elif isinstance(error, CSRFError):
        status, title, text = 400, "This form has expired", "Go back, reload it and try again."
    elif isinstance(error, HTTPException):
        status = error.code or 400
        title, text = _EXPLANATIONS.get(status, (error.name, str(error.description)))
    else:
        log.error("The page %s failed:\n%s", request.endpoint, without_data(error))
        status, title, text = 500, "Something went wrong", "The server's log says where."
    if "site" not in g or status == 500:  # the records may be out of reach
        return f"{title}. {text}", status, {"Content-Type": "text/plain; charset=utf-8"}
    return render_template("error.html", title=title, text=text), status
