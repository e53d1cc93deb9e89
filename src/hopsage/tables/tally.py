"""Rows in = rows used + rows skipped."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Mask
from hopsage.errors import HopsageError


class Tally:
    """Which rows of a table are kept. Each of the others counts once, under the first reason that applies."""

    def __init__(self, rows: int) -> None:
        self.kept: Mask = np.ones(rows, np.bool_)
        self.skipped: dict[str, int] = {}

    def skip(self, reason: str, rows: Mask) -> None:
        if count := int(np.count_nonzero(self.kept & rows)):
            self.skipped[reason] = count
            self.kept &= ~rows

    def require_rows(self) -> None:
        if not self.kept.any():
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items())
            raise HopsageError(f"No row can be used ({reasons})." if reasons else "The table is empty: it has no rows.")

    def kept_of(self, rows: pa.ChunkedArray | pa.Table) -> pa.ChunkedArray | pa.Table:
        return rows.filter(self.kept) if self.skipped else rows

    def blanked(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Null in skipped rows: their values then raise no error, and the other rows keep their numbers for one."""
        return pc.if_else(self.kept, column, None) if self.skipped else column
