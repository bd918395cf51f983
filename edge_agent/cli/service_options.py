"""Options of the commands that reach the broker or the state directory."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from edge_agent.cli.options import config_option, model_option, words_option

state_dir_option = click.option(
    "--state-dir", type=Path, help="Where the journal, roster and installed models live."
)
_microphone_option = click.option(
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
    return _with(options, command)


def agent_options(command: Callable) -> Callable:
    """`doctor` takes what `run` takes, so that it checks the same agent."""
    options: list[Callable] = [config_option, model_option, broker_options, state_dir_option]
    return _with([*options, _microphone_option, words_option], command)


def _with(options: Sequence[Callable], command: Callable) -> Callable:
    for option in reversed(options):
        command = option(command)
    return command
