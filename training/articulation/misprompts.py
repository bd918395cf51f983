"""Prompts rewritten so that what was really said is a known error.

If a child said "tea" and the prompt becomes "key", the recording is a real voice fronting /k/.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

from edge_agent.inference.articulation.confusions import USUAL_SUBSTITUTES
from edge_agent.screening.phones import CONSONANTS, VOWELS, Phones
from training.articulation.nonwords import CLUSTER_ONSETS

_CONSONANTS = sorted(CONSONANTS)
_LAST = sorted(CONSONANTS - {"HH", "W", "Y", "ZH", "DH"})
_FIRST = sorted(CONSONANTS - {"NG", "ZH"})
_CLUSTERS = [pair for onset in CLUSTER_ONSETS if len(pair := onset.split("_")) == 2]
MEANT = {
    said: [meant for meant, substitutes in USUAL_SUBSTITUTES.items() if said in substitutes]
    for said in _CONSONANTS
}
"""For each consonant, those that children commonly replace with it."""
UNUSUAL_SHARE = 0.2


class Slot(NamedTuple):
    """One phone of a prompt."""

    phone: str
    rating: float
    """From 0 to 2, as in a manifest's `scores`."""


Slots = list[Slot]


def phones_of(word: Sequence[Slot]) -> Phones:
    return tuple(slot.phone for slot in word)


def misprompt(word: Slots, share: float, rng: random.Random) -> Slots:
    """A word in which about `share` of the well-said consonants are errors, rated 0."""
    unusual = rng.randrange(len(word)) if rng.random() < UNUSUAL_SHARE * len(word) / 2 else None
    changed: Slots = []
    for i, slot in enumerate(word):
        if slot.phone in CONSONANTS and slot.rating >= 1.6 and rng.random() < share:
            meant = _CONSONANTS if i == unusual else MEANT[slot.phone]
            beside = phones_of([*changed[-1:], *word[i : i + 2]])
            if choices := [phone for phone in meant if phone not in beside]:
                slot = Slot(rng.choice(choices), 0)
        changed.append(slot)
    said = phones_of(word)
    if said[-1] in VOWELS and rng.random() < share:
        changed.append(Slot(rng.choice([p for p in _LAST if p != "R" or said[-1] != "ER"]), 0))
    if said[0] in VOWELS:
        if rng.random() < share / 2:
            changed.insert(0, Slot(rng.choice(_FIRST), 0))
    elif said[1:2] and said[1] in VOWELS and rng.random() < share / 2:
        first = changed[0].phone
        if clusters := [pair for pair in _CLUSTERS if first in pair and pair.count(said[0]) < 2]:
            cluster = rng.choice(clusters)
            gone = int(cluster[0] == first)
            if cluster[gone] != said[0]:
                changed.insert(gone, Slot(cluster[gone], 0))
    return changed
