"""Columns from text files stay text, until whoever knows their role asks for numbers or times."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hopsage.errors import HopsageError
from hopsage.tables.cells import decoded, filled, is_text, refuse
from hopsage.tables.dates import TIME, all_dates, from_epoch, parse_dates
from hopsage.tables.layout import Layout
from hopsage.tables.numerals import all_numbers, parse_numbers

_GLANCE = 64


def as_numbers(column: pa.ChunkedArray, name: str, decimal: str | None = None) -> NDArray[np.float64]:
    """The column's numbers, with NaN where one is missing."""
    column = decoded(column)
    numbers = parse_numbers(column, name, decimal) if is_text(column) else column
    return np.array(_cast(numbers, pa.float64(), name, "numbers").to_numpy())


def as_times(column: pa.ChunkedArray, name: str, order: str | None = None) -> NDArray[np.datetime64]:
    """The column's times in microseconds, UTC, with NaT where one is missing."""
    column = decoded(column)
    if is_text(column) and not all_numbers(filled(column).drop_null()[:_GLANCE]):
        column = parse_dates(column, name, order)
    elif not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        column = from_epoch(as_numbers(column, name))
    return np.array(_cast(column, TIME, name, "times").to_numpy())


def as_dates(column: pa.ChunkedArray, name: str) -> NDArray[np.datetime64]:
    """Times that must be real ones. A small number orders events well enough, but is no count of seconds since 1970."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or holds_numbers(column):
        small = pa.chunked_array([np.abs(as_numbers(column, name)) < 1e7])
        refuse(column, small, name, "is not a date. If it is a spreadsheet's day number, format it as a date.")
    return as_times(column, name)


def holds_numbers(column: pa.ChunkedArray) -> bool:
    """Whether the column is text, and as a whole numbers. Codes such as 007 are not."""
    return _holds(all_numbers, column)


def holds_times(column: pa.ChunkedArray) -> bool:
    """Whether the column is text, and as a whole dates. Plain numbers are not."""
    return _holds(all_dates, column) and not holds_numbers(column)


def settled(column: pa.ChunkedArray, name: str, layout: Layout) -> pa.ChunkedArray:
    """Types a text column that the layout's `decimal` or `date_order` speaks for, so later readers need neither."""
    if layout.decimal and holds_numbers(column):
        return parse_numbers(decoded(column), name, layout.decimal)
    if layout.date_order and holds_times(column):
        return parse_dates(decoded(column), name, layout.date_order)
    return column


def _holds(test: Callable[[pa.ChunkedArray], bool], column: pa.ChunkedArray) -> bool:
    # A glance at the first rows turns most columns away.
    if not is_text(column) or not test(decoded(column[:_GLANCE])):
        return False
    cells = filled(pa.chunked_array([decoded(column).unique()]))
    return cells.null_count < len(cells) and test(cells)


def _cast(column: pa.ChunkedArray, kind: pa.DataType, name: str, wanted: str) -> pa.ChunkedArray:
    try:
        return column.cast(kind, safe=False)
    except pa.ArrowException:
        raise HopsageError(f"Column {name!r} holds values of type {column.type}, not {wanted}.") from None
