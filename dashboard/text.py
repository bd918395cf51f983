"""Users' text, tidied for storing and folded for comparing."""

import unicodedata


def one_line(text: str) -> str:
    """Compose accents, and turn control characters and runs of white space into one space."""
    composed = unicodedata.normalize("NFC", text)
    if not composed.isprintable():
        composed = "".join(" " if unicodedata.category(c) == "Cc" else c for c in composed)
    return " ".join(composed.split())


def paragraphs(text: str) -> str:
    return "\n".join(map(one_line, text.splitlines())).strip()


def words(text: str) -> list[str]:
    """The words alone, so that `O’Neil, ZOË` and `Zoe O'Neil` have the same ones."""
    parted = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in parted if unicodedata.category(c) not in ("Mn", "Cf") and c not in "'’")
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in kept).split()


def name_key(name: str) -> str:
    return " ".join(sorted(words(name)))
