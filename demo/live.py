"""The demo with its pages: a dashboard with a made-up class, and a kiosk that screens into it."""

import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from dashboard.made_up import school
from dashboard.service import Dashboard
from dashboard.settings import Settings as DashboardSettings
from demo.children import CHILDREN
from demo.once import DEVICE, SITE
from demo.voice import SyntheticVoice
from edge_agent.kiosk.demo import Demo, DemoChild
from edge_agent.mqtt.schemas.results import Result
from edge_agent.mqtt.subscriber import Subscriber
from edge_agent.service.daemon import Service
from edge_agent.settings import Settings


def serve(
    folder: Path, microphone: str | None, *, mic: bool, browser: bool
) -> Iterator[tuple[str, Result]]:
    """Yield each result as a subscriber gets it, until interrupted."""
    with suppress(KeyboardInterrupt), ExitStack() as parts:
        dashboard = parts.enter_context(
            Dashboard(
                DashboardSettings(state_dir=folder / "dashboard", site=SITE, port=0, broker_port=0)
            )
        )
        assert dashboard.broker is not None
        school.seed(dashboard)
        children = {
            school.waiting_child(dashboard, f"{child.name} Synthetic", child.age): child
            for child in (() if mic else CHILDREN)
        }
        settings = Settings(
            site=SITE,
            device=DEVICE,
            state_dir=folder / "kiosk",
            microphone=microphone,
            kiosk_port=0,
            **dashboard.broker.access("kiosk", SITE, DEVICE).as_settings(),
        )
        if mic:
            service = Service(settings, demo=Demo())
        else:
            voice = SyntheticVoice(children)
            buttons = [
                DemoChild(f"{child.name} {child.description}", code, child.age)
                for code, child in children.items()
            ]
            service = Service(settings, voice, synthetic=True, demo=Demo(buttons, voice.answer))
        subscriber = parts.enter_context(Subscriber(dashboard.broker.access("subscriber")))
        _run_in_background(parts.enter_context(service), parts)

        pages = {"Dashboard": school.sign_in_link(dashboard), "Kiosk": service.page_url}
        for name, url in pages.items():
            click.echo(f"{name + ':':<11}{url}", err=True)
            if browser and url:
                # On a thread, since a text browser returns only when it is closed.
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        advice = "Tap “No card” and speak" if mic else "Choose a synthetic child"
        click.echo(f"{advice} on the kiosk, then look at the dashboard. Ctrl+C ends it.", err=True)

        for _, message in subscriber.listen():
            if isinstance(message, Result):
                child = children.get(message.child or "")
                yield child.title if child else "A walk-in", message


def _run_in_background(service: Service, parts: ExitStack) -> None:
    stop = threading.Event()
    loop = threading.Thread(target=service.run, args=[stop], name="agent")
    loop.start()
    parts.callback(loop.join)
    parts.callback(stop.set)
