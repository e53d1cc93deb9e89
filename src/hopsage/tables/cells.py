"""What every reading of a column starts with: is it text, and which of its cells are empty."""

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError

_MISSING = [
    "",
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "?",
    "\\n",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "none",
    "null",
]


def is_text(column: pa.ChunkedArray) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that every Arrow kernel takes: no dictionary, no string view."""
    if pa.types.is_dictionary(column.type):
        chunks = [decoded(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(chunks, decoded(pa.array([], column.type.value_type)).type)
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def filled(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed text, with null for blanks and for markers such as N/A. Not for ids: `NA` is an id."""
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.utf8_lower(trimmed), pa.array(_MISSING)), None, trimmed)


def first_where(column: pa.ChunkedArray, mask: pa.ChunkedArray) -> tuple[int, object] | None:
    """The first row, counted from 1, in which `mask` is true, and its value."""
    row = pc.index(mask, True).as_py()
    return None if row < 0 else (row + 1, column[row].as_py())


def refuse(column: pa.ChunkedArray, mask: pa.ChunkedArray, name: str, problem: str) -> None:
    """Raises, naming the row and value, if `mask` is true anywhere."""
    if found := first_where(column, mask):
        row, value = found
        raise HopsageError(f"Column {name!r}, row {row}: {str(value)[:60]!r} {problem}")
