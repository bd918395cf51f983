"""Prints the tables of docs/accuracy.md."""

from dataclasses import astuple
from pathlib import Path

import click

from benchmarks.accuracy import children, speed, synthetic, words
from benchmarks.accuracy.bench import Bench
from benchmarks.timing import print_table
from edge_agent.inference.bundle import DEFAULT_BUNDLE, open_bundle
from edge_agent.screening.panel import Panel
from training.articulation.trials import on_trial

MEASURES = {
    measure.__name__: measure
    for measure in (
        children.sentences,
        children.cut_words,
        children.experts,
        words.isolated,
        words.cut_out,
        words.narrowband,
        words.rejection,
        synthetic.non_words,
        synthetic.one_sound_wrong,
        words.noise_sweep,
        speed.cpu_time,
    )
}


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("measures", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--model", default=DEFAULT_BUNDLE, show_default=True)
@click.option("--split", type=click.Choice(["test", "train"]), default="test", show_default=True)
@click.option(
    "--cache",
    type=click.Path(path_type=Path),
    default="build/accuracy",
    show_default=True,
    help="Where derived recordings and their manifests are kept.",
)
def main(corpora, measures, model, split, cache):
    """Measure an articulation bundle on the corpus folder CORPORA. Tune on `--split train` only."""
    # A draft has no figures yet, and the gate would send every screening to review.
    panel = Panel.load([model]) if split == "test" else Panel([on_trial(open_bundle(model))])
    bench = Bench(panel, corpora.resolve(), cache.resolve(), split)
    figures = (figure for name in measures or MEASURES for figure in MEASURES[name](bench))
    print_table(("Measure", "Result (95% interval)", "Basis"), map(astuple, figures))


if __name__ == "__main__":
    main()
