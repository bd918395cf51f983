"""Rosters as schools really save them, and importing them again."""

import io
import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.errors import Refused
from dashboard.roster import dates, sheets
from dashboard.roster.entries import read_entry
from dashboard.storage.models import Child
from tests.support.school import YEAR

HEADER = "ID,Name,Birth date,Class,Consent\n"
ZOE = f"007,Zoë O'Neil,{YEAR}-03-24,Otters,yes\n"
CLEAN = HEADER + ZOE


def entries(data, order=None):
    rows = sheets.read_table(data if isinstance(data, bytes) else data.encode()).rows
    return [read_entry(row, order) for row in rows]


def workbook(**tabs):
    book = openpyxl.Workbook()
    for title, rows in tabs.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        CLEAN.replace("ë", "e\u0308").replace(" O", "\xa0 O").replace("yes", " Y. "),
        f"sep=,\nClass list\n\n{HEADER}\n,,,,\n{ZOE}{HEADER}",
        f"Homeroom,Surname,Forename,D.O.B. (dd/mm/yyyy),Consent (Y/N),Student No.\n"
        f"Otters,O'Neil,Zoë,24 Mar {YEAR},TRUE,007\n",
        f'Student #,"Student Name (Last, First)",Child’s DOB,Home_Room,Consent?\n'
        f'007,"O\'Neil, Zoë",24 Mar {YEAR},Otters,Y\n',
        f"ID,Student_Number,LastFirst,DOB,Reg Group,Consent\n"
        f'1,007,"O\'Neil,Zoë",24 Mar {YEAR},Otters,Y\n',
        workbook(
            Notes=[["Read me"]],
            List=[
                [],
                [None, "Student ID", "Name", "DOB", "Class", "Consent"],
                [None, "007", "Zoë O'Neil", datetime(YEAR, 3, 24), "Otters", True],
            ],
        ),
    ],
    ids=range(11),
)
def test_the_same_child_is_read_from_each_form(data):
    [entry] = entries(data)
    assert (entry.name, entry.birth_date) == ("Zoë O'Neil", date(YEAR, 3, 24))
    assert (entry.student_id, entry.class_name) == ("007", "Otters")
    assert entry.consents == {"consent": ("yes", None)}


def test_a_sheet_for_each_class_names_the_class():
    rows = [["Name", "DOB"], ["Ada", date(YEAR, 1, 2)]]
    assert [e.class_name for e in entries(workbook(Otters=rows, Foxes=rows))] == ["Otters", "Foxes"]


@given(st.dates(date(2005, 1, 1), date(2060, 1, 1)))
def test_no_spelling_of_a_date_is_misread(day):
    plain = ("%Y-%m-%d", "%Y/%m/%d 00:00", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y")
    for cell in [*map(day.strftime, plain), str((day - date(1899, 12, 30)).days)]:
        assert dates.resolve(dates.readings(cell), None) == day
    for pattern, order in (("%d/%m/%Y", "day_first"), ("%m.%d.%y", "month_first")):
        possible = dates.readings(day.strftime(pattern))
        assert dates.resolve(possible, order) == day
        assert dates.resolve(possible, None) in (day, None)


def test_an_ambiguous_date_is_asked_about(on_sqlite):
    text = f"Name,DOB\nAda,03/04/{YEAR}\nBen,25/04/{YEAR}\n"
    assert on_sqlite.plan(text).order_question.where == "Row 2"
    with pytest.raises(Refused, match="question"):
        on_sqlite.load(text)
    ada, ben = on_sqlite.plan(text, order="month_first").steps
    assert ada.entry.birth_date == date(YEAR, 3, 4)
    assert "order of the others" in ben.entry.error
    proven = on_sqlite.plan(text + f"Cora,30/04/{YEAR}\n")
    assert proven.steps[0].entry.birth_date == date(YEAR, 4, 3)


@given(st.text(st.characters(codec="utf-8"), max_size=12) | st.sampled_from(["x", "yes?", "y/n"]))
def test_only_a_plain_yes_is_consent(cell):
    row = sheets.Row("", {"name": "Ada", "birth_date": f"{YEAR}-01-01", "consent": cell}, False)
    answer, _ = read_entry(row, None).consents.get("consent", ("unknown", None))
    assert answer != "yes" or cell.casefold().strip(".0") in ("yes", "y", "true", "1")


def test_a_consent_for_something_else_is_not_read():
    table = sheets.read_table(f"Name,DOB,Consent (photos)\nAda,{YEAR}-01-01,yes".encode())
    assert table.ignored == ["Consent (photos)"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"1,,{YEAR}-01-01,A,yes", "no name"),
        ("1,Ada,,A,yes", "no birth date"),
        (f"1,Ada,{YEAR}-02-30,A,yes", "not a date"),
        ("1,Ada,1985-01-01,A,yes", "years old"),
        (f"1,Ada,{YEAR}-01-01,A,yes,no", "line up"),
        (f'1,Ada,{YEAR}-01-01,"A,yes\n2,Ben,{YEAR}-01-01,A,yes', "line up"),
        (f"1,Ada,{YEAR}-01-01,A, yes,", "line up"),
        (f"1.2E+11,Ada,{YEAR}-01-01,A,yes", "as text"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_go_on(row, cause):
    good, bad = entries(f"{CLEAN}{row}\n")
    assert good.error is None
    assert bad.where == "Row 3"
    assert cause in bad.error


def bomb(xml):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", xml)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "No header"),
        (lambda: HEADER.encode(), "no children"),
        (lambda: b"Name,DOB,Consent,Permission\n", "mean the same"),
        (lambda: b"\xd0\xcf\x11\xe0", "old or password"),
        (lambda: b"PK\x03\x04 cut short", "cannot be read"),
        (lambda: b"a" * (sheets.MAX_FILE_BYTES + 1), "5 MB"),
        (lambda: (HEADER + ZOE * (sheets.MAX_ROWS + 1)).encode(), "5,000 rows"),
        (lambda: bomb(b" " * (sheets.MAX_UNPACKED_BYTES + 1)), "unpacks"),
        (lambda: bomb(b"<c/>" * 1_000_000), "unpacks"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(make, cause):
    with pytest.raises(Refused, match=cause):
        sheets.read_table(make())


def test_importing_again_keeps_the_code_and_takes_the_changes(records):
    records.load(CLEAN + f",Ben Sample,{YEAR}-05-05,Otters,no\n")
    before = records.all(Child)
    assert records.load(CLEAN).counts == {"same": 1}
    plan = records.load(
        f'{HEADER}7,Zoe Newname,{YEAR}-03-24,Foxes,\n9,"SAMPLE, Ben",{YEAR}-05-05,,yes\n',
        newer="on",
    )
    assert "Class: Otters → Foxes" in plan.steps[0].changes
    after = records.all(Child)
    assert [child.code for child in after] == [child.code for child in before]
    assert [(c.class_name, c.consent) for c in after] == [("Foxes", "yes"), ("Otters", "yes")]


def test_an_old_file_does_not_undo_a_withdrawal(on_sqlite):
    dated = f"Name,DOB,Consent,Consent date\nAda,{YEAR}-01-01,{{}},{{}}\n"
    days = [date.today() - timedelta(days=ago) for ago in (9, 5, 1)]
    on_sqlite.load(dated.format("yes", days[0]))
    on_sqlite.load(dated.format("no", days[1]))
    for answer, day in (("yes", days[0]), ("yes", ""), ("maybe", ""), ("no", "")):
        on_sqlite.load(dated.format(answer, day), newer="on")
        assert on_sqlite.one(Child).consent == "withdrawn"
    on_sqlite.load(dated.format("yes", days[2]))
    assert (on_sqlite.one(Child).consent, on_sqlite.one(Child).consent_on) == ("yes", days[2])


def test_an_old_file_does_not_undo_a_refusal(on_sqlite):
    dated = f"Name,DOB,Consent,Consent date\nAda,{YEAR}-01-01,{{}},{{}}\n"
    days = [date.today() - timedelta(days=ago) for ago in (9, 5)]
    on_sqlite.load(dated.format("no", days[1]))
    for answer, day in (("yes", days[0]), ("maybe", ""), ("yes", "")):
        on_sqlite.load(dated.format(answer, day))
        assert (on_sqlite.one(Child).consent, on_sqlite.one(Child).consent_on) == ("no", days[1])
    on_sqlite.load(dated.format("yes", ""), newer="on")
    assert on_sqlite.one(Child).consent == "yes"


def test_a_withdrawal_in_the_first_file_holds_too(on_sqlite):
    for cell in ("Withdrawn", "yes"):
        on_sqlite.load(CLEAN.replace("yes", cell))
        assert on_sqlite.one(Child).consent == "withdrawn"


@pytest.mark.parametrize("rows", ["007,Zoë O'Neil,,Otters,no\n", ZOE + ZOE.replace("yes", "no")])
def test_a_no_in_a_row_that_is_left_out_is_pointed_out(on_sqlite, rows):
    on_sqlite.load(CLEAN)
    step = on_sqlite.plan(HEADER + rows).steps[-1]
    assert step.action == "error"
    assert "will not be recorded" in step.entry.warnings[0]


def test_renumbered_rows_give_no_child_anothers_record(on_sqlite):
    def numbered(*rows):
        return HEADER + "".join(f"{n},{row},A,yes\n" for n, row in enumerate(rows, 1))

    ann, bea, cal = f"Ann Kim,{YEAR}-01-01", f"Bea Kim,{YEAR}-01-01", f"Cal Roe,{YEAR}-02-02"
    on_sqlite.load(numbered(ann, bea, cal))
    steps = on_sqlite.plan(numbered(f"Abe New,{YEAR}-03-03", ann, bea, cal)).steps
    taken_for = [(step.child or step.maybe) for step in steps]
    assert [c and c.name for c in taken_for] == [None, "Ann Kim", "Bea Kim", "Cal Roe"]


def test_a_comma_before_junior_does_not_turn_a_name_round():
    [entry] = entries(f'Name,DOB\n"Sam Lee, Jr.",{YEAR}-01-01\n')
    assert entry.name == "Sam Lee, Jr."


def test_an_unclear_cell_takes_consent_away_until_it_is_mended(on_sqlite):
    for cell, expected in (("yes", "yes"), ("mum rang", "unknown"), ("yes", "yes")):
        on_sqlite.load(CLEAN.replace("yes", cell))
        assert on_sqlite.one(Child).consent == expected


def test_two_children_with_one_name_stay_apart(records):
    both = f"Name,DOB,Class\nSam Lee,{YEAR}-01-01,A\nSam Lee,{YEAR}-06-06,B\n"
    assert records.load(both).counts == {"new": 2}
    assert records.load(both).counts == {"same": 2}
    twins = f"{HEADER}1,Jo Kim,{YEAR}-01-01,A,yes\n2,Jo Kim,{YEAR}-01-01,A,no\n"
    assert records.load(twins).counts == {"new": 2}
    assert records.load(twins).counts == {"same": 2}
    assert records.plan(f"Name,DOB\nJo Kim,{YEAR}-01-01\n").counts == {"error": 1}


def test_a_class_keeps_its_usual_spelling(on_sqlite):
    rows = [
        f"{n},Child {n},{YEAR}-01-0{n},{name},yes\n" for n, name in ((1, "OTTERS."), (2, "Otters"))
    ]
    on_sqlite.load(CLEAN + "".join(rows))
    assert {child.class_name for child in on_sqlite.all(Child)} == {"Otters"}


def test_rows_that_disagree_give_nobody_consent(on_sqlite):
    assert on_sqlite.load(CLEAN + ZOE.replace("yes", "no")).counts == {"error": 2}
    assert on_sqlite.load(CLEAN + ZOE).counts == {"new": 1, "error": 1}


@pytest.mark.parametrize(
    "row", [f",Zoë O'Neil,{YEAR}-04-24", f",Zoey O'Neil,{YEAR}-03-24", f"007,Al Other,{YEAR}-01-01"]
)
def test_a_likeness_is_asked_about(on_sqlite, row):
    on_sqlite.load(CLEAN)
    assert on_sqlite.plan(HEADER + row).counts == {"question": 1}
    assert on_sqlite.plan(HEADER + row, row0="different").counts == {"new": 1}
    assert on_sqlite.plan(HEADER + row, row0="same").counts == {"changed": 1}
