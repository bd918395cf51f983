"""What no stage may learn from, so that the figures on it mean something."""

from collections.abc import Iterable

WORDS = frozenset({"bed", "dog", "five", "house", "left", "sheila", "six", "stop", "three", "tree"})
"""Of the isolated words, whoever says them. No synthetic voice says them in training either."""
ROOMS = ("h042_Hallway", "h110_Office_MeetingRoom")
NOISES = ("ambient/train", "person_sneeze", "dog_bark", "clock_tick")
BABBLE_SPEAKERS = ("19", "32", "118", "163", "226", "332")
"""The six lowest-numbered LibriSpeech readers."""
VOICES = (
    "kokoro:af_sarah",
    "kokoro:af_kore",
    "kokoro:af_aoede",
    "kokoro:am_puck",
    "piper:en_US-kristin-medium",
)

HELD_OUT_VOICES = ("kokoro:af_river", "kokoro:am_liam", "kokoro:af_jessica", "flite:rms")
"""Unlike those above, these are kept only from the acoustic model. Later stages learn on them."""


def held_out_speakers(ages_and_names: Iterable[tuple[float, str]]) -> set[str]:
    """Likewise every fourth `train` speaker: by age, so that both parts have the young ones."""
    return {name for _, name in sorted(set(ages_and_names))[1::4]}
