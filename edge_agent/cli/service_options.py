"""Options of the commands that reach the broker or the state directory."""

from collections.abc import Callable
from pathlib import Path

import click

state_dir_option = click.option(
    "--state-dir", type=Path, help="Where the journal, roster and installed models live."
)
microphone_option = click.option(
    "--microphone", metavar="NAME", help="Part of the input device's name."
)


def broker_options(command: Callable) -> Callable:
    options = [
        click.option("--broker", metavar="URL", help="mqtt://, mqtts://, ws:// or wss://HOST:PORT"),
        click.option(
            "--credentials",
            "broker_credentials",
            type=Path,
            metavar="FOLDER",
            help="The folder that `enrol` wrote.",
        ),
        click.option("--site", metavar="NAME", help="The school's name in topics."),
        click.option("--device", metavar="NAME", help="The kiosk's name in topics."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
