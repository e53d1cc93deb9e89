"""The row of totals that a spreadsheet leaves under a table."""

import re
from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.cells import GLANCE, is_text
from hopsage.tables.numerals import all_numbers

_LABEL = re.compile(r"(?i)((grand|sub) ?)?totals?:?|(sum|summe|gesamt|totaal|totale):?")


def totals_row(table: pa.Table) -> int | None:
    """The last row that holds anything, counted from the end as -1, if it is a word such as Total and some numbers.

    An item may be called Total, so the row must also be unlike those above it: by a blank where they have none, or
    by having its word in a column of numbers.
    """
    bottom = table[max(len(table) - GLANCE, 0) :]
    if not all(is_text(column) or column.null_count == len(column) for column in bottom.columns):
        return None
    rows = pc.indices_nonzero(reduce(pc.or_, (column.is_valid() for column in bottom.columns))).to_pylist()
    if len(rows) < 2 or not any(_LABEL.fullmatch(column[rows[-1]].as_py() or "") for column in bottom.columns):
        return None
    columns = bottom.take(rows).to_pydict().values()
    worded = [cells for cells in columns if not _numbers(cells[-1:])]
    gap = any(not cells[-1] and all(cells[:-1]) for cells in columns)
    return rows[-1] - len(bottom) if len(worded) == 1 and (gap or _numbers(worded[0][:-1])) else None


def _numbers(cells: Sequence[str | None]) -> bool:
    return all_numbers(pa.chunked_array([cells], pa.string()))
