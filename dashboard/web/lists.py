"""Narrowing a list of children."""

import re

from flask import request

from dashboard.storage.children import Standing
from dashboard.text import words
from dashboard.web.display import class_key


def in_class(rows: list[Standing]) -> list[Standing]:
    """Those of the class that the address names, if it names one."""
    if not (wanted := request.args.get("class")):
        return rows
    names = {name for name in {row.child.class_name for row in rows} if class_key(name) == wanted}
    return [row for row in rows if row.child.class_name in names]


def matching(rows: list[Standing], search: str) -> list[Standing]:
    """By parts of the name, by student ID, or by a typed or scanned code."""
    if not (wanted := words(search[:200])):
        return rows
    digits = re.sub(r"\D", "", search)
    return [
        row
        for row in rows
        if digits == row.child.code.replace("-", "")
        or wanted == words(row.child.student_id)
        or _has_all("".join(words(row.child.name)), wanted)
    ]


def _has_all(name: str, parts: list[str]) -> bool:
    return all(part in name for part in parts)
