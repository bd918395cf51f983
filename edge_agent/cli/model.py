"""`speechscreen model`: install, list and roll back bundles."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.options import config_option
from edge_agent.cli.output import json_option, print_json, printable
from edge_agent.cli.service_options import state_dir_option
from edge_agent.errors import InputError

if TYPE_CHECKING:
    from edge_agent.service.models import ModelStore


@click.group()
def model() -> None:
    """Install, list or roll back model bundles. A running agent switches between screenings."""


def _store(config: Path | None, state_dir: Path | None) -> "ModelStore":
    from edge_agent.service.models import ModelStore
    from edge_agent.settings import load_settings

    settings = load_settings(config, state_dir=state_dir)
    if settings.model:
        click.echo("The `model` setting is set, and wins over any installed bundle.", err=True)
    return ModelStore(settings.state_dir)


@model.command()
@click.argument("bundle")
@config_option
@state_dir_option
def install(bundle: str, config: Path | None, state_dir: Path | None) -> None:
    """Check a BUNDLE's hashes and self-test, and make it the one in use."""
    info = _store(config, state_dir).install(bundle).info
    click.echo(printable(f"Installed {info.name} {info.version}."))


@model.command()
@config_option
@state_dir_option
def rollback(config: Path | None, state_dir: Path | None) -> None:
    """Go back to the bundle that was in use before."""
    bundle = _store(config, state_dir).roll_back()
    name = f"{bundle.info.name} {bundle.info.version}" if bundle else "the shipped default"
    click.echo(printable(f"Rolled back to {name}."))


@model.command("list")
@config_option
@state_dir_option
@json_option
def list_bundles(config: Path | None, state_dir: Path | None, as_json: bool) -> None:
    """List installed bundles, newest first, and shipped ones. A star marks the one in use."""
    from edge_agent.inference.bundle import DEFAULT_BUNDLE, open_bundle, shipped_bundles

    installed, shipped = _store(config, state_dir).history()[::-1], shipped_bundles()
    in_use = installed[0] if installed else shipped.get(DEFAULT_BUNDLE)
    for folder in [*installed, *shipped.values()]:
        source = "installed" if folder in installed else "shipped"
        line = {"folder": str(folder), "source": source, "in_use": folder == in_use}
        try:
            info = open_bundle(folder).info
            line |= {"name": info.name, "version": info.version, "evidence": info.evidence}
            text = f"{info.name} {info.version} ({source}, {info.evidence} evidence)"
        except InputError as error:
            line["problem"] = text = str(error)
        if as_json:
            print_json(line)
        else:
            click.echo(printable(f"{'*' if folder == in_use else ' '} {text}"))
