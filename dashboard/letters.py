"""The letter to parents. Its template is plain text with placeholders, and cannot run code."""

import re
import unicodedata
from string import Template

from sqlalchemy.orm import Session

from dashboard.errors import Refused
from dashboard.storage.models import Decision, LetterTemplate

MAX_LENGTH = 4_000
PLACEHOLDERS = {
    "child": "the child’s name",
    "class": "the class",
    "school": "the school’s name",
    "screened_on": "the day of the screening",
    "slp": "who signed the result off",
    "screen_again": "a sentence with the date to screen again, if there is one",
}

FIXED_CLOSE = (
    "An accent, a dialect or speaking more than one language is not a disorder. "
    "A screening is a short first look at speech sounds, not a full assessment. It does not check "
    "vowels, lisps, hearing, language or fluency. If anything about your child’s speech worries "
    "you, please contact the school, whatever this letter says."
)
"""Ends every letter, whatever its template."""

_OPENING = (
    "Dear parent or guardian,\n\n"
    "On $screened_on, $child took part in a speech-sound screening at $school. Your child named "
    "pictures at a computer, which listened for the consonants in each word. A speech-language "
    "pathologist (SLP) has looked over the result.\n\n"
)
_SIGNATURE = " $screen_again\n\nYours sincerely,\n$slp"
DEFAULTS: dict[Decision, str] = {
    "no_concern": f"{_OPENING}We noted no concerns about the sounds that we listened for, given "
    "your child’s age. Children learn some sounds later than others. You need not do "
    f"anything.{_SIGNATURE}",
    "follow_up": f"{_OPENING}We would like to listen more closely to some of your child’s sounds. "
    "A closer look may show that no help is needed. We will contact you about "
    f"the next step, and will do nothing more without your agreement.{_SIGNATURE}",
    "could_not_screen": "Dear parent or guardian,\n\nOn $screened_on, $child tried a speech-sound "
    "screening at $school, but we could not complete it. That tells us nothing "
    f"about your child’s speech.{_SIGNATURE}",
}

_FORBIDDEN = {
    r"(ab)?normal\w*": "a screening cannot tell what is normal",
    r"fail\w*|pass(ed|es)?\b(?! (it |this )?on\b)": "a screening is not passed or failed",
    r"(?<!not a )diagnos\w+": "a screening gives no diagnosis",
    r"(?<!not a )(disorder|impairment)\w*|impaired|apraxia|dysarthria|(speech|language) delay": (
        "a screening gives no diagnosis"
    ),
    r"(mild|moderate|severe|profound)(ly)?\b|severity": "a screening does not grade severity",
    r"validated|clinically (proven|tested|approved)": "the models are not clinically validated",
}


def check(body: str) -> None:
    if not body or len(body) > MAX_LENGTH:
        raise Refused(f"A letter needs some text, and at most {MAX_LENGTH:,} characters.")
    template = Template(body)
    if not template.is_valid():
        raise Refused("A $ must start a placeholder. Write $$ for a dollar sign.")
    if unknown := set(template.get_identifiers()) - set(PLACEHOLDERS):
        raise Refused(f"There is no placeholder ${min(unknown)}.")
    plain = " ".join(unicodedata.normalize("NFKC", body).split())
    for pattern, why in _FORBIDDEN.items():
        if found := re.search(rf"\b(?:{pattern})", plain, re.IGNORECASE):
            raise Refused(f"Please leave out “{found[0]}”: {why}.")


def templates(session: Session, site: str) -> dict[Decision, str]:
    saved = {decision: session.get(LetterTemplate, (site, decision)) for decision in DEFAULTS}
    return {decision: row.body if row else DEFAULTS[decision] for decision, row in saved.items()}


def fill(body: str, values: dict[str, str]) -> list[str]:
    """The letter's paragraphs, as plain text."""
    return [part.strip() for part in Template(body).substitute(values).split("\n\n")]
