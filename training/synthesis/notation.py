"""From text and ARPAbet to the phonetic spellings that the voices were trained on."""

# ruff: noqa: RUF001 (IPA letters look like Latin ones)

import re
from collections.abc import Mapping, Sequence
from functools import cache

from edge_agent.errors import InputError
from edge_agent.screening.lexicon import dictionary_text

Word = Sequence[str]
"""ARPAbet phones, with or without stress digits; or one punctuation mark, which makes a pause."""

PUNCTUATION = frozenset(",.?!")


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in pairs.split())


_CONSONANTS = _table(
    "B=b D=d DH=ð F=f G=ɡ HH=h K=k L=l M=m N=n NG=ŋ P=p R=ɹ S=s SH=ʃ T=t TH=θ V=v W=w Y=j Z=z ZH=ʒ"
)
# These Piper voices are American, but were trained on British spellings of what they read.
PIPER = _CONSONANTS | _table(
    "CH=tʃ JH=dʒ AA=ɒ AE=a AH=ʌ AH0=ə AO=ɒ AW=aʊ AY=aɪ EH=ɛ ER=ɜː ER0=əɹ EY=eɪ IH=ɪ IY=iː IY0=i "
    "OW=əʊ OY=ɔɪ UH=ʊ UW=uː AA+R=ɑː AO+R=ɔː EH+R=eə IH+R=iə UH+R=ʊə"
)
KOKORO = _CONSONANTS | _table(
    "CH=ʧ JH=ʤ AA=ɑ AE=æ AH=ʌ AH0=ə AO=ɔ AW=W AY=I EH=ɛ ER=ɜɹ ER0=əɹ EY=A IH=ɪ IY=i "
    "OW=O OY=Y UH=ʊ UW=u"
)
ESPEAK = {phone: phone.lower() for phone in _CONSONANTS} | _table(
    "CH=tS DH=D HH=h JH=dZ NG=N SH=S TH=T Y=j ZH=Z AA=A: AE=a AH=V AH0=@ AO=O: AW=aU AY=aI EH=E "
    "ER=3: ER0=3 EY=eI IH=I IY=i: IY0=i OW=oU OY=OI UH=U UW=u:"
)
_OFTEN_WEAK = {"AH", "IH", "ER", "IY", "OW"}
_UNSTRESSED_WORDS = {"a", "an", "and", "at", "for", "in", "is", "it", "of", "on", "the", "to"}


def is_vowel(phone: str) -> bool:
    return phone[0] in "AEIOU"


@cache
def dictionary() -> dict[str, list[tuple[str, ...]]]:
    """The CMU dictionary, the commonest pronunciation of each word first."""
    text = dictionary_text()
    if text is None:
        raise InputError("the dictionary comes with the 'training' extra")
    entries: dict[str, list[tuple[str, ...]]] = {}
    for line in text.strip().splitlines():
        word, *phones = line.split()
        entries.setdefault(word.partition("(")[0], []).append(tuple(phones))
    return entries


def parse_words(text: str) -> list[Word]:
    """Text, in which phones may stand in braces: `This is a {T AE T}.`"""
    words: list[Word] = []
    for token in re.findall(r"\{[^}]*\}|[\w']+|[,.?!]", text.replace("\u2019", "'").lower()):
        if token in PUNCTUATION:
            words.append([token])
        elif token.startswith("{"):
            words += [word.split() for word in token[1:-1].upper().split("|") if word.strip()]
        elif token not in dictionary():
            raise InputError(f"'{token}' is not in the dictionary: give its phones in braces")
        else:
            weak = "0" * (token in _UNSTRESSED_WORDS)
            words.append([p + weak * is_vowel(p) for p in dictionary()[token][0]])
    return words


def with_stress(word: Word) -> list[str]:
    """A digit on each vowel. Where none is given, the first full vowel takes the stress."""
    vowels = [i for i, phone in enumerate(word) if is_vowel(phone)]
    given = any(word[i][-1].isdigit() for i in vowels)
    full = [i for i in vowels if word[i] not in _OFTEN_WEAK]
    stressed = [] if given else (full or vowels)[:1]
    return [
        phone + str(int(i in stressed)) if i in vowels and phone.isalpha() else phone
        for i, phone in enumerate(word)
    ]


def spell(words: Sequence[Word], symbols: Mapping[str, str]) -> str:
    """One utterance in a voice's own symbols, closed with a full stop if it has no other mark."""
    text = "".join(
        word[0] if word[0] in PUNCTUATION else " " + _spell_word(word, symbols) for word in words
    ).strip()
    return text if text[-1:] in PUNCTUATION else text + "."


def _spell_word(word: Word, symbols: Mapping[str, str]) -> str:
    phones = with_stress(word)
    spelling = ""
    for i, phone in enumerate(phones):
        bare = phone.rstrip("012")
        if bare not in symbols:
            raise InputError(f"'{phone}' is not an ARPAbet phone")
        after = phones[i + 1 : i + 3]
        closed_by_r = after[:1] == ["R"] and not any(map(is_vowel, after))
        symbol = symbols.get(phone, symbols[bare])
        spelling += {"1": "\u02c8", "2": "\u02cc"}.get(phone[-1], "")
        spelling += symbols.get(f"{bare}+R", symbol) if closed_by_r else symbol
    return spelling
