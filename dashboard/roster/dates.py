"""Dates as schools write them. Which of 03/04 is the month is never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal

Order = Literal["day_first", "month_first", "year_first"]

_TIME = re.compile(r"[T ]\d{1,2}:\d\d.*")
_NUMERIC = re.compile(r"(\d{1,2}) (\d{1,2}) (\d{4}|\d{2})", re.ASCII)
_PLAIN_FORMATS = (
    "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %d %y",
)  # fmt: skip
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)


def readings(cell: str) -> dict[Order | None, date]:
    """Each date that the cell could mean: under None if the order does not matter."""
    text = _TIME.sub("", unicodedata.normalize("NFKC", cell[:60]))
    if re.fullmatch(r"[0-9]{5}(\.0+)?", text):
        return {None: _SPREADSHEET_DAY_ZERO + timedelta(days=int(text[:5]))}
    text = re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1 \2 \3", text)
    text = " ".join(re.sub(r"[-/.,–]|(?<=\d)(st|nd|rd|th)\b", " ", text).split())
    if match := _NUMERIC.fullmatch(text):
        a, b, c = map(int, match.groups())
        year = c if c > 99 else 2000 + c
        orders: dict[Order | None, tuple[int, int, int]] = {
            "day_first": (year, b, a),
            "month_first": (year, a, b),
        }
        if len(match[1]) == len(match[3]) == 2:
            orders["year_first"] = (2000 + a, b, c)
        possible = {}
        for order, parts in orders.items():
            with suppress(ValueError):
                possible[order] = date(*parts)
        return possible
    for pattern in _PLAIN_FORMATS:
        with suppress(ValueError):
            return {None: datetime.strptime(re.sub(r"(?i)\bsept\b", "Sep", text), pattern).date()}
    return {}


def resolve(possible: dict[Order | None, date], order: Order | None) -> date | None:
    if order is None or None in possible:
        return next(iter(possible.values())) if len(set(possible.values())) == 1 else None
    return possible.get(order)


def proven_order(cells: Iterable[dict[Order | None, date]]) -> Order | None:
    """The one order that fits every cell, if two or more fit no other. One may be a slip."""
    ordered = [set(possible) for possible in cells if possible and None not in possible]
    fitting = set.intersection(*ordered) if ordered else set()
    return next(iter(fitting)) if len(fitting) == 1 and ordered.count(fitting) >= 2 else None
