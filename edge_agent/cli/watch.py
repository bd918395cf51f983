"""`speechscreen watch`: a subscriber in the terminal."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.options import config_option
from edge_agent.cli.output import json_option, print_json, printable
from edge_agent.cli.service_options import broker_options

if TYPE_CHECKING:
    from edge_agent.mqtt.schemas.control import Status


@click.command()
@config_option
@broker_options
@click.option("--history", is_flag=True, help="Also fetch the results that kiosks still hold.")
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Exit after N results.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Exit after this long; with status 1 if --count was not reached.",
)
@json_option
def watch(
    config: Path | None,
    history: bool,
    count: int | None,
    timeout: float | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Print each result once, as it reaches the broker, and ask again for any that went missing.

    It hears every kiosk, unless --site or --device is given. Their health goes to stderr.
    """
    from edge_agent.cli.report import print_assessment
    from edge_agent.mqtt.link import broker_access
    from edge_agent.mqtt.schemas.control import Status
    from edge_agent.mqtt.schemas.results import Result
    from edge_agent.mqtt.subscriber import Subscriber
    from edge_agent.settings import load_settings

    access = broker_access(load_settings(config, **flags))
    subscriber = Subscriber(access, flags["site"] or "+", flags["device"] or "+", history=history)
    health: dict[str, str] = {}
    results = 0
    with suppress(KeyboardInterrupt), subscriber:
        click.echo(f"Watching {access.url}", err=True)
        for topic, message in subscriber.listen(timeout):
            kiosk = f"{topic.site}/{topic.device}"
            if isinstance(message, Status):
                if health.get(kiosk) != (text := _describe(message)):
                    click.echo(printable(f"{kiosk} is {text}"), err=True)
                health[kiosk] = text
                continue
            if as_json:
                print_json(message.model_dump(mode="json"))
            elif isinstance(message, Result):
                marks = " (synthetic speech)" * message.synthetic
                print_assessment(f"{kiosk} no. {message.seq}{marks}", message)
            else:
                click.echo(printable(f"{kiosk} no. {message.seq}: erased"))
            results += isinstance(message, Result)
            if results == count:
                return
        if count:
            raise TimeoutError(f"{results} of {count} results came in {timeout:g} s")


def _describe(status: "Status") -> str:
    if not status.online:
        return "offline."
    state = "screening." if status.screening else "online."
    return " ".join([state, *(problem.text for problem in status.problems)])
