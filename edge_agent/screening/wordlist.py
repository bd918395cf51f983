"""Word lists: the prompts of a screening, in a TOML file that an SLP can edit."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.results import Version
from edge_agent.screening.lexicon import own_forms, prompt_from_text, spell_out
from edge_agent.screening.phones import VOWELS, parse_phones
from edge_agent.screening.phonology import DATA
from edge_agent.screening.prompts import Form, Prompt
from edge_agent.textfiles import MAX_TOML_BYTES, read_text, read_toml
from edge_agent.validation import validate

DEFAULT_WORD_LIST = "en-us"
MAX_ITEMS = 100
MAX_SOUNDS = 1500
"""In all the items together, so that a result stays small enough for any broker."""

_Text = Annotated[str, Field(min_length=1, max_length=200)]
_OneOrMore = Annotated[
    list[_Text],
    Field(max_length=10),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class _FileModel(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class _ListFile(_FileModel):
    name: _Text | None = None
    version: _Text | None = None
    items: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MAX_ITEMS)]


class _ItemEntry(_FileModel):
    word: _Text | None = None
    sentence: _Text | None = None
    vowel: _Text | None = None
    phones: _OneOrMore = []
    synonyms: Annotated[dict[_Text, _OneOrMore], Field(max_length=10)] = {}
    picture: _Text | None = None
    hint: _Text | None = None
    practice: bool = False


@dataclass(frozen=True)
class Item:
    prompt: Prompt
    practice: bool = False
    picture: str | Path | None = None
    """An emoji, or an image file."""
    hint: str | None = None


@dataclass(frozen=True)
class WordList:
    version: Version
    items: tuple[Item, ...]
    """The practice items come first."""
    folder: Path = DATA

    @cached_property
    def known_words(self) -> dict[str, tuple[Form, ...]]:
        """The accepted forms of each single word, by its spelling."""
        prompts = [item.prompt for item in self.items if item.prompt.task == "words"]
        return {" ".join(spell_out(prompt.text)): prompt.words[0] for prompt in prompts}


def load_word_list(name: str | Path | None = None) -> WordList:
    """Load a file, a shipped list by its name, or words typed with commas between them."""
    text = str(name or DEFAULT_WORD_LIST)
    shipped = text.lower() == DEFAULT_WORD_LIST
    path = DATA / f"{DEFAULT_WORD_LIST}.toml" if shipped else Path(text).expanduser()
    if "," in text and not path.suffix:
        return _from_entries({"name": "typed", "items": _typed_items(text.split(","))}, path)
    if not path.exists() and not path.suffix and path.name == text:
        return _from_entries({"name": "typed", "items": _typed_items([text])}, path)
    if path.suffix.lower() == ".txt":
        lines = read_text(path, MAX_TOML_BYTES).splitlines()
        return _from_entries({"items": _typed_items(lines)}, path)
    return _from_entries(read_toml(path), path)


def _typed_items(texts: list[str]) -> list[dict[str, str]]:
    return [
        {"word" if len(spell_out(text)) == 1 else "sentence": text}
        for text in texts
        if text.strip()
    ]


def _from_entries(values: dict[str, Any], path: Path) -> WordList:
    file = validate(_ListFile, values, f"word list {path}")
    items = []
    for number, entry in enumerate(file.items, 1):
        where = f"word list {path}, item {number}"
        checked = validate(_ItemEntry, entry, where)
        try:
            items.append(_item(checked, path))
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
    if all(item.practice for item in items):
        raise InputError(f"word list {path}: every item is for practice")
    if sum(len(word[0].phones) for item in items for word in item.prompt.words) > MAX_SOUNDS:
        raise InputError(f"word list {path}: more than the limit of {MAX_SOUNDS} sounds")
    items.sort(key=lambda item: not item.practice)
    # An edited list must not pass for the one that it was copied from.
    asked = [[[form.phones for form in word] for word in i.prompt.words] for i in items]
    digest = hashlib.sha256(repr(asked).encode()).hexdigest()[:6]
    version = f"{file.version[:100]}+{digest}" if file.version else digest
    return WordList(
        Version(name=file.name or path.stem, version=version), tuple(items), path.parent
    )


def _item(entry: _ItemEntry, path: Path) -> Item:
    if [entry.word, entry.sentence, entry.vowel].count(None) != 2:
        raise InputError("give exactly one of word, sentence and vowel")
    picture: str | Path | None = entry.picture
    if entry.picture and Path(entry.picture).suffix:
        picture = path.parent / entry.picture.replace("\\", "/")
        if not picture.is_file():
            raise InputError(f"there is no picture {picture}")
    return Item(_prompt(entry), entry.practice, picture, entry.hint)


def _prompt(entry: _ItemEntry) -> Prompt:
    if entry.word is None and entry.synonyms:
        raise InputError("only a word can have synonyms")
    if entry.vowel:
        return Prompt(entry.vowel, ())
    if entry.sentence:
        if len(entry.phones) > 1:
            raise InputError("a sentence has one line of phones, with | between its words")
        if entry.phones:
            return Prompt.from_phones(parse_phones(entry.phones[0]), entry.sentence)
        return prompt_from_text(entry.sentence, {})
    assert entry.word is not None
    forms = _forms(entry.word, entry.phones)
    for synonym, phones in entry.synonyms.items():
        forms += _forms(synonym, phones)
    return Prompt(entry.word, (forms,))


def _forms(spelling: str, pronunciations: list[str]) -> tuple[Form, ...]:
    if not pronunciations:
        known = load_word_list().known_words
        words = prompt_from_text(spelling, known).words
        if len(words) == 1:
            return own_forms(spell_out(spelling)[0], known)
        return (Form(spelling, sum((forms[0].phones for forms in words), ())),)
    forms = tuple(Form(spelling, sum(parse_phones(phones), ())) for phones in pronunciations)
    if any(VOWELS.isdisjoint(form.phones) for form in forms):
        raise InputError(f"the phones of {spelling!r} have no vowel")
    return forms
