"""What every reading of a column starts with: what type it has, and which of its cells are empty."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError

GLANCE = 64
"""A slow test is tried on this many first rows, where most columns fail it, before it is run on the rest."""

_MISSING = [
    *["", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?"],
    *["na", "n/a", "<na>", "nan", "nat", "none", "null", r"\n"],
    *["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"],
]


class BadCell(HopsageError):
    """Its arguments are the column's name, the row counted from 0, and what is wrong there."""

    def __str__(self) -> str:
        name, row, problem = self.args
        return f"Column {name!r}, row {row + 1}: {problem}"

    def moved(self, rows: int) -> BadCell:
        name, row, problem = self.args
        return BadCell(name, row + rows, problem)


def is_text(column: pa.ChunkedArray) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def contains(text: pa.ChunkedArray, part: str) -> bool:
    """Whether any cell does."""
    return bool(pc.any(pc.match_substring(text, part)).as_py())


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that every Arrow kernel takes: no dictionary, no string view."""
    if pa.types.is_dictionary(column.type):
        values = pa.large_string() if column.type.value_type == pa.string_view() else column.type.value_type
        return column.cast(pa.dictionary(column.type.index_type, values)).cast(values)
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def is_bare(text: pa.ChunkedArray) -> bool:
    """True only of ASCII with no space, quote or plus sign. This one quick pass spares most ids all cleaning."""
    letters = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in text.chunks)
    return all(own.min(initial=127) > ord("+") for own in letters)


def filled(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed text, with null for blanks and for markers such as N/A. Not for ids: `NA` is an id."""
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.utf8_lower(trimmed), pa.array(_MISSING)), None, trimmed)


def refuse(column: pa.ChunkedArray, mask: pa.ChunkedArray, name: str, problem: str) -> None:
    """Raises, naming the row and value, if `mask` is true anywhere."""
    if (row := pc.index(mask, True).as_py()) >= 0:
        raise BadCell(name, row, f"{str(column[row].as_py())[:60]!r} {problem}")
