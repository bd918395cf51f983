"""A CSV or xlsx file as rows of cells, under the header that names a roster's columns."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from statistics import mode

import charset_normalizer

from dashboard.errors import Refused
from dashboard.roster.columns import MISSING, Column, recognise
from dashboard.text import one_line

MAX_FILE_BYTES = 5_000_000
MAX_UNPACKED_BYTES = 20_000_000
MAX_ROWS = 5_000
_MAX_ELEMENTS = 600_000
"""Of XML: about 200,000 cells. Memory follows this, not the bytes."""
_DELIMITERS = ",;\t|"
_MAX_COLUMNS = 200
_MAX_SHEETS = 100
_HEADER_WITHIN_ROWS = 30
_MAX_LINES = 70_000
"""With the empty ones, of which a formatted sheet may have a million."""

_Lines = Iterable[tuple[int, Sequence[object]]]


@dataclass(frozen=True)
class Row:
    where: str
    cells: dict[Column, str]
    slipped: bool
    """Some of its cells may be under the wrong heading."""


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    used: list[str]
    ignored: list[str]
    """Headings, as the file has them."""


def read_table(data: bytes) -> Table:
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"The file is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refused("This is an old or password-protected workbook. Save it as .xlsx or CSV.")
    tables = _workbook_tables(data) if data.startswith(b"PK\x03\x04") else _text_tables(data)
    if not tables:
        raise Refused(MISSING)
    rows = [row for table in tables for row in table.rows]
    if not rows:
        raise Refused("There are no children below the header row.")
    used = dict.fromkeys(heading for table in tables for heading in table.used)
    ignored = dict.fromkeys(heading for table in tables for heading in table.ignored)
    return Table(rows, list(used), list(ignored))


def _text_tables(data: bytes) -> list[Table]:
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise Refused("This file cannot be read as text. Save it as “CSV UTF-8” or .xlsx.")
    for delimiter in _DELIMITERS:
        if table := _table(_csv_lines(str(text), delimiter), "Row", MAX_ROWS):
            return [table]
    return []


def _csv_lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from enumerate(reader, 1)
    except csv.Error:
        raise Refused(f"Line {reader.line_num} is too long, or has an open quote.") from None


def _workbook_tables(data: bytes) -> list[Table]:
    """One for each visible sheet with a roster's header: some schools keep a sheet a class."""
    import openpyxl

    try:
        _check_size(data)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if len(sheets) > _MAX_SHEETS:
            raise Refused(f"The workbook has more than {_MAX_SHEETS} sheets.")
        tables, room = {}, MAX_ROWS
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write a wrong one
            lines = enumerate(sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True), 1)
            where = f"{one_line(sheet.title)}, row" if len(sheets) > 1 else "Row"
            if table := _table(lines, where, room):
                tables[one_line(sheet.title)] = table
                room -= len(table.rows)
    except Refused:
        raise
    except Exception as error:  # openpyxl lets zipfile's, XML's and its own errors through
        raise Refused("This workbook cannot be read. Save it again as .xlsx or CSV.") from error
    if len(tables) > 1:
        for title, table in tables.items():
            for row in table.rows:
                row.cells.setdefault("class_name", title)
    return list(tables.values())


def _check_size(workbook: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        members, elements = archive.infolist(), 0
        unpacked = sum(member.file_size for member in members)
        packed_as_usual = all(member.compress_type <= zipfile.ZIP_DEFLATED for member in members)
        if unpacked <= MAX_UNPACKED_BYTES and packed_as_usual:
            for member in members:
                with archive.open(member) as file:
                    xml = file.read(member.file_size)  # a member may understate its size
                elements += xml.count(b"<") - xml.count(b"</")
            if elements <= _MAX_ELEMENTS:
                return
    raise Refused(
        "The workbook unpacks to more than a roster can need. Save only its sheet, as CSV."
    )


def _table(lines: _Lines, where: str, room: int) -> Table | None:
    lines = iter(lines)
    for _, cells in islice(lines, _HEADER_WITHIN_ROWS):
        header = _texts(cells[:_MAX_COLUMNS])
        if columns := recognise(header):
            break
    else:
        return None
    width, filled = len(cells), []
    for number, cells in lines:
        texts = _texts(cells)
        if texts and texts != header:
            filled.append((number, cells, texts))
        if len(filled) > room:
            raise Refused(f"The file has more than {MAX_ROWS:,} rows. Import one site at a time.")
        if number > _MAX_LINES:
            raise Refused("The file has a great many empty rows. Delete them, and try again.")
    width = max(width, mode([len(cells) for _, cells, _ in filled] or [0]))
    rows = [
        Row(
            f"{where} {number}",
            {name: texts[at] if at < len(texts) else "" for name, at in columns.items()},
            # A workbook's cells, which come as a tuple, cannot slip sideways.
            slipped=isinstance(cells, list)
            and (len(texts) > len(header) or _slipped(cells, width)),
        )
        for number, cells, texts in filled
    ]
    ignored = [text for at, text in enumerate(header) if text and at not in columns.values()]
    return Table(rows, [header[at] for at in sorted(columns.values())], ignored)


def _slipped(cells: list[str], width: int) -> bool:
    """An unquoted comma adds a cell; an open quote swallows the rows below into the last one."""
    swallowed = "\n" in cells[-1] and sum(map(cells[-1].count, _DELIMITERS)) >= width - 1
    return len(cells) > width or swallowed


def _texts(cells: Sequence[object]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    if cells.count(None) == end:
        return []
    while end and not _text(cells[end - 1]):
        end -= 1
    return [_text(cell) for cell in cells[:end]]


def _text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, date):
        return cell.isoformat()[:10]
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return one_line(str(cell))
