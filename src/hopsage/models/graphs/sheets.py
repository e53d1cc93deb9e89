"""The user's columns, held so that changing a few rows costs only those rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from hopsage import spill
from hopsage.arrays import Ints, distinct
from hopsage.features.merging import joined
from hopsage.growth import outgrows
from hopsage.tables.pieces import pieces


def no_columns(rows: int) -> pa.Table:
    return pa.table({"": pa.nulls(rows)}).select([])


@dataclass(frozen=True, eq=False)
class Sheet:
    """A large table that stays as it is, and a small one of recent rows that override it."""

    settled: pa.Table
    length: int
    """Rows past the end of `settled` are null, unless they are recent."""
    recent_rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Ascending."""
    recent: pa.Table | None = None

    @classmethod
    def of(cls, table: pa.Table, length: int | None = None) -> Self:
        return cls(table, len(table) if length is None else length)

    @property
    def names(self) -> list[str]:
        return list(self.settled.column_names)

    @cached_property
    def whole(self) -> pa.Table:
        if self.recent is not None:
            rows = np.arange(self.length)
            return spill.joined_tables(map(self.take, pieces(rows))) if self._large else self.take(rows)
        if self.length == len(self.settled) or not self.names:
            return self.settled if self.names else no_columns(self.length)
        return pa.concat_tables([self.settled, self.nulls(self.length - len(self.settled))], promote_options="default")

    def nulls(self, count: int) -> pa.Table:
        blank = {column.name: pa.nulls(count, column.type) for column in self.settled.schema}
        return pa.table(blank) if blank else no_columns(count)

    def take(self, rows: Ints) -> pa.Table:
        if not self.names:  # Arrow's own `take` gives a table with no columns no rows
            return no_columns(len(rows))
        table = self._settled_at(rows)
        if self.recent is None or not (newer := np.isin(rows, self.recent_rows, kind="sort")).any():
            return table
        places = np.where(newer, len(rows) + np.cumsum(newer) - 1, np.arange(len(rows)))
        return _stacked(table, self.recent.take(np.searchsorted(self.recent_rows, rows[newer]))).take(places)

    def written(self, rows: Ints, table: pa.Table) -> Self:
        """With `table`, which has all the columns, at some distinct rows."""
        if not self.names or not len(rows):
            return self
        if table.schema.types != self.settled.schema.types:  # say, text in a column of numbers: the rest must follow
            widened = {name: joined(self.whole[name], table[name][:0]) for name in self.names}
            sheet = type(self).of(pa.table(widened).combine_chunks())
            return sheet.written(rows, table.cast(sheet.settled.schema))
        merged, firsts = np.unique(np.r_[rows, self.recent_rows], return_index=True)
        recent = (table if self.recent is None else _stacked(table, self.recent)).take(firsts)
        sheet = type(self)(self.settled, self.length, merged, recent)
        return type(self).of(sheet.whole) if outgrows(len(merged), self.length) else sheet

    def combined(self) -> Self:
        """In one piece, from which rows are taken fastest, unless it is too large to hold."""
        return type(self).of(self.whole if self._large else self.whole.combine_chunks(), self.length)

    def _settled_at(self, rows: Ints) -> pa.Table:
        inside = rows < len(self.settled)
        if not self._large or not inside.any():
            return (self.settled if inside.any() else self.settled[:0]).take(pa.array(rows, mask=~inside))
        # Arrow's `take` would first copy all chunks into one.
        (batches, starts), wanted = self._batches, distinct(rows[inside])
        bounds = np.searchsorted(wanted, starts)
        parts = [
            batches[at].take(wanted[bounds[at] : bounds[at + 1]] - starts[at]) for at in np.flatnonzero(np.diff(bounds))
        ]
        return pa.Table.from_batches(parts).take(pa.array(np.searchsorted(wanted, rows), mask=~inside))

    @cached_property
    def _large(self) -> bool:
        return bool(self.settled.get_total_buffer_size() > spill.THRESHOLD)

    @cached_property
    def _batches(self) -> tuple[list[pa.RecordBatch], Ints]:
        batches = self.settled.to_batches()
        return batches, np.cumsum([0, *map(len, batches)])


def _stacked(first: pa.Table, second: pa.Table) -> pa.Table:
    return pa.concat_tables([first, second], promote_options="default")
