"""Acoustic landmarks in the style of SpeechMark: the instants at which articulation changes."""

from typing import Literal, NamedTuple

Bands = Literal["child", "adult"]

MARK_TYPES = ("-g", "-b", "-f", "+b", "+f", "+g", "-s", "-v", "+s", "+v")
"""Every type of mark, in the order that simultaneous marks take."""

MEANINGS = {
    "+g": "voicing starts",
    "-g": "voicing stops",
    "+b": "burst or frication starts",
    "-b": "burst or frication stops",
    "+s": "sonorant consonant is released",
    "-s": "sonorant consonant closes",
    "+f": "unvoiced frication starts",
    "-f": "unvoiced frication stops",
    "+v": "voiced frication starts",
    "-v": "voiced frication stops",
}


class Landmark(NamedTuple):
    time: float
    """Seconds from the start of the clip."""
    type: str
    strength: float
    """From 0 to 100."""


class Cluster(NamedTuple):
    """The marks of roughly one syllable."""

    start: float
    end: float
    marks: tuple[Landmark, ...]
