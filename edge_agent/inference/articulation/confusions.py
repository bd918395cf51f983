"""How surprising each mistake is, in nats. Children's usual mistakes are cheap, so that a word
with several of them still fits its prompt, and a different word does not."""

import numpy as np
from numpy.typing import NDArray

from edge_agent.screening.phones import PHONES, VOWELS, Phones

INDEX = {phone: i for i, phone in enumerate(PHONES)}
NOTHING = len(PHONES)
"""The column of a phone left out, after those of the phones that may replace it."""
IS_VOWEL = np.array([phone in VOWELS for phone in PHONES])

USUAL, NEAR, FAR, ACROSS = 2.0, 3.5, 6.0, 9.0
INSERTION = 3.0
"""For each 20 ms of a sound that the prompt does not have."""

USUAL_SUBSTITUTES = {
    phone: substitutes.split()
    for phone, substitutes in {
        "P": "B F", "B": "P V", "T": "K D CH", "D": "G T", "K": "T D G", "G": "D K T",
        "F": "P B V S", "V": "B F W", "TH": "F T D S", "DH": "D V Z",
        "S": "T D TH SH Z", "Z": "D S DH T", "SH": "S T D CH", "ZH": "Z D JH",
        "CH": "T SH S D JH", "JH": "D Z ZH CH", "M": "B N", "N": "D M NG", "NG": "N",
        "L": "W Y OW UW", "R": "W L AH", "W": "V", "Y": "L W", "HH": "",
    }.items()
}  # fmt: skip
"""Fronting, backing, stopping, gliding, voicing, deaffrication and their common blends."""

MANNERS = {
    "stop": "P B T D K G",
    "fricative": "F V TH DH S Z SH ZH HH",
    "affricate": "CH JH",
    "nasal": "M N NG",
    "approximant": "L R W Y",
}
_NEIGHBOURHOODS = (
    *MANNERS.values(),
    # One place of articulation
    "P B M F V W", "T D N S Z TH DH L", "SH ZH CH JH T D Y", "K G NG HH",
    # Vowels that accents and small mouths confuse, and the glides next to them
    "IY IH EY", "IH EH AH", "EH AE EY", "AE AA AH", "AA AO AH", "AO OW", "OW UH UW", "UH AH OW",
    "AW AA AE", "AY AA", "OY AO", "ER AH UH AO OW", "ER R", "Y IY", "W UW",
)  # fmt: skip


def _substitution_costs() -> NDArray[np.float64]:
    costs = np.where(IS_VOWEL[:, None] == IS_VOWEL, FAR, ACROSS)
    for group in _NEIGHBOURHOODS:
        members = [INDEX[phone] for phone in group.split()]
        costs[np.ix_(members, members)] = NEAR
    for phone, substitutes in USUAL_SUBSTITUTES.items():
        costs[INDEX[phone], [INDEX[substitute] for substitute in substitutes]] = USUAL
    np.fill_diagonal(costs, 0)
    return costs


SUBSTITUTION = _substitution_costs()


def in_cluster(word: Phones, i: int) -> bool:
    beside = word[max(i - 1, 0) : i] + word[i + 1 : i + 2]
    return word[i] not in VOWELS and any(phone not in VOWELS for phone in beside)


def _omission_cost(word: Phones, i: int) -> float:
    if word[i] in VOWELS:
        weak = word[i] in ("AH", "IH") and sum(phone in VOWELS for phone in word) > 1
        return NEAR if weak else FAR
    return USUAL if i == len(word) - 1 or in_cluster(word, i) else NEAR


def word_costs(word: Phones) -> NDArray[np.float64]:
    """(phones, 40): the cost of each phone coming out as each phone, or as `NOTHING`."""
    omissions = [_omission_cost(word, i) for i in range(len(word))]
    return np.column_stack([SUBSTITUTION[[INDEX[phone] for phone in word]], omissions])
