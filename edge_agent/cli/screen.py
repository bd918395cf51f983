"""`speechscreen screen`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.options import age_option, model_option, words_option
from edge_agent.cli.output import json_option

if TYPE_CHECKING:
    from edge_agent.mqtt.schemas.results import SpeechTask


@click.command()
@click.argument("inputs", metavar="MANIFEST|AUDIO...", nargs=-1, required=True, type=Path)
@model_option
@click.option("--text", help="What was to be said, where a manifest does not say.")
@age_option
@words_option
@click.option(
    "--task",
    type=click.Choice(["words", "sentences", "vowel"]),
    help="The speech task, where there is no text. By default, it is guessed.",
)
@json_option
def screen(
    inputs: tuple[Path, ...],
    model: tuple[str, ...],
    text: str | None,
    age: float | None,
    words: str | None,
    task: "SpeechTask | None",
    as_json: bool,
) -> None:
    """Score recordings as a kiosk would, and give an outcome for each speaker.

    Audio files given by name are one speaker's. Nothing is stored or published. A file that cannot
    be read is reported as rejected, and the rest go on.
    """
    from edge_agent.cli.report import print_recording, print_screening
    from edge_agent.errors import InputError
    from edge_agent.screening import batch
    from edge_agent.screening.panel import Panel
    from edge_agent.screening.wordlist import load_word_list
    from edge_agent.service.models import chosen_bundles
    from edge_agent.settings import load_settings

    settings = load_settings(model=model, words=words)
    panel = Panel.load(chosen_bundles(settings))
    takes = batch.read_inputs(inputs, load_word_list(settings.words).known_words, text, age)
    if panel.needs_prompts and task != "vowel":
        batch.require_prompts(takes)
    responses = []
    for take, response in zip(takes, batch.hear_all(panel, takes, task), strict=True):
        print_recording(take, response, as_json)
        responses.append(response)
    reasons = [response.answer.reason for response in responses]
    if all(reason and reason.code == batch.UNREADABLE for reason in reasons) and reasons[0]:
        raise InputError(reasons[0].text)
    for speaker, assessment in batch.assess_speakers(panel, takes, responses).items():
        print_screening(speaker, assessment, as_json)
