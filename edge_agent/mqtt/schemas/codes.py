"""A child's opaque code: eleven random digits and a check digit, written 1234-5678-9012."""

import re
import secrets
from typing import Annotated

from pydantic import AfterValidator, Field

# Damm (2004). It catches every wrong digit and every swap of two neighbours.
_DAMM = (
    "0317598642", "7092154863", "4206871359", "1750983426", "6123045978",
    "3674209581", "5869720134", "8945362017", "9438617205", "2581436790",
)  # fmt: skip


def _check_digit(digits: str) -> str:
    interim = "0"
    for digit in digits:
        interim = _DAMM[int(interim)][int(digit)]
    return interim


def new_code() -> str:
    """Draw a code. There are enough that kiosks can draw their own offline."""
    digits = str(10**10 + secrets.randbelow(9 * 10**10))
    return parse_code(digits + _check_digit(digits))


def parse_code(typed: str) -> str:
    """Return the written form of a typed or scanned code. The error never repeats the code."""
    digits = re.sub(r"[\s\-\u2010-\u2015]", "", typed)
    if not re.fullmatch(r"[0-9]{12}", digits):
        raise ValueError("a child's code has 12 digits, as on the printed card")
    if _check_digit(digits) != "0":
        raise ValueError("that code has a mistyped digit")
    return f"{digits[:4]}-{digits[4:8]}-{digits[8:]}"


ChildCode = Annotated[str, Field(max_length=32), AfterValidator(parse_code)]
