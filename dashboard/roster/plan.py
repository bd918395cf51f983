"""What importing a table would change, to be shown first and then applied."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, cast, get_args
from unicodedata import normalize

from sqlalchemy import select
from sqlalchemy.orm import Session

from dashboard.errors import Refused
from dashboard.roster import dates
from dashboard.roster.entries import CONSENT_NAMES, Entry, OrderQuestion, order_of, read_entry
from dashboard.roster.sheets import Table
from dashboard.storage import children
from dashboard.storage.ledger import Ledger
from dashboard.storage.models import Child
from dashboard.text import name_key, words

Action = Literal["error", "question", "changed", "new", "same"]

_DETAILS = {
    "name": "Name",
    "birth_date": "Birth date",
    "class_name": "Class",
    "student_id": "Student ID",
    "multilingual": "Multilingual",
}
_ONLY_LATER = "the file gives a later date or you change it on the child's page."


@dataclass
class Step:
    key: str
    """Names this row's question among the answers."""
    entry: Entry
    child: Child | None = None
    maybe: Child | None = None
    """A child on the roster whom this row resembles, but does not match."""
    answered: bool = False
    undated_yes: bool = False
    """It would overturn a refusal, and only the user knows which answer is the newer."""
    changes: list[str] = field(default_factory=list)

    @property
    def action(self) -> Action:
        if self.entry.error:
            return "error"
        if self.maybe and not self.answered:
            return "question"
        return "new" if self.child is None else "changed" if self.changes else "same"


@dataclass
class Plan:
    steps: list[Step]
    order: dates.Order | None = None
    order_question: OrderQuestion | None = None
    absent: int = 0
    """Children on the roster whom the file does not have. They stay."""

    @property
    def counts(self) -> Counter[Action]:
        return Counter(step.action for step in self.steps)


def make_plan(session: Session, site: str, table: Table, answers: Mapping[str, str]) -> Plan:
    """`answers` holds `order`, `newer`, and `same` or `different` for each step that asks."""
    order = order_of(table.rows)
    question = order if isinstance(order, OrderQuestion) else None
    if isinstance(order, OrderQuestion):
        if answers.get("order") not in get_args(dates.Order):
            return Plan([], order_question=question)
        order = cast(dates.Order, answers["order"])
    steps = [Step(f"row{at}", read_entry(row, order)) for at, row in enumerate(table.rows)]
    known = session.scalars(select(Child).filter_by(site=site).order_by(Child.id)).all()
    _unify_classes([step.entry for step in steps], [child.class_name for child in known])
    _refuse_repeats([step.entry for step in steps if not step.entry.error])
    _match([step for step in steps if not step.entry.error], list(known), answers)
    for step in steps:
        if step.child:
            _describe(step, step.child, "newer" in answers)
    absent = {child for child in known if child.on_roster} - {step.child for step in steps}
    return Plan(steps, order, question, len(absent))


def _unify_classes(entries: list[Entry], existing: list[str]) -> None:
    """`OTTERS` and `Otters.` are the class `Otters`, if that is the usual spelling."""
    spellings = Counter([*existing, *(entry.class_name for entry in entries)]).most_common()
    keys = {name: normalize("NFKC", name).casefold().rstrip(".") for name, _ in spellings}
    usual = {keys[name]: name for name, _ in reversed(spellings)}
    for entry in entries:
        entry.class_name = usual[keys[entry.class_name]]


def _refuse_repeats(entries: list[Entry]) -> None:
    """Both rows are refused if they disagree: one of them may be the refusal of consent."""
    groups = defaultdict(list)
    for entry in entries:
        groups[_id_key(entry.student_id) or (name_key(entry.name), entry.birth_date)].append(entry)
    for first, *others in groups.values():
        what = "student ID" if first.student_id else "name and birth date"
        if any(vars(other) | {"where": first.where} != vars(first) for other in others):
            for entry in (first, *others):
                twin = others[0] if entry is first else first
                entry.leave_out(
                    f"{twin.where} has the same {what}. Remove one, or give each child their own "
                    "student ID."
                )
        else:
            for entry in others:
                entry.leave_out(f"It repeats {first.where.lower()}. Two children need two IDs.")


def _id_key(student_id: str) -> str:
    """Spreadsheets drop leading zeros."""
    return student_id.casefold().lstrip("0") or student_id[:1]


def _match(steps: list[Step], known: list[Child], answers: Mapping[str, str]) -> None:
    """Two of ID, name and birth date make a match; a lesser likeness is a question."""
    free = {child.id: child for child in known}
    index = defaultdict(list)
    for child in known:
        for clue in _clues(child):
            index[clue].append(child)

    def candidates(step: Step, kinds: tuple[str, ...]) -> list[Child]:
        clues = (clue for clue in _clues(step.entry) if clue[0] in kinds)
        return [child for clue in clues for child in index[clue][:20] if child.id in free]

    for kinds in (("id and name", "id and birth"), ("name and birth",)):
        for step in (step for step in steps if step.child is None):
            found = {c.id: c for c in candidates(step, kinds) if not _ids_differ(step.entry, c)}
            if len(found) > 1:
                step.entry.leave_out("Several children on the roster fit. Add their student IDs.")
            elif found:
                step.child = free.pop(next(iter(found)))
    # The closest likenesses first: where IDs are row numbers, a new row shifts all below it.
    for kind in ("name and birth", "id", "name", "word"):
        for step in (step for step in steps if not (step.child or step.maybe or step.entry.error)):
            alike = candidates(step, (kind,))
            if kind in ("name", "word"):
                alike = [child for child in alike if not _ids_differ(step.entry, child)]
            if alike:
                step.maybe = free.pop(alike[0].id)
                step.answered = answers.get(step.key) in ("same", "different")
                if answers.get(step.key) == "same":
                    step.child = step.maybe


def _clues(one: Entry | Child) -> list[tuple[object, ...]]:
    name, born, student_id = name_key(one.name), one.birth_date, _id_key(one.student_id)
    clues: list[tuple[object, ...]] = []
    if student_id:
        # With the given name, since twins share the rest and their IDs are easily swapped.
        clues += [("id and birth", student_id, born, *words(one.name)[:1])]
        clues += [("id and name", student_id, name), ("id", student_id)]
    clues += [("name and birth", name, born), ("name", name)]
    return clues + [("word", word, born) for word in name.split()]


def _ids_differ(entry: Entry, child: Child) -> bool:
    ids = {_id_key(entry.student_id), _id_key(child.student_id)}
    return len(ids) == 2 and all(ids)


def _new_details(entry: Entry, child: Child) -> dict[str, object]:
    """An empty cell changes nothing."""
    return {
        name: value
        for name in _DETAILS
        if (value := getattr(entry, name)) not in (None, "", getattr(child, name))
    }


def _describe(step: Step, child: Child, file_is_newer: bool) -> None:
    entry = step.entry
    for name, value in _new_details(entry, child).items():
        step.changes.append(f"{_DETAILS[name]}: {_shown(getattr(child, name))} → {_shown(value)}")
    if not child.on_roster:
        step.changes.append("Back on the roster")
    for kind, (answer, day) in list(entry.consents.items()):
        before, since = getattr(child, kind), getattr(child, f"{kind}_on")
        undated = (before, answer, day) == ("no", "yes", None)
        step.undated_yes |= undated
        newer = (undated and file_is_newer) or bool(day and since and day > since)
        # An old copy of the list must not undo a refusal or a withdrawal.
        if (
            before in ("no", "withdrawn")
            and answer != "withdrawn"
            and (answer != "yes" or not newer)
        ):
            del entry.consents[kind]
            if answer == "yes":
                what = "refused" if before == "no" else "withdrawn"
                entry.warnings.append(
                    f"{CONSENT_NAMES[kind]} was {what} on {_shown(since)} and stays so, unless "
                    + ("you tick the box above." if undated else _ONLY_LATER)
                )
        elif answer != before:
            step.changes.append(f"{CONSENT_NAMES[kind]}: {_shown(before)} → {_shown(answer)}")
        elif answer == "yes" and day and day != since:
            step.changes.append(f"{CONSENT_NAMES[kind]}: dated {_shown(day)}")
        else:
            del entry.consents[kind]


def _shown(value: object) -> str:
    if isinstance(value, date):
        return f"{value.day} {value:%b %Y}"
    names: dict[object, str] = {True: "yes", False: "no", "unknown": "not given"}
    return names.get(value) or str(value or "none")


def apply_plan(session: Session, ledger: Ledger, site: str, plan: Plan) -> None:
    """Rows with errors are left out. The plan must come from this session."""
    if (plan.order_question and not plan.order) or plan.counts["question"]:
        raise Refused("Answer each question before you import.")
    steps = [step for step in plan.steps if step.action in ("new", "changed")]
    arriving = sum(step.child is None or not step.child.on_roster for step in steps)
    children.check_room(session, site, arriving)
    children.ensure_site(session, site)
    for step in steps:
        entry = step.entry
        assert entry.birth_date is not None
        child = step.child or children.new_child(site, entry.name, entry.birth_date)
        for name, value in _new_details(entry, child).items():
            setattr(child, name, value)
        child.on_roster = True
        for kind, (answer, day) in entry.consents.items():
            children.set_consent(ledger, child, kind, answer, day)
        session.add(child)
