"""The daemon's life under systemd or a terminal: ready, watched, reloaded and stopped."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

from edge_agent.errors import InputError
from edge_agent.mqtt.link import broker_access
from edge_agent.mqtt.schemas.results import Reason
from edge_agent.service.daemon import Service
from edge_agent.service.notify import Watchdog, notify
from edge_agent.settings import Settings

log = logging.getLogger(__name__)


def serve(read_settings: Callable[[], Settings]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP rereads the settings once no screening is under way."""
    stop, reload = threading.Event(), threading.Event()
    watchdog = Watchdog()

    def wake_for(event: threading.Event) -> Callable[..., None]:
        def handle(*_: object) -> None:
            event.set()
            if service:
                service.agent.call(lambda: None)

        return handle

    service: Service | None = None
    signal.signal(signal.SIGTERM, wake_for(stop))
    signal.signal(signal.SIGINT, wake_for(stop))
    signal.signal(signal.SIGHUP, wake_for(reload))
    with ExitStack() as running:
        service = running.enter_context(Service(read_settings()))
        _announce(service)
        while not stop.is_set():
            service.step()
            watchdog.feed()
            if reload.is_set() and service.agent.activity is None and not service.journal.unsaved:
                reload.clear()
                notify("RELOADING=1")
                service = _reload(service, running, read_settings)
                _announce(service)
        notify("STOPPING=1")


def _announce(service: Service) -> None:
    settings = service.settings
    text = f"Ready as {settings.site}/{settings.device}; broker {broker_access(settings).url}"
    text += f"; page {service.page_url}" if service.page_url else ""
    log.info("%s", text)
    notify(f"READY=1\nSTATUS={text}")


def _reload(service: Service, running: ExitStack, read_settings: Callable[[], Settings]) -> Service:
    """Settings that do not work leave the old ones in force."""
    stopped = False
    try:
        settings = read_settings()
        running.close()
        stopped = True
        return running.enter_context(Service(settings))
    except InputError as error:
        text = f"The new settings were refused, so the old ones hold: {str(error)[:1000]}"
    log.error("%s", text)
    if stopped:
        service = running.enter_context(Service(service.settings))
    service.settings_problem = Reason(code="settings", text=text)
    service.link.wake()
    return service
