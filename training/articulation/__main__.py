"""`python -m training.articulation`: the steps that rebuild the shipped bundle."""

from pathlib import Path
from typing import Any

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW = click.Path(path_type=Path)


@click.group()
def main() -> None:
    """Rebuild the articulation bundle from public corpora and a Whisper model."""


@main.command()
@click.argument("corpora", type=FOLDER)
@click.argument("work", type=NEW)
@click.option("--flite", default=500, show_default=True, help="Utterances from flite voices.")
@click.option("--piper", default=700, show_default=True, help="Utterances from Piper voices.")
@click.option("--kokoro", default=1346, show_default=True, help="Utterances from Kokoro voices.")
def prepare(corpora: Path, work: Path, **utterances: int) -> None:
    """Align the corpora and speak made-up words into the folder WORK."""
    from training.articulation.acoustic.prepare import align_corpora, synthesise

    work.mkdir(parents=True, exist_ok=True)
    align_corpora(corpora, work)
    for family, count in utterances.items():
        synthesise(work, family, count)


@main.command()
@click.argument("corpora", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.argument("checkpoint", type=NEW)
@click.option("--base", default="openai/whisper-tiny", show_default=True, help="Hub model.")
@click.option("--layers", default=4, show_default=True, help="How many of its layers to keep.")
@click.option("--teacher", type=FILE, help="The checkpoint of a larger network to learn from.")
@click.option("--start", type=FILE, help="A checkpoint to go on from, in place of --base.")
@click.option("--learning-rate", default=5e-4, show_default=True)
@click.option("--head-learning-rate", default=1.5e-3, show_default=True)
@click.option("--dropout/--no-dropout", default=True, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--minutes", default=5.0, show_default=True, help="The schedule's length.")
@click.option("--batch-seconds", default=320.0, show_default=True, help="Audio in each step.")
@click.option("--workers", default=8, show_default=True, help="Processes that make batches.")
def fit(corpora: Path, work: Path, checkpoint: Path, **plan: Any) -> None:
    """Fine-tune a Whisper encoder on what `prepare` made. It wants a GPU."""
    from training.articulation.acoustic import network
    from training.articulation.acoustic.fit import Plan, Trainer

    trainer = Trainer(corpora, work, Plan(**plan))
    trainer.fit()
    network.save(trainer.network, checkpoint)


@main.command()
@click.argument("checkpoint", type=FILE)
@click.argument("onnx_file", type=NEW)
def export(checkpoint: Path, onnx_file: Path) -> None:
    """Write a checkpoint as int8 ONNX."""
    from training.articulation.acoustic import network
    from training.articulation.acoustic.export import export

    export(network.load(checkpoint), onnx_file)


@main.command()
@click.argument("corpora", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.argument("onnx_file", type=FILE)
@click.argument("out", type=NEW)
def ship(corpora: Path, work: Path, onnx_file: Path, out: Path) -> None:
    """Fit the verdict models on an acoustic model, evaluate the whole, and write the bundle."""
    from training.articulation import shipping

    bundle = shipping.ship(shipping.fit_models(corpora, work, onnx_file), corpora, work, out)
    click.echo(bundle.info.metrics.model_dump_json(indent=2))


if __name__ == "__main__":
    main()
