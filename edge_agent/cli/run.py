"""`speechscreen run`: the daemon, or one screening."""

import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.options import age_option
from edge_agent.cli.output import json_option, print_json, printable
from edge_agent.cli.service_options import agent_options

if TYPE_CHECKING:
    from edge_agent.service.daemon import Service


def _code(_context: click.Context, _option: click.Parameter, typed: str | None) -> str | None:
    from edge_agent.mqtt.schemas.codes import parse_code

    try:
        return None if typed is None else parse_code(typed)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@agent_options
@click.option("--once", is_flag=True, help="Do one screening from the microphone, then exit.")
@click.option("--input", "audio", type=Path, metavar="AUDIO", help="Screen a recording, then exit.")
@age_option
@click.option("--child", metavar="CODE", callback=_code, help="The code on the child's card.")
@json_option
def run(
    config: Path | None,
    once: bool,
    audio: Path | None,
    age: float | None,
    child: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run the kiosk's agent until it is stopped, or do one screening.

    With --once or --input you vouch for the child's consent, unless the roster says that it was
    withdrawn, and the command ends when the broker has the result.
    """
    from edge_agent.audio.sources import RecordedSource
    from edge_agent.cli.report import print_assessment
    from edge_agent.private_memory import keep_audio_off_the_disk
    from edge_agent.service.daemon import Service
    from edge_agent.service.lifecycle import serve
    from edge_agent.settings import load_settings

    read_settings = partial(load_settings, config, **flags)
    keep_audio_off_the_disk()
    if not (once or audio):
        if age or child:
            raise click.UsageError("--age and --child are for one screening: add --once or --input")
        serve(read_settings)
        return

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    source = RecordedSource.from_file(audio) if audio else None
    with Service(read_settings(), source, once=True) as service:
        result = service.screen_once(child, age, lambda: None if audio else _invite(service))
        if as_json:
            print_json(result.model_dump(mode="json"))
        else:
            print_assessment(f"Result {result.seq}", result)
        service.deliver(result)


def _invite(service: "Service") -> None:
    agent = service.agent
    if agent.panel.needs_prompts or service.settings.words:
        prompts = ", ".join(item.prompt.text for item in agent.word_list.items)
        click.echo(printable(f"Say these in order, with a pause after each: {prompts}"), err=True)
    click.echo(f"Listening. {service.settings.silence_timeout_s:g} s of silence ends it.", err=True)
