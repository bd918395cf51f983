"""Writes a report as one self-contained page, and a CSV file for each table."""

import base64
import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from edge_agent.cli.output import spreadsheet_text
from training.comparison.content import Report, Row, Table
from training.export.folders import check_replaceable, replacing

REPORT_FILE = "report.html"
_TABLES_TAG = re.compile(rb'<meta name="speechscreen-tables" content="([^"]*)">')
_ACRONYMS = re.compile(r"\b(uar|auc)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Cell:
    text: str
    bounds: str = ""
    is_number: bool = False
    shade: float = 0.0
    """From 0 at chance to 1."""


def check_destination(out: Path) -> None:
    check_replaceable(out, _earlier_report)


def write_report(report: Report, out: Path) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = pages.get_template(REPORT_FILE).render(
        report=report, lay_out=lay_out, encoded=lambda svg: base64.b64encode(svg).decode()
    )
    with replacing(out, _earlier_report) as folder:
        (folder / REPORT_FILE).write_text(page, encoding="utf-8")
        for table in report.tables:
            # Excel reads UTF-8 only behind a byte-order mark.
            with (folder / f"{table.name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
                lines = [list(table.rows[0]), *(list(row.values()) for row in table.rows)]
                csv.writer(file).writerows(map(_csv_cell, line) for line in lines)


def lay_out(table: Table) -> tuple[list[Cell], list[list[Cell]]]:
    """The header and the lines that the page shows."""
    first = table.rows[0]
    if not table.across:
        bounds = {f"{name}_{end}" for name in first for end in ("low", "high")}
        names = [name for name in first if name not in bounds]
        lines = [[_cell(row, name) for name in names] for row in table.rows]
        numeric = [any(cell.is_number for cell in column) for column in zip(*lines, strict=True)]
        return [
            Cell(_heading(n), is_number=flag) for n, flag in zip(names, numeric, strict=True)
        ], lines
    grid: dict[tuple[Any, ...], dict[str, Cell]] = {}
    for row in table.rows:
        column = " ".join(_grid_heading(name, row[name]) for name in table.across)
        grid.setdefault(tuple(row[name] for name in table.down), {})[column] = _cell(row, "uar")
    columns = next(iter(grid.values()))
    header = [
        *(Cell(_heading(name)) for name in table.down),
        *(Cell(c, is_number=True) for c in columns),
    ]
    return header, [
        [*(Cell(str(key)) for key in keys), *cells.values()] for keys, cells in grid.items()
    ]


def _cell(row: Row, name: str) -> Cell:
    value, low, high = row[name], row.get(f"{name}_low"), row.get(f"{name}_high")
    if value is None:
        return Cell("–", is_number=True)
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, str):
        return Cell(value)
    digits = (
        ".2f"
        if isinstance(value, float) and (low is not None or name == "auc" or value < 1)
        else "g"
    )
    return Cell(
        f"{value:{digits}}",
        "" if low is None else f"{low:{digits}}–{high:{digits}}",
        is_number=True,
        shade=max(0, 2 * value - 1) if name == "uar" else 0,
    )


def _heading(name: str) -> str:
    words = _ACRONYMS.sub(
        lambda found: found[0].upper(), name.replace("_ms", " (ms)").replace("_", " ")
    )
    return words[:1].upper() + words[1:]


def _grid_heading(name: str, value: Any) -> str:
    return {"frame_ms": f"{value} ms", "order": f"Order {value}"}.get(name, str(value))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 4)
    return spreadsheet_text(value) if isinstance(value, str) else value


def _earlier_report(folder: Path) -> list[str]:
    page = folder / REPORT_FILE
    found = _TABLES_TAG.search(page.read_bytes()) if page.is_file() else None
    return [REPORT_FILE, *found[1].decode(errors="replace").split()] if found else []
