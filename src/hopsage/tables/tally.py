"""Rows in = rows used + rows skipped."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage import spill
from hopsage.arrays import Array, Mask
from hopsage.errors import HopsageError, NoRows
from hopsage.tables.pieces import pieces, rewritten
from hopsage.tables.totals import totals_row


class Tally:
    """Which rows of a table are kept. Each of the others counts once, under the first reason that applies."""

    def __init__(self, rows: int) -> None:
        self.kept: Mask = np.ones(rows, np.bool_)
        self.skipped: dict[str, int] = {}

    def skip(self, reason: str, rows: Mask) -> None:
        if count := int(np.count_nonzero(self.kept & rows)):
            self.skipped[reason] = count
            self.kept &= ~rows

    def skip_totals(self, bottom: pa.Table) -> None:
        """`bottom` is the table, or its last rows."""
        if (row := totals_row(bottom)) is not None:
            self.skipped["row of totals"] = 1
            self.kept[row] = False

    def require_rows(self) -> None:
        if not len(self.kept):
            raise NoRows("The table is empty: it has no rows.")
        if not self.kept.any():
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items())
            raise HopsageError(f"No row can be used ({reasons}).")

    def kept_of(self, table: pa.Table) -> pa.Table:
        if not self.skipped:
            return table
        return spill.joined_tables(map(pa.Table.filter, pieces(table), pieces(self.kept), strict=False))

    def kept_values(self, values: Array) -> Array:
        if not self.skipped:
            return values
        pile = spill.Pile(values.dtype)
        for piece, kept in zip(pieces(values), pieces(self.kept), strict=True):
            pile.add(piece[kept])
        return pile.array()

    def blanked(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Null in skipped rows, whose values then raise no error. The others keep their row numbers, for messages."""
        masks = pieces(self.kept)
        return rewritten(column, lambda piece: pc.if_else(next(masks), piece, None)) if self.skipped else column
