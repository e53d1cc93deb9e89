"""Work on a long column some rows at a time, so that what it makes along the way stays small."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from numpy.typing import DTypeLike

from hopsage import spill
from hopsage.arrays import Array
from hopsage.tables.cells import BadCell

ROWS = 1 << 18


def pieces(rows: Any) -> Iterator[Any]:
    """Slices of an array or a table. There is always at least one."""
    return (rows[start : start + ROWS] for start in range(0, len(rows) or 1, ROWS))


def piecewise(column: Any, convert: Callable[[Any], Any], dtype: DTypeLike) -> Array:
    """`convert(column)`, where that gives one number for each row."""
    whole = spill.empty(len(column), dtype)
    for place, converted in zip(pieces(whole), _converted(column, convert), strict=True):
        place[:] = converted
    return whole


def rewritten(column: pa.ChunkedArray, convert: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> pa.ChunkedArray:
    """`convert(column)`, where that gives a column."""
    return spill.joined_tables(pa.table([piece], ["cells"]) for piece in _converted(column, convert))["cells"]


@contextmanager
def after_rows(count: int) -> Generator[None]:
    """Within the block, an error counts its row from the top of the table, `count` rows further up."""
    try:
        yield
    except BadCell as bad:
        raise bad.moved(count) from None


def _converted(column: Any, convert: Callable[[Any], Any]) -> Iterator[Any]:
    for number, piece in enumerate(pieces(column)):
        with after_rows(number * ROWS):
            converted = convert(piece)
        yield converted
