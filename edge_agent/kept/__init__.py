"""What a kiosk keeps of a child besides results. Erasure and expiry here need no page."""

import logging

from edge_agent.kept.audio import KeptAudio
from edge_agent.kept.checkpoints import Checkpoints
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.settings import Settings

log = logging.getLogger(__name__)


class Kept:
    """It follows the roster's erasures and withdrawals by itself."""

    def __init__(self, settings: Settings, roster: StoredRoster) -> None:
        self.audio = KeptAudio(settings.state_dir, roster, settings.keep_audio_days * 86_400)
        self.checkpoints = Checkpoints(settings.state_dir, roster, settings.resume_hours * 3600)
        roster.watch(lambda _: self._sweep())

    def expire(self) -> None:
        """Call it now and then."""
        try:
            self._sweep()
        except OSError as error:
            log.error("Cannot erase what has expired: %s", error.strerror)

    def _sweep(self) -> None:
        try:
            self.audio.sweep()
        finally:
            self.checkpoints.sweep()
