"""Text, TOML and CSV files as people save them."""

import csv
import gzip
import io
import math
import tomllib
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from edge_agent.errors import InputError

MAX_TABLE_BYTES = 200_000_000
MAX_TOML_BYTES = 1_000_000
_HEADER_WITHIN_LINES = 30
_EMPTY_CELLS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown"}


def read_text(path: Path, max_bytes: int) -> str:
    import charset_normalizer

    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError(f"{path}: not a text file; save it as UTF-8 text or CSV")
    return io.StringIO(str(text), newline=None).read()


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_BYTES).replace("\N{NO-BREAK SPACE}", " "))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply") from error


@dataclass(frozen=True, slots=True)
class TableRow:
    where: str
    """File and line, for messages."""
    cells: dict[str, str]
    """Trimmed text, by lower-case column name."""

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def keyword(self, column: str) -> str:
        """Whatever its letter case, spacing or closing full stop."""
        return _keyword(self.text(column))

    def number(self, column: str) -> float | None:
        cell = self.text(column)
        return None if cell.lower() in _EMPTY_CELLS else self.parse_number(cell, column)

    def parse_number(self, cell: str, column: str) -> float:
        """A comma is a decimal mark: no column of ours has values in the thousands."""
        try:
            value = float(_keyword(cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.where}: {column} is {cell!r}, which is not a number")
        return value


def read_table(path: Path, required: Collection[str]) -> list[TableRow]:
    """Read a CSV file whose header names the required columns, wherever a title has pushed it."""
    lines = read_text(path, MAX_TABLE_BYTES).split("\n")
    start, delimiter, header = _find_header(path, lines, required)
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: the column {repeated[0]!r} appears twice")
    body = (f"{line}\n" for line in islice(lines, start + 1, None))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            where = f"{path}, line {start + 1 + reader.line_num}"
            if not any(cells) or _column_names(cells[:2]) == header[:2]:
                continue
            if any(cells[len(header) :]):
                raise InputError(
                    f"{where}: more cells than the header has; quote any {delimiter!r}"
                )
            rows.append(TableRow(where, dict(zip(header, cells, strict=False))))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}") from error
    if not rows:
        raise InputError(f"{path}: no rows below the header")
    return rows


def _keyword(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).split()).lower().removesuffix(".")


def _column_names(cells: list[str]) -> list[str]:
    return [_keyword(cell) for cell in cells]


def _find_header(
    path: Path, lines: list[str], required: Collection[str]
) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:
                continue
            if set(required) <= set(header := _column_names(cells)):
                return index, delimiter, header
    raise InputError(f"{path}: no header row with the columns {' and '.join(required)}")
