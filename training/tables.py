"""Tables of ready-made features: a manifest with no `path`, and a column for each feature."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from edge_agent.cli.output import printable
from edge_agent.errors import InputError
from edge_agent.manifest import ManifestRow
from training.extraction import report_left_out

# Who the speaker is, or where the row stands, must never reach a model.
_NOT_A_FEATURE = re.compile(
    r"|split|text|phones|scores|name|index|row|no\.?|#|unnamed: \d+|y|dob|year|take|trial|filename"
    r"|group|fold|months|years|grade"
    r"|(.*[\W_])?(is)?(id|age|birth|sex|gender|male|female|boy|girl|speaker|child|subject|patient"
    r"|participant|session|site|school|file|label|class|diagnosis|severity|target|row)"
    r"(in)?(months|years?|yrs|days|date|group|id|no|num|number|code)?([\W_].*)?"
)
_GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_LARGEST = float(np.finfo(np.float32).max)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureTable:
    rows: list[ManifestRow]
    names: tuple[str, ...]
    values: NDArray[np.float32]
    left_out: list[tuple[ManifestRow, str]]
    measures: dict[str, NDArray[np.float64]]
    """For the audit: also those, such as a sample rate, that are not used as features."""


def read_features(rows: Sequence[ManifestRow], label_column: str) -> FeatureTable:
    """Every column of numbers is a feature. A row with a gap in one is reported and left out."""
    header = dict.fromkeys(name for row in rows for name in row.source.cells)
    _, speakers = np.unique([row.speaker for row in rows], return_inverse=True)
    numeric = {
        name: column
        for name in header
        if name != label_column
        and not _NOT_A_FEATURE.fullmatch(name)
        and (column := _numbers(rows, name)) is not None
    }
    columns = {name: each for name, each in numeric.items() if not _is_bookkeeping(each, speakers)}
    if not columns:
        raise InputError(
            f"{rows[0].source.where}: the table has neither a `path` column nor columns of features"
        )
    _check_decimal_marks(rows, list(columns))
    others = ", ".join(name for name in header if name and name not in columns)
    log.info(printable(f"Using {len(columns)} columns as features, and not: {others}"))
    names, values = tuple(columns), np.column_stack(list(columns.values()))
    usable = np.abs(values) <= _LARGEST
    whole = np.asarray(usable.all(axis=1))
    left_out = [
        (rows[n], f"{names[usable[n].argmin()]} has no usable value")
        for n in np.flatnonzero(~whole).tolist()
    ]
    report_left_out(left_out, len(rows))
    kept = list(compress(rows, whole.tolist()))
    measures = {name: column[whole] for name, column in numeric.items()}
    return FeatureTable(kept, names, values[whole].astype(np.float32), left_out, measures)


def _is_bookkeeping(column: NDArray[np.float64], speakers: NDArray[np.intp]) -> bool:
    """Whatever its name: a row number, or a fact about the speaker that no recording changes."""
    known = ~np.isnan(column)
    values, speakers = column[known], speakers[known]
    steps = np.diff(values)
    counts_rows = (values == values.round()).all() and ((steps > 0).all() or (steps < 0).all())
    # Sorted by speaker or label, a table no longer has its row numbers in order.
    counts_rows = counts_rows or (np.diff(np.sort(values)) == 1).all()
    heads = len(set(speakers.tolist()))
    pairs = len(set(zip(speakers.tolist(), values.tolist(), strict=True)))
    repeats = len(values) - heads >= heads / 2
    return bool(counts_rows or (repeats and pairs == heads and np.ptp(values) > 0))


def _check_decimal_marks(rows: Sequence[ManifestRow], names: Sequence[str]) -> None:
    """Features can run into the thousands, so 2,066 is a fraction only among decimal commas."""
    commas = [(row, name) for row in rows for name in names if "," in row.source.text(name)]
    if not commas:
        return
    decimal_commas = not all(
        _GROUPED_THOUSANDS.fullmatch(row.source.text(name)) for row, name in commas
    )
    points = ((row, name) for row in rows for name in names if "." in row.source.text(name))
    for row, name in points if decimal_commas else commas:
        if _GROUPED_THOUSANDS.fullmatch(cell := row.source.text(name)):
            raise InputError(
                f"{row.source.where}: {name} is {cell!r}, which may be a fraction or "
                "thousands; save the table with one decimal mark and no thousands separator"
            )


def _numbers(rows: Sequence[ManifestRow], name: str) -> NDArray[np.float64] | None:
    """NaN for an empty cell. None for a column that is empty or mostly text."""
    numbers, errors = [], []
    for row in rows:
        try:
            numbers.append(row.source.number(name))
        except InputError as error:
            errors.append(error)
    known = len(numbers) - numbers.count(None)
    if known <= len(errors):
        return None
    if errors:
        raise errors[0]
    return np.array(numbers, float)
