"""The `train` and `compare` commands."""

import contextlib
import json
import math
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from edge_agent.cli.output import json_option, print_json, printable
from edge_agent.errors import InputError
from edge_agent.textfiles import TableRow, read_text
from training.job import Job, Pretraining
from training.recipes import PAPER_RECIPES, TRAINERS

# As in the message schemas, whose import would slow `--help`.
TASKS = ("words", "sentences", "vowel")
EVIDENCE = ("clinical", "simulated", "proxy")

_MOST_ABOUT_BYTES = 100_000
_PATH = click.Path(path_type=Path)


def _choice(names: Any) -> click.Choice[str]:
    return click.Choice(list(names), case_sensitive=False)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("manifest", type=_PATH),
        click.option("--out", type=_PATH, required=True, help="The folder to write."),
        click.option(
            "--preset",
            type=_choice(["default", "paper"]),
            default="default",
            help="Settings chosen on merit, or the paper's own.",
        ),
        click.option(
            "--negative", default="typical", show_default=True, help="The class that is no concern."
        ),
        click.option(
            "--label-column", default="label", show_default=True, help="Where the classes are."
        ),
        click.option(
            "--task",
            type=_choice(TASKS),
            help="What the speakers did. By default, told from each prompt or recording.",
        ),
        click.option(
            "--classifier",
            "classifiers",
            multiple=True,
            metavar="NAME",
            help="Try only this one; repeat for several. A wrong name lists them.",
        ),
        click.option(
            "--set",
            "--feature-set",
            "feature_set",
            metavar="NAME",
            help="Another feature set, such as lpcc.",
        ),
        click.option(
            "--setting",
            "settings",
            multiple=True,
            metavar="KEY=VALUE",
            help="A feature setting, such as frame_ms=30.",
        ),
        click.option(
            "--sensitivity",
            type=click.FloatRange(0, 1, min_open=True),
            help="Set the threshold for this sensitivity, not for the best UAR.",
        ),
        click.option("--seed", type=click.IntRange(0, 10**6), default=0, help="Deals the folds."),
        click.option(
            "--jobs", type=click.IntRange(1, 1024), help="Processes to use. By default, one a core."
        ),
        click.option("--scheduler", metavar="URL", help="Send the work to this Dask cluster."),
        click.option(
            "--state-dir", type=_PATH, help="Features are cached in its feature-cache folder."
        ),
        click.option("--no-cache", is_flag=True, help="Keep no features on disk."),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.option("--recipe", type=_choice(TRAINERS), required=True)
@_shared_options
@click.option(
    "--evidence",
    type=_choice(EVIDENCE),
    default="proxy",
    show_default=True,
    help="Whose labels these are: clinicians', known errors in real speech, or a stand-in.",
)
@click.option(
    "--about",
    type=_PATH,
    help="A Markdown file for the card: the label's meaning, the data's credit.",
)
@click.option(
    "--base",
    metavar="MODEL",
    help="Articulation: fit the acoustic model too, from a bundle or from openai/whisper-tiny.",
)
@click.option(
    "--minutes",
    type=click.IntRange(1, 10_000),
    default=120,
    show_default=True,
    help="With --base: for how long.",
)
@click.option(
    "--work",
    type=_PATH,
    default="build/articulation",
    show_default=True,
    help="With --base: where its data and checkpoint are kept.",
)
def train(
    about: Path | None, base: str | None, minutes: int, work: Path, as_json: bool, **options: Any
) -> None:
    """Evaluate, fit and export a model bundle.

    MANIFEST is a CSV file, or a folder laid out as CLASS/SPEAKER/recording. A table with no `path`
    column holds ready-made features: it is evaluated, but gives no bundle. With --base it is a
    folder of public corpora.
    """
    from training.export.bundles import check_destination
    from training.parallel import workers
    from training.summary import summary_line, summary_text

    if base and options["recipe"] in PAPER_RECIPES:
        raise InputError("--base is for the articulation recipe")
    job = _job(
        about=read_text(about, _MOST_ABOUT_BYTES) if about else "",
        pretraining=Pretraining(base, minutes, work) if base else None,
        **options,
    )
    check_destination(job.out)
    with workers(job.jobs, job.scheduler):
        result = pkgutil.resolve_name(TRAINERS[job.recipe])(job)
    if as_json:
        print_json(summary_line(job, result))
    else:
        _echo(summary_text(job, result))


@click.command()
@click.option("--recipe", type=_choice(PAPER_RECIPES), required=True)
@_shared_options
@click.option(
    "--recordings",
    type=click.IntRange(1),
    default=1000,
    show_default=True,
    help="Use at most this many, spread evenly over the speakers.",
)
@click.option(
    "--runs",
    type=click.IntRange(0, 1000),
    default=50,
    show_default=True,
    help="Monte Carlo runs, for the landmark recipe.",
)
def compare(recordings: int, runs: int, as_json: bool, **options: Any) -> None:
    """Make a paper's comparison tables on your corpus, as report.html and CSV files.

    MANIFEST is as for `train`. Its `test` rows are left alone.
    """
    from training.comparison.compare import make_comparison
    from training.comparison.report import REPORT_FILE, check_destination, write_report
    from training.parallel import workers

    job = _job(**options)
    check_destination(job.out)
    with workers(job.jobs, job.scheduler):
        report = make_comparison(job, recordings, runs)
    write_report(report, job.out)
    if as_json:
        for table in report.tables:
            for row in table.rows:
                print_json({"type": "row", "table": table.name, **row})
        print_json(
            {
                "type": "report",
                "path": str(job.out / REPORT_FILE),
                "audit": report.audit.model_dump(),
            }
        )
    else:
        _echo(
            [
                *report.headline,
                f"Wrote {job.out / REPORT_FILE} and {len(report.tables)} CSV tables.",
            ]
        )


def _job(
    feature_set: str | None,
    settings: tuple[str, ...],
    state_dir: Path | None,
    no_cache: bool,
    jobs: int | None,
    negative: str,
    label_column: str,
    classifiers: tuple[str, ...],
    **options: Any,
) -> Job:
    from edge_agent.settings import load_settings

    if math.isnan(options["sensitivity"] or 0):
        raise InputError("--sensitivity takes a number above 0, up to 1")
    if options["recipe"] not in PAPER_RECIPES and (feature_set or settings or classifiers):
        raise InputError("--set, --setting and --classifier are for the papers' recipes")
    features = dict(map(_setting, settings)) | ({"set": feature_set.lower()} if feature_set else {})
    return Job(
        features=features,
        cache=None if no_cache else load_settings(state_dir=state_dir).state_dir / "feature-cache",
        jobs=jobs or -1,
        negative=TableRow("--negative", {"label": negative}).keyword("label"),
        label_column=" ".join(label_column.lower().split()),
        classifiers=tuple(name.strip().lower() for each in classifiers for name in each.split(",")),
        **options,
    )


def _setting(written: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in written.partition("="))
    if not equals:
        raise InputError(f"--setting {written}: write it as KEY=VALUE")
    with contextlib.suppress(ValueError):
        return key, json.loads(value)
    return key, value


def _echo(lines: list[str]) -> None:
    for line in lines:
        click.echo(printable(line))
