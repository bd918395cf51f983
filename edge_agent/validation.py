"""Turns pydantic's findings in a user's file into one line that says what to change."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from edge_agent.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], values: Any, where: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        name = ".".join(str(part) for part in first["loc"])
        if first["type"] == "extra_forbidden":
            raise InputError(f"{where}: {unknown_name(name, model.model_fields)}") from None
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [where, name, cause]))) from None


def unknown_name(name: str, known: Iterable[str]) -> str:
    names = list(known)
    if close := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"unknown key {name!r}; did you mean {close[0]!r}?"
    return f"unknown key {name!r}; the keys are {', '.join(names)}"
