"""`speechscreen doctor`: checks that really record, infer and connect."""

from pathlib import Path
from typing import Any

import click

from edge_agent.cli.output import json_option, print_json, printable
from edge_agent.cli.service_options import agent_options

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@agent_options
@json_option
def doctor(config: Path | None, as_json: bool, **flags: Any) -> None:
    """Record a moment of sound, run the model, reach the broker, and say what to do about faults.

    Nothing is stored and no result is sent. The exit status is 1 if any check fails.
    """
    from edge_agent.private_memory import keep_audio_off_the_disk
    from edge_agent.service import checks
    from edge_agent.service.broker_checks import check_broker
    from edge_agent.settings import load_settings

    settings = load_settings(config, **flags)
    keep_audio_off_the_disk()
    local = (checks.check_storage, checks.check_clock, checks.check_microphone, checks.check_model)
    failed = []
    for check in (*local, check_broker):
        for finding in check(settings):
            failed += [finding.check] * (finding.state == "failed")
            if as_json:
                print_json(finding._asdict())
                continue
            state = click.style(f"{finding.state:8}", fg=_COLOURS[finding.state])
            click.echo(f"{state}{finding.check:16}{printable(finding.detail)}")
            if finding.advice:
                click.echo(f"{'':24}{finding.advice}")
    if failed:
        raise click.ClickException(f"these checks failed: {', '.join(failed)}")
