"""`speechscreen demo`."""

import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from edge_agent.cli.output import json_option, print_json


@click.command()
@click.option("--once", is_flag=True, help="Screen two synthetic children, print, and exit.")
@click.option("--mic", is_flag=True, help="Try the kiosk with your own voice.")
@click.option("--no-browser", is_flag=True, help="Print the pages' addresses without opening them.")
@click.option("--state-dir", type=Path, help="The demo makes its own folder in here.")
@json_option
def demo(once: bool, mic: bool, no_browser: bool, state_dir: Path | None, as_json: bool) -> None:
    """Run a broker, a kiosk and the dashboard on this computer, with a made-up class.

    It needs no microphone and no network, and removes all that it stored when it ends.
    """
    from edge_agent.cli.report import print_assessment
    from edge_agent.mqtt.storage import make_private_folder
    from edge_agent.private_memory import keep_audio_off_the_disk
    from edge_agent.settings import load_settings

    if once and mic:
        raise click.UsageError("--mic needs the kiosk's page, so leave out --once")
    keep_audio_off_the_disk()
    for ending in (signal.SIGTERM, signal.SIGHUP):  # a closed terminal must leave nothing either
        signal.signal(ending, signal.default_int_handler)
    settings = load_settings(state_dir=state_dir)
    make_private_folder(settings.state_dir)
    with TemporaryDirectory(prefix="demo-", dir=settings.state_dir) as folder:
        if once:
            from demo.once import screen_children

            results = screen_children(Path(folder))
        else:
            from demo.live import serve

            results = serve(Path(folder), settings.microphone, mic=mic, browser=not no_browser)
        for title, result in results:
            if as_json:
                print_json(result.model_dump(mode="json"))
            else:
                print_assessment(title, result)
                click.echo()
