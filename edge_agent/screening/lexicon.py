"""From written words to their accepted pronunciations."""

import importlib.util
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.screening.phones import parse_phones
from edge_agent.screening.prompts import Form, Prompt

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")


def spell_out(text: str) -> list[str]:
    """The words of a text, in lower case and without accents or punctuation."""
    plain = unicodedata.normalize("NFKD", text.lower().replace("\u2019", "'"))
    return _WORD.findall("".join(c for c in plain if not unicodedata.combining(c)))


def prompt_from_text(text: str, known: Mapping[str, tuple[Form, ...]]) -> Prompt:
    """Look each word up in `known`, usually a word list's words, and then in the dictionary."""
    words = spell_out(text)
    if not words:
        raise InputError(f"no words in {text!r}")
    if len(words) == 1:
        return Prompt(text, (known.get(words[0]) or dictionary_forms(words[0]),))
    return Prompt(text, tuple(own_forms(word, known) for word in words))


def own_forms(word: str, known: Mapping[str, tuple[Form, ...]]) -> tuple[Form, ...]:
    """Without synonyms, which stand in only for the name of the picture that they came with."""
    forms = known.get(word) or dictionary_forms(word)
    return tuple(form for form in forms if form.spelling == forms[0].spelling)


@cache
def dictionary_forms(word: str) -> tuple[Form, ...]:
    dictionary = dictionary_text()
    if dictionary is None:
        raise InputError(
            f"{word!r} is not in the word list; give its phones, or install the dictionary "
            "with the 'training' extra"
        )
    # A word's variants follow it directly, as "word(2)".
    start = dictionary.find(f"\n{word} ")
    if start < 0:
        raise InputError(
            f"{word!r} is in neither the word list nor the dictionary; give its phones"
        )
    entry = re.compile(rf"\n{re.escape(word)}(?:\(\d+\))? (.+)")
    forms = []
    while match := entry.match(dictionary, start):
        forms.append(Form(word, parse_phones(match[1])[0]))
        start = match.end()
    return tuple(dict.fromkeys(forms))


@cache
def dictionary_text() -> str | None:
    """The CMU dictionary as one string: a dict of it would cost the board 30 MB."""
    package = importlib.util.find_spec("pocketsphinx")
    if package is None or package.origin is None:
        return None
    path = Path(package.origin).parent / "model" / "en-us" / "cmudict-en-us.dict"
    return "\n" + path.read_text(encoding="utf-8")
