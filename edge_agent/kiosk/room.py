"""The check of the room and the microphone that comes before each screening."""

from typing import Literal

from edge_agent.audio.listener import Hearing
from edge_agent.audio.quality import MAX_CLIPPED, MIN_SNR_DB, measure

LONGEST_S = 180.0
_SETTLE_S = 1.0
_NOISY_DB = -35.0
_SPARE_SNR_DB = 6.0
"""Children say single words more softly than they say hello."""

Finding = Literal[
    "starting", "no_microphone", "muted", "noisy", "say_hello", "weak", "loud", "good"
]


class RoomCheck:
    """It only advises: each word is checked again when it is said."""

    def __init__(self) -> None:
        self.finding: Finding = "starting"
        self.seconds = 0.0
        self._listened_s = 0.0
        self._voice: Finding | None = None

    def advance(self, hearing: Hearing) -> None:
        self.seconds += hearing.seconds
        self._listened_s += hearing.seconds * (hearing.microphone == "listening")
        for utterance in hearing.utterances:
            quality = measure(utterance.samples)
            if quality.clipped > MAX_CLIPPED / 4:
                self._voice = "loud"
            else:
                self._voice = "weak" if quality.snr_db < MIN_SNR_DB + _SPARE_SNR_DB else "good"
        self.finding = self._find(hearing)

    def _find(self, hearing: Hearing) -> Finding:
        if hearing.microphone in ("missing", "frozen"):
            self._voice = None  # another microphone may be plugged in
            return "no_microphone"
        if self._voice:
            return self._voice
        if hearing.microphone == "muted":
            return "muted"
        if self._listened_s < _SETTLE_S:
            return "starting"
        return "noisy" if hearing.noise_db > _NOISY_DB else "say_hello"
