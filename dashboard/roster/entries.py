"""A table's rows as children, each with what is wrong or doubtful about it."""

import re
from dataclasses import dataclass, field
from datetime import date

from dashboard.errors import Refused
from dashboard.roster import dates
from dashboard.roster.sheets import Row
from dashboard.storage.children import check_birth_date
from dashboard.storage.models import Consent, ConsentKind
from dashboard.text import words

MAX_NAME, MAX_LABEL = 120, 60
CONSENT_NAMES: dict[ConsentKind, str] = {
    "consent": "Consent to screen",
    "keep_audio": "Consent to keep audio",
}
# A lone x is left out: it is a tick to some and a cross to others.
_YES = {"yes", "y", "true", "1", "given", "granted"}
_NO = {"no", "n", "false", "0", "refused", "declined", "denied", "withdrawn"}
_LAST_FIRST = re.compile(r"([^,]+), ?(?! ?(?:[JS]n?r|II+|IV)\.?$)([^,]+)", re.IGNORECASE)
_PLACEHOLDERS = {"", "-", "n/a", "#n/a", "null", "none", "unknown", "?"}


@dataclass
class Entry:
    where: str
    name: str = ""
    birth_date: date | None = None
    class_name: str = ""
    student_id: str = ""
    multilingual: bool | None = None
    consents: dict[ConsentKind, tuple[Consent, date | None]] = field(default_factory=dict)
    """Only those that the row speaks of."""
    warnings: list[str] = field(default_factory=list)
    error: str | None = None

    def leave_out(self, error: str) -> None:
        self.error = error
        self.warnings = [
            f"{CONSENT_NAMES[kind]} is “no” here, and will not be recorded. If the child is on the "
            "roster, change it on their page."
            for kind, (answer, _) in self.consents.items()
            if answer in ("no", "withdrawn")
        ]


@dataclass(frozen=True)
class OrderQuestion:
    where: str
    cell: str
    readings: dict[dates.Order | None, date]


def order_of(rows: list[Row]) -> dates.Order | OrderQuestion | None:
    """How the file orders day and month; a question if it matters and the file does not show."""
    cells = [
        (row.where, row.cells[column], dates.readings(row.cells[column]))
        for row in rows
        for column in ("birth_date", "consent_on", "keep_audio_on")
        if row.cells.get(column)
    ]
    if proven := dates.proven_order(possible for _, _, possible in cells):
        return proven
    doubtful = [OrderQuestion(*cell) for cell in cells if len(set(cell[2].values())) > 1]
    return max(doubtful, key=lambda question: len(question.readings), default=None)


def read_entry(row: Row, order: dates.Order | None) -> Entry:
    cells = row.cells
    parts = [cells.get("first_name", ""), cells.get("last_name", "")]
    if "name" in cells and not all(parts):  # “Name” beside “Surname” is the first name
        name = _as_spoken(cells["name"])
        parts = [parts[0] or name, parts[1] or (name if parts[0] else "")]
        if set(words(parts[1])) <= set(words(parts[0])):
            parts[1] = ""
        elif set(words(parts[0])) <= set(words(parts[1])):
            parts[0] = ""
    entry = Entry(
        row.where,
        name=" ".join(filter(None, parts)),
        class_name=cells.get("class_name") or cells.get("grade", ""),
        student_id=re.sub(r"^(\d+)[.,]0+$", r"\1", cells.get("student_id", "")),
    )
    if entry.student_id.lower() in _PLACEHOLDERS:
        entry.student_id = ""
    for kind in CONSENT_NAMES:
        _read_consent(entry, kind, row, order)
    try:
        _check_texts(row, entry)
        entry.birth_date = _date(cells["birth_date"], order, "birth date")
        check_birth_date(entry.birth_date)
    except Refused as error:
        entry.name = entry.name[:MAX_NAME]
        entry.leave_out(str(error))
        return entry
    if cell := cells.get("multilingual"):
        entry.multilingual = _yes_or_no(cell)
        if entry.multilingual is None:
            entry.warnings.append(f"Multilingual is “{cell[:40]}”, not yes or no: left as it was.")
    return entry


def _as_spoken(name: str) -> str:
    """A letter to parents should not call their child “Lee, Sam”."""
    match = _LAST_FIRST.fullmatch(name)
    return f"{match[2]} {match[1].strip()}" if match else name


def _check_texts(row: Row, entry: Entry) -> None:
    if row.slipped:
        raise Refused("Its cells do not line up with the header. Look for a stray comma or quote.")
    if not words(entry.name):
        raise Refused("There is no name.")
    if len(entry.name) > MAX_NAME or max(len(entry.class_name), len(entry.student_id)) > MAX_LABEL:
        raise Refused(f"A name may have {MAX_NAME} characters, and a class or ID {MAX_LABEL}.")
    if re.fullmatch(r"\d([.,]\d+)?E\+?\d+|#[A-Z/0]+[!?]", entry.student_id):
        raise Refused(f"The spreadsheet turned the ID into {entry.student_id}. Format it as text.")


def _date(cell: str, order: dates.Order | None, what: str) -> date:
    if not cell:
        raise Refused(f"There is no {what}.")
    possible = dates.readings(cell)
    if day := dates.resolve(possible, order):
        return day
    fault = "is not in the order of the others" if possible else "is not a date"
    raise Refused(f"The {what} “{cell[:40]}” {fault}. Write it as 2019-03-24.")


def _yes_or_no(cell: str) -> bool | None:
    answer = cell.casefold().removesuffix(".0").removesuffix(".")
    return True if answer in _YES else False if answer in _NO else None


def _read_consent(entry: Entry, kind: ConsentKind, row: Row, order: dates.Order | None) -> None:
    cell = row.cells.get(kind, "")
    when = row.cells.get("consent_on" if kind == "consent" else "keep_audio_on")
    if not cell:
        return
    answer, day = _yes_or_no(cell), None
    if answer is None:
        entry.consents[kind] = ("unknown", None)
        entry.warnings.append(
            f"{CONSENT_NAMES[kind]} is “{cell[:40]}”, not yes or no: it counts as not given."
        )
        return
    try:
        day = _date(when, order, "consent's date") if when else None
    except Refused as error:
        entry.warnings.append(f"{error} It was left out.")
    if day and day > date.today():
        entry.warnings.append("The consent's date is in the future. It was left out.")
        day = None
    refusal: Consent = "withdrawn" if words(cell) == ["withdrawn"] else "no"
    entry.consents[kind] = ("yes" if answer else refusal, day)
