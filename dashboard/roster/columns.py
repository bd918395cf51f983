"""The headings that schools give to a roster's columns."""

import re
from typing import Literal

from dashboard.errors import Refused
from dashboard.text import words

Column = Literal[
    "name", "first_name", "last_name", "birth_date", "class_name", "grade", "student_id",
    "consent", "consent_on", "keep_audio", "keep_audio_on", "multilingual",
]  # fmt: skip

MISSING = (
    "No header row names both a child and a birth date. The file needs the columns “Name” "
    "(or “First name” and “Last name”) and “Birth date”."
)

_WHO = "(student|pupil|child|learner)s?"
_CONSENT = "(parent(al)?|screening)?(consent|permission)(toscreen|forscreening|given)?"
_AUDIO = "(consent(to|for)?)?(keep)?(audio|recordings?)(consent)?"
_FORMAT_REMARK = re.compile(
    r"\((y(es)?\W+no?|last\W+first|[dmy\W]+)\)|\b[dmy]{2,4}(\W[dmy]{2,4}){2}", re.I
)
# Matched against the heading's letters alone.
_HEADINGS: dict[Column, str] = {
    "name": f"({_WHO})?(full)?name|{_WHO}|nameof{_WHO}|lastfirst",
    "first_name": f"({_WHO})?(legal)?(first(name)?|givennames?|forename)",
    "last_name": f"({_WHO})?(legal)?(last(name)?|familyname|surname)",
    "birth_date": f"({_WHO})?(birthdate|dateofbirth|dob|birthday|born)",
    "class_name": "class(name|room)?|homeroom|room|section|(reg|tutor)?group|reg|form",
    "grade": "grade(level)?|year(group)?|(homeroom)?teacher",
    "student_id": f"({_WHO}|local)?id|{_WHO}(number|no)|upn",
    "consent": _CONSENT,
    "consent_on": f"{_CONSENT}(date|on)|dateof{_CONSENT}",
    "keep_audio": _AUDIO,
    "keep_audio_on": f"{_AUDIO}(date|on)",
    "multilingual": "multilingual|bilingual|ell|eal|esl|el|english(language)?learner",
}


def recognise(header: list[str]) -> dict[Column, int] | None:
    """Where each known column is, or None if this row is not a roster's header."""
    found: dict[Column, list[int]] = {}
    for at, heading in enumerate(header):
        # A remark can change what a consent is for, so only a remark on the format is dropped.
        letters = "".join(words(_FORMAT_REMARK.sub("", heading[:200]).replace("#", " number")))
        for column, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, letters):
                found.setdefault(column, []).append(at)
    if "birth_date" not in found or not found.keys() & {"name", "first_name"}:
        return None
    # Beside a student number, a bare ID is the exporting system's own.
    found.get("student_id", []).sort(key=lambda at: words(header[at]) == ["id"])
    for column, places in found.items():
        if len(places) > 1 and column not in ("class_name", "grade", "student_id"):
            first, second = (header[at] for at in places[:2])
            raise Refused(f"The columns “{first}” and “{second}” mean the same. Remove one.")
    return {column: places[0] for column, places in found.items()}
