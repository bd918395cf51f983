"""The `speechscreen` command. A subcommand's module is imported only when it is called."""

import logging
import os
import pkgutil
import sys
from typing import NamedTuple

import click

from edge_agent import __version__
from edge_agent.errors import InputError, missing_extra


class Entry(NamedTuple):
    target: str
    summary: str
    extra: str | None = None
    """The optional install that the command needs, or that some of its options need."""


COMMANDS = {
    "demo": Entry("demo.command:demo", "Try everything on this computer, with no set-up.", "demo"),
    "run": Entry("edge_agent.cli.run:run", "Run the kiosk's agent, or one screening.", "kiosk"),
    "screen": Entry("edge_agent.cli.screen:screen", "Score recordings as a kiosk would."),
    "features": Entry("edge_agent.cli.features:features", "Print recordings' features."),
    "landmarks": Entry(
        "edge_agent.cli.landmarks:landmarks", "Find acoustic landmarks.", "training"
    ),
    "train": Entry("training.cli:train", "Evaluate, fit and export a model bundle.", "training"),
    "compare": Entry("training.cli:compare", "Make a paper's comparison tables.", "training"),
    "doctor": Entry("edge_agent.cli.doctor:doctor", "Check the microphone, model and broker."),
    "watch": Entry("edge_agent.cli.watch:watch", "Print results as they reach the broker."),
    "model": Entry("edge_agent.cli.model:model", "Install, list or roll back model bundles."),
    "export": Entry("edge_agent.cli.export:export", "Write kept recordings as a corpus."),
    "cues": Entry("training.cues:cues", "Make a word list's spoken cues.", "acoustic"),
    "enrol": Entry("dashboard.broker.cli:enrol", "Issue a kiosk's credentials.", "dashboard"),
    "dashboard": Entry("dashboard.cli:dashboard", "Serve the SLP's dashboard.", "dashboard"),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = COMMANDS.get(cmd_name)
        return pkgutil.resolve_name(entry.target) if entry else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        entry = COMMANDS.get(ctx.meta.get("command", ""))
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if entry is None or entry.extra is None:
                raise
            raise InputError(missing_extra(str(error.name), entry.extra)) from error

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = next((arg for arg in args if not arg.startswith("-")), "")
        return super().parse_args(ctx, args)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="speechscreen")
@click.option("-v", "--verbose", is_flag=True, help="Log more, and show where an error arose.")
def speechscreen(verbose: bool) -> None:
    """Offline speech-sound screening for schools."""
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    for package in ("edge_agent", "training", "dashboard", "demo"):
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)


def main() -> None:
    """Exit with 0 for success, 2 for bad input or configuration, and 1 for anything else."""
    # Our matrices are small: a pool of BLAS threads only costs start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status = speechscreen.main(prog_name="speechscreen", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.ClickException as error:
        status = _report(error.format_message(), error.exit_code)
    except InputError as error:
        status = _report(str(error), 2)
    except OSError as error:
        status = _report(str(error), 1)
    except click.Abort:
        status = _report("interrupted", 1)
    sys.exit(status if isinstance(status, int) else 0)


def _report(cause: str, status: int) -> int:
    logging.getLogger(__name__).debug("Where it arose:", exc_info=True)
    click.echo(f"speechscreen: {' '.join(cause.split())}", err=True)
    return status
