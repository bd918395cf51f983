"""`speechscreen dashboard`, with backup, restore and a way back in."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dashboard.errors import Refused

if TYPE_CHECKING:
    from dashboard.settings import Settings
    from dashboard.storage.database import Database

_WHO = "(command line)"


def _where_the_records_are(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--database", metavar="URL", help="PostgreSQL, in place of SQLite."),
        click.option("--state-dir", type=Path, help="Where the records and the site's CA live."),
        click.option("--config", type=Path, help="A TOML file of settings."),
    ):
        command = option(command)
    return command


@contextmanager
def _settings(flags: dict[str, Any]) -> Iterator["Settings"]:
    """An option may stand before or after the subcommand's name."""
    from dashboard.settings import load_settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        yield load_settings(**(click.get_current_context().obj or {}) | given)
    except Refused as refusal:
        raise click.UsageError(str(refusal)) from refusal


def _existing(settings: "Settings") -> "closing[Database]":
    from dashboard.storage.database import SQLITE_FILE, Database

    if not settings.database and not (settings.state_dir / SQLITE_FILE).exists():
        raise Refused(f"{settings.state_dir} holds no dashboard; give its --state-dir or --config")
    return closing(Database(settings.state_dir, settings.database))


@click.group(invoke_without_command=True)
@_where_the_records_are
@click.option("--host", help="Where to listen. Off loopback, pages and broker use TLS.")
@click.option("--port", type=int, help="The pages' port.  [default: 8750]")
@click.option("--site", help="The school's name in topics.  [default: school]")
@click.option("--broker", metavar="URL", help="An outside broker, in place of the embedded one.")
@click.option("--broker-credentials", type=Path, metavar="FOLDER", help="For an outside broker.")
@click.option("--broker-host", help="Where the embedded broker takes kiosks.  [default: --host]")
@click.option("--broker-port", type=int, help="The embedded broker's TLS port.  [default: 8883]")
@click.pass_context
def dashboard(context: click.Context, **flags: Any) -> None:
    """Serve the SLP's dashboard. With no options, on this computer only, with its own broker."""
    context.obj = flags
    if context.invoked_subcommand:
        return
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with _settings(flags) as settings:
        from dashboard.service import Dashboard

        with Dashboard(settings) as running:
            if broker := running.broker:
                where = f"{broker.tls_host}:{broker.tls_port}"
                click.echo(f"Enrolled kiosks connect over TLS to {where}", err=True)
            click.echo(f"The dashboard is at {running.url}", err=True)
            if link := running.first_link():
                click.echo(f"Make the first account with this one-time link: {link}", err=True)
            stop.wait()


@dashboard.command("backup")
@click.argument("file", type=Path)
@_where_the_records_are
def back_up(file: Path, **flags: Any) -> None:
    """Write all records to FILE. The dashboard may be running."""
    from dashboard.storage import audit, backup

    with _settings(flags) as settings, _existing(settings) as database:
        backup.back_up(database, file)
        with database.write() as session:
            audit.record(session, _WHO, "Made a backup")
    click.echo(f"Wrote {file}. It holds names and results, unencrypted.")


@dashboard.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--erasures",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="On a new computer: the old one's erasures.jsonl.",
)
@click.confirmation_option(prompt="Replace all records? Sign-offs since the backup will be lost.")
@_where_the_records_are
def restore(file: Path, erasures: Path | None, **flags: Any) -> None:
    """Replace the records with those in FILE. What was erased or withdrawn since stays so."""
    from dashboard.service import sole_database
    from dashboard.storage import audit, backup
    from dashboard.storage.ledger import Ledger

    with _settings(flags) as settings, sole_database(settings) as database:
        if erasures:
            database.ledger.append(Ledger(erasures).read())
        backup.restore(database, file)
        with database.write() as session:
            audit.record(session, _WHO, "Restored a backup")
    click.echo("Restored. Start the dashboard, and the kiosks will send what the backup lacks.")


@dashboard.command("sign-in-link")
@click.argument("username")
@_where_the_records_are
def sign_in_link(username: str, **flags: Any) -> None:
    """Print a one-time link with which USERNAME chooses a new password."""
    from dashboard.service import address
    from dashboard.storage import accounts, audit

    with _settings(flags) as settings, _existing(settings) as database, database.write() as session:
        account = accounts.find(session, username)
        if account is None:
            raise Refused(f"there is no account {username}")
        token = accounts.issue_link(session, account)
        audit.record(session, _WHO, f"Made a sign-in link for {account.username}")
    click.echo(f"{address(settings, settings.port)}/welcome?token={token}")
