"""`speechscreen export`."""

from pathlib import Path

import click

from edge_agent.cli.options import config_option
from edge_agent.cli.output import json_option, print_json


@click.command()
@click.argument("out", type=Path)
@click.option("--add", is_flag=True, help="Add to an earlier export, such as another kiosk's.")
@click.option("--state-dir", type=Path, help="The kiosk's state directory.")
@config_option
@json_option
def export(
    out: Path, add: bool, state_dir: Path | None, config: Path | None, as_json: bool
) -> None:
    """Write the kept words to the folder OUT, with a manifest that `train` reads.

    Its scores are the SLP's own marks, and each child's label is the SLP's sign-off. Erasure and
    expiry cannot reach the copy: delete it once the model is trained.
    """
    from edge_agent.kept.audio import KeptAudio
    from edge_agent.kept.corpus import MANIFEST, export_corpus
    from edge_agent.mqtt.roster import StoredRoster
    from edge_agent.settings import load_settings

    settings = load_settings(config, state_dir=state_dir)
    roster = StoredRoster(settings.state_dir)
    audio = KeptAudio(settings.state_dir, roster, settings.keep_audio_days * 86_400)
    rows = export_corpus(audio, roster, out, add=add)
    counts = {
        "recordings": len(rows),
        "children": len({row["child"] for row in rows}),
        "signed_off": len({row["child"] for row in rows if row["label"]}),
        "marked_sounds": sum(cell != "-" for row in rows for cell in row["scores"].split()),
    }
    if as_json:
        print_json({"manifest": str(out / MANIFEST), **counts})
        return
    click.echo(
        "{manifest}: {recordings} recordings of {children} children, {signed_off} of them signed "
        "off; {marked_sounds} sounds marked by an SLP.".format(manifest=out / MANIFEST, **counts)
    )
    click.echo("Erasure cannot reach this copy: delete it once the model is trained.", err=True)
