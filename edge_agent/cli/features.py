"""`speechscreen features`."""

import contextlib
import csv
import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.output import json_option, print_json, printable, spreadsheet_text
from edge_agent.errors import InputError

if TYPE_CHECKING:
    from edge_agent.features.base import FeatureSet

log = logging.getLogger(__name__)


@click.command()
@click.argument("audio", nargs=-1, required=True, type=Path)
@click.option(
    "--set",
    "name",
    default="mfcc",
    show_default=True,
    help="mfcc, lpc, lpcc, wlpcc, landmark-raw, landmark or paralinguistic.",
)
@click.option(
    "--with", "changes", multiple=True, metavar="KEY=VALUE", help="A setting, such as frame_ms=30."
)
@click.option("--frames", is_flag=True, help="A row for each frame, not for each recording.")
@json_option
def features(
    audio: tuple[Path, ...], name: str, changes: tuple[str, ...], frames: bool, as_json: bool
) -> None:
    """Print recordings' features as CSV. A bad file is reported, and the rest go on."""
    from edge_agent.features import Unusable
    from edge_agent.features.sets import feature_set

    chosen = feature_set({**dict(map(_setting, changes)), "set": name})
    names = getattr(chosen, "frame_names", None) if frames else chosen.names
    if names is None:
        raise InputError(f"{name} describes whole recordings, so it has no --frames")
    columns = ["path", *(["time"] if frames else []), *names]
    table = csv.writer(sys.stdout, lineterminator="\n")
    if not as_json:
        table.writerow(map(spreadsheet_text, columns))
    problems = []
    for path in audio:
        try:
            for row in _rows(chosen, path, frames):
                if as_json:
                    print_json(dict(zip(columns, [str(path), *row], strict=True)))
                else:
                    table.writerow([spreadsheet_text(str(path)), *(f"{x:.7g}" for x in row)])
        except Unusable as error:
            problems.append(f"{path}: {error.reason}")
        except InputError as error:
            problems.append(str(error))
    nothing_done = len(problems) == len(audio)
    for problem in problems[: -1 if nothing_done else None]:
        log.warning("%s", printable(problem))
    if nothing_done:
        raise InputError(problems[-1])


def _setting(change: str) -> tuple[str, Any]:
    key, equals, value = change.partition("=")
    if not equals:
        raise InputError(f"--with {change}: write KEY=VALUE")
    with contextlib.suppress(ValueError):
        return key, json.loads(value)
    return key, value


def _rows(chosen: "FeatureSet", path: Path, frames: bool) -> Iterator[list[float]]:
    from edge_agent.audio.files import read_audio
    from edge_agent.features.framewise import FramewiseSet

    samples = read_audio(path).samples
    if frames and isinstance(chosen, FramewiseSet):
        hop_s = chosen.settings["hop_ms"] / 1000
        for index, row in enumerate(chosen.frames(samples)):
            yield [round(index * hop_s, 6), *row.tolist()]
    else:
        yield chosen.extract(samples).tolist()
