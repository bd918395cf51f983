"""`speechscreen enrol`: credentials and ACLs for a kiosk, the dashboard or a subscriber."""

import json
import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from dashboard.broker.acl import Client, Role
    from dashboard.broker.registry import Registry
    from dashboard.settings import Settings
    from edge_agent.mqtt.schemas.access import BrokerAccess

CONFIG_FILE = "config.toml"


@click.command()
@click.argument("name", required=False)
@click.option(
    "--role",
    type=click.Choice(["kiosk", "dashboard", "subscriber"]),
    default="kiosk",
    show_default=True,
    help="A subscriber can read and ask for replays, and nothing else.",
)
@click.option("--site", help="The school. By default the dashboard's; all, but for a kiosk.")
@click.option("--broker", metavar="URL", help="The broker as this client reaches it.")
@click.option("--out", type=Path, metavar="FOLDER", help="Where to write. By default, ./NAME.")
@click.option("--days", type=click.IntRange(1, 3650), default=825, show_default=True)
@click.option("--revoke", is_flag=True, help="End every credential that NAME was given.")
@click.option("--list", "show", is_flag=True, help="List who is enrolled, and until when.")
@click.option("--mosquitto", type=Path, metavar="FOLDER", help="Write Mosquitto's files there.")
@click.option("--config", type=Path, help="The dashboard's TOML file of settings.")
@click.option("--state-dir", type=Path, help="The dashboard's state directory.")
def enrol(
    name: str | None,
    role: "Role",
    site: str | None,
    broker: str | None,
    out: Path | None,
    days: int,
    revoke: bool,
    show: bool,
    mosquitto: Path | None,
    config: Path | None,
    state_dir: Path | None,
) -> None:
    """Issue NAME a certificate and a password from the site's CA. Run it again to renew them.

    The embedded broker follows at once. For Mosquitto, add --mosquitto and restart it.
    """
    from dashboard.broker.acl import ANY_SITE
    from dashboard.broker.registry import Registry
    from dashboard.settings import load_settings

    if not name and (revoke or not (show or mosquitto)):
        raise click.UsageError("give a NAME, such as: speechscreen enrol kiosk-1")
    settings = load_settings(config, state_dir=state_dir)
    registry = Registry(settings.state_dir / "broker")
    url = broker or settings.broker or _embedded_url(settings)
    if mosquitto and _access(url).scheme != "mqtts":
        raise click.UsageError(
            "--mosquitto sets up a TLS listener: give --broker mqtts://HOST:PORT"
        )
    if name:
        client = _client(role, site or (settings.site if role == "kiosk" else ANY_SITE), name)
        if not revoke:
            _issue(registry, client, url, out or Path(name), days)
        elif registry.revoke(client):
            click.echo(f"Revoked {role} {name}.")
            if not mosquitto and (broker or settings.broker):
                click.echo("Mosquitto lets it in until you run enrol --mosquitto and restart it.")
        else:
            raise click.UsageError(f"no {role} {name} is enrolled there; see enrol --list")
    if mosquitto:
        from dashboard.broker.mosquitto import export

        written = export(registry, mosquitto, (access := _access(url)).host, access.port)
        click.echo(f"Wrote {written}. Restart Mosquitto.")
    if show:
        for enrolment in registry.read().clients.values():
            client, until = enrolment.client, enrolment.credentials[-1].expires
            where = "all sites" if client.site == ANY_SITE else client.site
            click.echo(f"{client.role} {client.name} at {where}, until {until:%Y-%m-%d}")


def _embedded_url(settings: "Settings") -> str:
    host = settings.broker_host or settings.host
    if host in ("0.0.0.0", "::"):
        own = socket.gethostname()
        host = settings.public_name or (own if "." in own else f"{own}.local")
    return f"mqtts://{f'[{host}]' if ':' in host else host}:{settings.broker_port}"


def _client(role: "Role", site: str, name: str) -> "Client":
    from pydantic import TypeAdapter, ValidationError

    from dashboard.broker.acl import ANY_SITE, Client
    from dashboard.broker.authority import MAX_NAME_LENGTH
    from edge_agent.mqtt.schemas.base import Name

    for text in [name] if site == ANY_SITE and role != "kiosk" else [name, site]:
        try:
            TypeAdapter(Name).validate_python(text)
        except ValidationError:
            raise click.UsageError(
                f"{text!r} cannot be a name: use up to 64 letters, digits, dots and dashes"
            ) from None
    client = Client(role, site, name)
    if len(client.username) > MAX_NAME_LENGTH:
        raise click.UsageError(
            f"the login {client.username} is over a certificate's {MAX_NAME_LENGTH} characters"
        )
    return client


def _access(url: str) -> "BrokerAccess":
    from edge_agent.mqtt.schemas.access import AccessError, BrokerAccess

    try:
        return BrokerAccess.from_url(url)
    except AccessError as error:
        raise click.UsageError(str(error)) from error


def _issue(registry: "Registry", client: "Client", url: str, out: Path, days: int) -> None:
    from dashboard.broker.authority import write_file
    from edge_agent.mqtt.schemas.access import USERNAME, is_loopback

    host = (access := _access(url)).host
    held = out / USERNAME
    if held.exists() and held.read_text() != client.username:
        raise click.UsageError(f"{out} holds another client's credentials; give --out")
    if out.exists() and not held.exists() and (out.is_file() or any(out.iterdir())):
        raise click.UsageError(f"{out} exists and holds something else; give --out")
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise click.UsageError(f"{out}: {error.strerror}; give another --out") from error
    renewed = client.username in registry.read().clients
    registry.server_certificate([host])
    expires = registry.enrol(client, out, days).expires
    values = {"broker": access.url, "broker_credentials": str(out.resolve())}
    if client.role == "kiosk":
        values = {"site": client.site, "device": client.name} | values
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()]
    write_file(out / CONFIG_FILE, "".join(lines).encode())
    _give_to_its_user(out, client, registry)
    click.echo(
        f"{'Renewed' if renewed else 'Enrolled'} {client.role} {client.name} until "
        f"{expires:%Y-%m-%d}, for {values['broker']}. Its secrets are in {out}."
    )
    if is_loopback(host):
        click.echo("Only this computer can reach that.")
        click.echo('For others, give --broker, or set host = "0.0.0.0" for the dashboard.')
    elif client.role == "kiosk":
        click.echo(f"Copy that folder to the board: sudo systemd/install.sh --credentials {out}")


def _give_to_its_user(out: Path, client: "Client", registry: "Registry") -> None:
    """Left to root, the dashboard could not read the folder, nor the person copy it to a board."""
    from dashboard.broker.registry import hand_over

    if os.geteuid() != 0:
        return
    if client.role == "dashboard":
        hand_over(out, *registry.owner())
    elif "SUDO_UID" in os.environ:
        hand_over(out, int(os.environ["SUDO_UID"]), int(os.environ.get("SUDO_GID", -1)))
