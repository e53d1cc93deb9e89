"""Lists of numbers, whether typed or written out in a text file as `[0.1, 0.2]` or `[0.1 0.2]`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Floats, Ints
from hopsage.errors import HopsageError
from hopsage.tables.cells import contains, filled, is_list, refuse
from hopsage.tables.pieces import rewritten

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?|nan|none|null|true|false"
_NUMBERS = rf"(?i)^\[?\s*(({_NUMBER})([\s,]+({_NUMBER}))*)?\s*\]?$"
NUMBER_LIST = rf"(?i)^\[\s*(({_NUMBER}|\.\.\.)[\s,]*)*\]$"
_WRAPPERS = [
    (r"(?:np|numpy)\.\w+\(([^()\[\]]*)\)", r"\1"),
    (r"np\.(True|False)_", r"\1"),
    (r"(?s)^(?:array|tensor)\((\[[^\]]*\]).*\)$", r"\1"),
    (r"(?s)^[({](.*,.*)[)}]$", r"[\1]"),
]

BLOCK = 1 << 18  # numbers; few enough to stay in cache through several passes


def bracketed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Lists as NumPy, PyTorch, Python's tuples and PostgreSQL print them, rewritten in plain brackets."""
    if pc.any(pc.match_substring_regex(cells, r"[({]|True_|False_")).as_py():
        for pattern, replacement in _WRAPPERS:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


@dataclass(frozen=True)
class Vectors:
    """A column of lists of numbers. A null or empty list is a missing vector."""

    lists: pa.ChunkedArray
    name: str

    @classmethod
    def read(cls, column: pa.ChunkedArray, name: str) -> Self:
        if is_list(column.type):
            return cls(column, name)
        return cls(rewritten(column, partial(_parsed, name=name)), name)

    def lengths(self) -> Ints:
        return np.asarray(pc.list_value_length(self.lists).fill_null(0), np.int64)

    def checked_lengths(self, width: int) -> Ints:
        lengths = self.lengths()
        if len(wrong := np.flatnonzero((lengths != width) & (lengths > 0))):
            raise HopsageError(
                f"Column {self.name!r}, row {wrong[0] + 1}: the vector has {lengths[wrong[0]]} numbers in place of "
                f"{width}. Give every vector the same length, or leave the cell empty."
            )
        return lengths

    def blocks(self, width: int) -> Iterator[tuple[Ints, Floats]]:
        """The rows that have a vector, some at a time, with their [rows, width] numbers. Float32 is not copied."""
        lengths = self.checked_lengths(width)
        step = max(1, BLOCK // width)
        for start in range(0, len(lengths), step):
            rows = start + np.flatnonzero(lengths[start : start + step])
            try:
                numbers = pc.list_flatten(self.lists.slice(start, step)).cast(pa.float32(), safe=False)
            except pa.ArrowException as error:
                raise HopsageError(f"Column {self.name!r} must hold lists of numbers: {error}") from error
            yield rows, numbers.to_numpy().reshape(-1, width)


def _parsed(text: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    cells = bracketed(filled(text.cast(pa.large_string())))
    refuse(cells, pc.match_substring(cells, "..."), name, "was cut short with '...'. Save the table as Parquet.")
    refuse(cells, pc.invert(pc.match_substring_regex(cells, _NUMBERS)), name, "is not a list such as [0.1, 0.2].")
    inner = pc.ascii_trim(pc.ascii_lower(cells), "[] \t\r\n")
    for old, new in (",", " "), ("none", "nan"), ("null", "nan"), ("true", "1"), ("false", "0"):
        if contains(inner, old):
            inner = pc.replace_substring(inner, old, new)
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(inner, ""), None, inner)).cast(pa.large_list(pa.float32()))
