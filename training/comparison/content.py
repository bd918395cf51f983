"""What a report holds."""

from dataclasses import dataclass, field
from typing import Any

from edge_agent.inference.bundle import Audit

Row = dict[str, Any]
"""A figure `x` may have its 95% interval beside it, in `x_low` and `x_high`."""


@dataclass(frozen=True)
class Table:
    name: str
    """Of its CSV file."""
    rows: list[Row]
    title: str = ""
    """Without one, the table is written as CSV alone."""
    note: str = ""
    across: tuple[str, ...] = ()
    down: tuple[str, ...] = ()
    """With `across` and `down`, the page shows a grid of UARs by these columns."""


@dataclass(frozen=True)
class Plot:
    description: str
    svg: bytes


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    title: str
    headline: list[str]
    audit: Audit
    sections: list[Section]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables if table.rows]
