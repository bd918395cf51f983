"""Made-up words. A model that has heard enough of them stops repairing what it hears to a word."""

# ruff: noqa: SIM905 (these read better as text than as lists)

import random
from functools import cache

from edge_agent.inference.articulation.confusions import USUAL_SUBSTITUTES, in_cluster
from edge_agent.screening.phones import Phones
from edge_agent.screening.wordlist import load_word_list
from training.articulation import unseen
from training.synthesis.notation import dictionary, is_vowel, with_stress

SINGLE_ONSETS = "P B T D K G F V TH DH S Z SH CH JH M N L R W Y HH".split()
CLUSTER_ONSETS = (
    "P_L P_R P_W B_L B_R B_W T_R T_W D_R D_W K_L K_R K_W G_L G_R G_W F_L F_R F_W TH_R TH_W SH_R "
    "S_P S_T S_K S_M S_N S_L S_W S_T_R S_T_W S_K_R S_P_L T_L D_L P_Y B_Y F_Y TH_P TH_T SH_N SH_T"
).split()
SINGLE_CODAS = "P B T D K G F V TH S Z SH CH JH M N NG L P T K G F V TH S Z SH CH JH DH ZH".split()
CLUSTER_CODAS = "S_T S_K N_T N_D M_P NG_K K_S T_S P_S D_Z G_Z N_Z L_K L_T F_T N_CH N_JH".split()
FULL_VOWELS = "AA AE AE AH AH AO AW AY EH EH ER EY IH IH IY IY OW OY UH UW UW".split()
CHECKED_VOWELS = {"AE", "AH", "EH", "IH", "UH"}
WEAK_ENDINGS = "IY0 ER0 AH0 OW0 AH0_L AH0_N IH0_NG".split()


def _onset(rng: random.Random) -> list[str]:
    return rng.choices(
        [[], [rng.choice(SINGLE_ONSETS)], rng.choice(CLUSTER_ONSETS).split("_")], [8, 68, 24]
    )[0]


def _rhyme(rng: random.Random) -> list[str]:
    if rng.random() < 0.08:
        vowel = rng.choice(["AA", "AO", "EH", "IH"])
        return [vowel + "1", "R", *rng.choice([[], [rng.choice(SINGLE_CODAS[:16])]])]
    vowel = rng.choice(FULL_VOWELS)
    # English has no stressed "ca", but a child who drops last consonants has.
    open_weight = 6 if vowel in CHECKED_VOWELS else 22
    codas = [[], [rng.choice(SINGLE_CODAS)], rng.choice(CLUSTER_CODAS).split("_")]
    return [vowel + "1", *rng.choices(codas, [open_weight, 72, 12])[0]]


@cache
def _short_words() -> list[tuple[str, ...]]:
    return [
        forms[0]
        for word, forms in dictionary().items()
        if word.isalpha() and 3 <= len(forms[0]) <= 7 and 1 <= sum(map(is_vowel, forms[0])) <= 2
    ]


@cache
def _unseen_words() -> set[tuple[str, ...]]:
    return {phones for word in unseen.WORDS for phones in dictionary()[word]}


def _is_unseen(word: list[str]) -> bool:
    return tuple(phone.rstrip("012") for phone in word) in _unseen_words()


@cache
def _listed_words() -> list[Phones]:
    usual = (item.prompt.words[0][0].phones for item in load_word_list().items)
    return [phones for phones in usual if phones not in _unseen_words()]


def mangled_listed_word(rng: random.Random) -> list[str]:
    """A word of the kiosk's list with children's errors: more often wrong than right."""
    word = rng.choice(_listed_words())
    said: list[str] = []
    for i, phone in enumerate(with_stress(word)):
        ways = list(USUAL_SUBSTITUTES.get(phone, ()))
        if not is_vowel(phone) and (i == len(word) - 1 or in_cluster(word, i)):
            ways.append("")
        # After /s/ no voice tells /p/ from /b/, so such a label would be noise.
        ways = [w for w in ways if not is_vowel(w or "-") and (said[-1:], w) != (["S"], "B")]
        said.append(rng.choice(ways) if ways and rng.random() < 0.45 else phone)
    said = [phone for phone in said if phone]
    return mangled_listed_word(rng) if _is_unseen(said) else said


def made_up_word(rng: random.Random) -> list[str]:
    """One or two syllables in which every consonant is about equally likely, or a rare word."""
    kind = rng.random()
    if kind < 0.58:
        word = _onset(rng) + _rhyme(rng)
    elif kind < 0.8:
        ending = rng.choice([rng.choice(WEAK_ENDINGS), "IH0_" + rng.choice(SINGLE_CODAS)])
        middle = rng.choice([*SINGLE_ONSETS[:-1], "ZH"])
        word = [*_onset(rng), rng.choice(FULL_VOWELS) + "1", middle, *ending.split("_")]
    elif kind < 0.88:
        word = [rng.choice(SINGLE_ONSETS), "AH0", rng.choice(SINGLE_ONSETS), *_rhyme(rng)]
    else:
        word = list(rng.choice(_short_words()))
    return made_up_word(rng) if _is_unseen(word) else word
