"""Columns from text files stay text, until whoever knows their role asks for numbers or times."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hopsage.arrays import Array
from hopsage.errors import HopsageError
from hopsage.tables.cells import GLANCE, decoded, filled, is_text, refuse
from hopsage.tables.dates import TIME, all_dates, from_numbers, parse_dates, years_as_dates
from hopsage.tables.layout import Layout
from hopsage.tables.numerals import all_numbers, borrowed_marks, parse_numbers
from hopsage.tables.pieces import pieces, piecewise


def as_numbers(column: pa.ChunkedArray, name: str, decimal: str | None = None) -> NDArray[np.float64]:
    """The column's numbers, with NaN where one is missing."""
    column = decoded(column)
    numbers = parse_numbers(column, name, decimal) if is_text(column) else column
    return piecewise(numbers, lambda piece: _cast(piece, pa.float64(), name, "numbers"), np.float64)


def as_times(
    column: pa.ChunkedArray, name: str, order: str | None = None, dated: bool | None = None
) -> NDArray[np.datetime64]:
    """The column's times in microseconds, UTC, with NaT where one is missing. `dated` is as in a Layout."""
    if _holds_counts(column := decoded(column)):
        if dated is None and re.search(r"(?i)date|day|_at$", name):
            dated = True
        return from_numbers(as_numbers(column, name), dated)
    times = parse_dates(column, name, order) if is_text(column) else column
    return piecewise(times, lambda piece: _cast(piece, TIME, name, "times"), "datetime64[us]")


def as_dates(column: pa.ChunkedArray, name: str) -> NDArray[np.datetime64]:
    """Times that must be real ones. A small number orders events well enough, but is no count of seconds since 1970."""
    if not _holds_counts(column := years_as_dates(decoded(column))):
        return as_times(column, name)
    times = from_numbers(as_numbers(column, name), dated=True)
    small = np.abs(times - np.datetime64(0, "us")) < np.timedelta64(10**7, "s")
    refuse(column, pa.chunked_array([small]), name, "is not a date. Write it like 2024-04-03.")
    return times


def holds_numbers(column: pa.ChunkedArray) -> bool:
    """Whether the column is text, and as a whole numbers. Codes such as 007 are not."""
    return _holds(all_numbers, column)


def holds_times(column: pa.ChunkedArray) -> bool:
    """Whether the column is text, and as a whole dates. Some may be bare years, but not all: those are numbers."""
    return _holds(all_dates, column) and not holds_numbers(column)


def decimal_marks(table: pa.Table, names: Sequence[str], layout: Layout) -> dict[str, str]:
    """The mark for each of the columns that gets it from the layout or from other columns, not from its own values."""
    return dict.fromkeys(names, layout.decimal) if layout.decimal else borrowed_marks(table, names)


def typed_columns(table: pa.Table, names: Sequence[str], layout: Layout) -> dict[str, pa.ChunkedArray]:
    """Some columns. Those that only the layout or another column makes clear are parsed now, while both are at hand."""
    columns = {name: table[name] for name in names}
    marks = decimal_marks(table, names, layout)
    for name, column in columns.items():
        if name in marks and holds_numbers(column):
            columns[name] = parse_numbers(column, name, marks[name])
        elif layout.date_order and holds_times(column):
            columns[name] = parse_dates(years_as_dates(column), name, layout.date_order)
    return columns


def _holds_counts(column: pa.ChunkedArray) -> bool:
    """Whether a column of times holds numbers, to judge by its first ones."""
    if not is_text(column):
        return not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))
    glances = (filled(piece).drop_null()[:GLANCE] for piece in pieces(column))
    return all_numbers(next(filter(len, glances), column[:0]))


def _holds(test: Callable[[pa.ChunkedArray], bool], column: pa.ChunkedArray) -> bool:
    if not is_text(column) or not test(decoded(column[:GLANCE])):
        return False
    cells = filled(pa.chunked_array([decoded(column).unique()]))
    return cells.null_count < len(cells) and test(cells)


def _cast(column: pa.ChunkedArray, kind: pa.DataType, name: str, wanted: str) -> Array:
    try:
        return np.asarray(column.cast(kind, safe=False))
    except pa.ArrowException:
        raise HopsageError(f"Column {name!r} holds values of type {column.type}, not {wanted}.") from None
