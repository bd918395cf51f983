"""The demo with no pages: two screenings, through the whole path, as a subscriber gets them."""

from collections.abc import Iterator
from pathlib import Path

from dashboard.broker.embedded import EmbeddedBroker
from demo.children import CHILDREN
from edge_agent.audio.sources import RecordedSource
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.mqtt.schemas.results import Result
from edge_agent.mqtt.subscriber import Subscriber
from edge_agent.service.daemon import Service
from edge_agent.settings import Settings

SITE, DEVICE = "demo", "demo-kiosk"


def screen_children(folder: Path) -> Iterator[tuple[str, Result]]:
    with (
        EmbeddedBroker(folder / "broker", port=0) as broker,
        Subscriber(broker.access("subscriber")) as subscriber,
    ):
        access = broker.access("kiosk", SITE, DEVICE).as_settings()
        settings = Settings(site=SITE, device=DEVICE, state_dir=folder / "kiosk", **access)
        for child in CHILDREN:
            source = RecordedSource.from_file(child.recording)
            with Service(settings, source, synthetic=True, once=True) as service:
                service.deliver(service.screen_once(new_code(), child.age))
            yield child.title, subscriber.next_result()
