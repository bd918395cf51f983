"""`speechscreen landmarks`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.output import json_option, print_json, printable
from edge_agent.errors import InputError
from edge_agent.features.landmarks import MEANINGS

if TYPE_CHECKING:
    from edge_agent.features.landmarks import Cluster, Landmark

LONGEST_PLOT_S = 120
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("audio", type=click.Path(path_type=Path))
@click.option("--adult", is_flag=True, help="Use an adult's frequency bands, not a child's.")
@click.option("--textgrid", type=_NEW_FILE, help="Write a Praat TextGrid to this file.")
@click.option("--plot", type=_NEW_FILE, help="Draw them over the spectrogram: .png, .svg or .pdf.")
@json_option
def landmarks(
    audio: Path, adult: bool, textgrid: Path | None, plot: Path | None, as_json: bool
) -> None:
    """Find the acoustic landmarks in a recording, with their times and strengths (0 to 100)."""
    from edge_agent.audio import SAMPLE_RATE
    from edge_agent.audio.files import read_audio
    from edge_agent.features.landmarks.detector import find_landmarks, syllabic_clusters
    from edge_agent.features.landmarks.textgrid import as_textgrid

    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"{plot}: a plot's name must end in one of {', '.join(_PLOT_SUFFIXES)}")
    # The ending also keeps a slip such as `--textgrid *.wav` from overwriting a recording.
    if textgrid and textgrid.suffix.lower() != ".textgrid":
        raise InputError(f"{textgrid}: a TextGrid's name must end in .TextGrid")
    samples = read_audio(audio).samples
    seconds = len(samples) / SAMPLE_RATE
    if plot and seconds > LONGEST_PLOT_S:
        raise InputError(f"{audio}: lasts {seconds:.0f} s, and a plot holds {LONGEST_PLOT_S} s")
    marks = find_landmarks(samples, "adult" if adult else "child")
    clusters = syllabic_clusters(marks)
    if textgrid:
        _write_textgrid(textgrid, as_textgrid(marks, clusters, seconds))
    if plot:
        from edge_agent.features.landmarks.plot import landmark_figure

        with _naming_failures(plot):
            landmark_figure(samples, marks, clusters, printable(audio.name)).savefig(plot, dpi=110)
    if as_json:
        for mark in marks:
            print_json(mark._asdict())
    else:
        _print_table(marks, clusters)


@contextmanager
def _naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _write_textgrid(path: Path, text: str) -> None:
    with _naming_failures(path):
        # One of that name may well hold somebody's own annotations.
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path}: a different TextGrid exists; remove it or name another")
        path.write_bytes(text.encode())


def _print_table(marks: list["Landmark"], clusters: list["Cluster"]) -> None:
    numbers = {mark: n for n, cluster in enumerate(clusters, 1) for mark in cluster.marks}
    if marks:
        click.echo("time (s)  mark  strength  cluster  meaning")
    for mark in marks:
        click.echo(
            f"{mark.time:8.3f}  {mark.type:>4}  {mark.strength:8.0f}"
            f"  {numbers.get(mark, ''):>7}  {MEANINGS[mark.type]}"
        )
    click.echo(f"Landmarks: {len(marks)}. Syllabic clusters: {len(clusters)}.")
