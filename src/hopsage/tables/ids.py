"""The map between the user's ids and our rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage import spill
from hopsage.arrays import Array, Ints, State
from hopsage.errors import HopsageError
from hopsage.growth import appended, outgrows
from hopsage.kernels.ids import Keys, find_ids, index_ids
from hopsage.kernels.threads import spread
from hopsage.tables.formats.frames import to_column
from hopsage.tables.id_text import TEXT, as_whole, other_spellings, places_in, plain_ids
from hopsage.tables.keys import ids_of, keys_of
from hopsage.tables.numbering import Coded, is_coded


class _HashTable(NamedTuple):
    end: int
    """It holds the rows from where the table before it ends, up to this one."""
    slots: Array


@dataclass(frozen=True, eq=False)
class Ids:
    values: pa.Array
    """Distinct ids in row order: int64 or large_string."""
    _grown: Keys | None = None
    """The memory of `values`, if it has room to grow."""
    _settled: _HashTable | None = field(default=None, repr=False)
    """The table of the first rows, which the Ids that these grew from had built."""

    @classmethod
    def of(cls, *columns: Any, numbered: bool = False) -> tuple[Self, list[Array]]:
        """The distinct ids in order of first appearance, and each column as rows: int32, unless that is too narrow.

        `numbered` says that the columns came from a Numbering, so that no dictionary holds an id twice.
        """
        coded = [Coded.of(as_column(column)) for column in columns]
        # From here on only distinct ids are hashed, which are usually far fewer.
        distinct = _in_one_type([own.distinct for own in coded])
        if numbered and len(coded) == 1 and distinct[0].type == coded[0].distinct.type:  # or 7 and 7.0 may have met
            return cls(distinct[0]), [spill.copy(coded[0].codes)]  # Arrow's are read-only
        joint = Coded.of(pa.chunked_array(distinct))
        by_column = np.split(joint.codes, np.cumsum([len(ids) for ids in distinct[:-1]], dtype=np.int64))
        return cls(joint.distinct), [own.through(rows) for own, rows in zip(coded, by_column, strict=True)]

    @classmethod
    def range(cls, count: int) -> Self:
        return cls(pa.array(np.arange(count, dtype=np.int64)))

    def __len__(self) -> int:
        return len(self.values)

    def find(self, ids: Any) -> Ints:
        """The row of each id, or -1. Ids match by their text, so 7, "7" and 7.0 agree."""
        if _repeats_ids(column := as_column(ids)):
            coded = Coded.of(column)
            return coded.through(self.find(coded.distinct))
        asked = plain_ids(column).combine_chunks()
        whole = None if self.values.type == TEXT else as_whole(asked)
        rows = self._find_exactly(asked if whole is None else whole)
        if whole is not None:
            return rows
        for respell in other_spellings(self.values.type):
            if len(missing := np.flatnonzero(rows < 0)):
                rows[missing] = self._find_exactly(respell(asked.take(missing)))
        return rows

    def take(self, rows: Ints) -> pa.Array:
        return self.values.take(rows)

    def spelled(self, ids: Any) -> pa.Array:
        """Each of `ids` once, for showing in a result: known ones as they are stored, and others as they were given."""
        rows = self.find(ids := as_sequence(ids))
        if (rows >= 0).all():
            return self.take(rows).unique()
        given, (places,) = self.of(ids)
        kind = TEXT if TEXT in (self.values.type, given.values.type) else pa.int64()
        known = self.values.take(pa.array(rows, mask=rows < 0))
        return pc.coalesce(known.cast(kind), given.take(places).cast(kind)).unique()

    def extended(self, column: Any) -> tuple[Self, Ints]:
        """These ids followed by the column's new ones, and the column as rows. Integers may become text."""
        if _repeats_ids(column := as_column(column)):
            coded = Coded.of(column)
            ids, rows = self.extended(coded.distinct)
            return ids, coded.through(rows)
        rows = self.find(column)
        new = rows < 0
        if not new.any():
            return self, rows
        more, (places,) = self.of(column.filter(new))
        if (more.values.type, self.values.type) == (TEXT, pa.int64()):
            ids, (_, rows[new]) = self.of(self.values, column.filter(new))
            return ids, rows
        rows[new] = len(self) + places.astype(np.int64)
        return self.followed_by(more.values), rows

    def followed_by(self, more: pa.Array) -> Self:
        """With some ids that are known to be new. The cost is theirs alone, once the first call has made room."""
        own, theirs = self._keys, keys_of(more.cast(self.values.type))
        ends = theirs.numbers[1:] + own.numbers[-1] if own.is_text else theirs.numbers
        keys = Keys(appended(own.numbers, ends), appended(own.letters, theirs.letters), own.is_text)
        values, settled = ids_of(keys, len(self) + len(more)), self._tables[0]
        return type(self)(values, keys, None if outgrows(len(values) - settled.end, settled.end) else settled)

    def state(self) -> State:
        return {"ids": pa.table({"id": self.values})}

    @classmethod
    def from_state(cls, state: State) -> Self:
        column = state["ids"]["id"]
        return cls(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.values,)

    @cached_property
    def _keys(self) -> Keys:
        return keys_of(self.values) if self._grown is None else self._grown

    @cached_property
    def _tables(self) -> list[_HashTable]:
        """Threads that race to build them get the same, so there is no lock."""
        start = 0 if self._settled is None else self._settled.end
        table = np.full(2 << (len(self) - start).bit_length(), -1, np.int32 if len(self) < 2**31 else np.int64)
        index_ids(start, len(self), self._keys, table)
        return [*filter(None, [self._settled]), _HashTable(len(self), table)]

    def _find_exactly(self, asked: pa.Array) -> Ints:
        rows = np.full(len(asked), -1, np.int64)
        if asked.type == pa.int64() or self.values.type == TEXT:
            present = asked.cast(self.values.type)
            keys = keys_of(present.fill_null("" if self._keys.is_text else 0) if asked.null_count else present)
            for table in self._tables:
                spread(find_ids, len(rows), self._keys, table.slots, keys, rows, tile=1 << 16)
        if asked.null_count:
            rows[np.asarray(asked.is_null())] = -1
        return rows


def _repeats_ids(column: pa.ChunkedArray) -> bool:
    """Whether it is quicker to look up the column's dictionary than its cells."""
    return is_coded(column) and len(column) > len(column.chunk(0).dictionary)


def as_sequence(ids: Any) -> Any:
    if isinstance(ids, pa.Scalar):
        return [ids.as_py()]
    if hasattr(type(ids), "columns"):
        raise HopsageError("Expected ids or values, not a whole table. Give one column, such as table['item_id'].")
    ids = ids.tolist() if hasattr(ids, "detach") else ids  # a tensor
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) or getattr(ids, "ndim", 1) == 0:
        return [ids]
    return ids if hasattr(ids, "__array__") else list(ids)


def as_column(ids: Any) -> pa.ChunkedArray:
    ids = ids.to_arrow() if hasattr(ids, "to_arrow") else ids
    if isinstance(ids, pa.Array):
        return pa.chunked_array([ids])
    return ids if isinstance(ids, pa.ChunkedArray) else to_column(as_sequence(ids))


def _in_one_type(columns: list[pa.Array]) -> list[pa.Array]:
    """Integers if all are. Otherwise text, where a column of whole numbers takes the spelling that the others use."""
    wholes = [as_whole(ids) for ids in columns]
    texts = [ids.cast(TEXT) for ids, whole in zip(columns, wholes, strict=True) if whole is None]
    if not texts:
        return wholes
    if len(texts) == len(columns):
        return texts
    known = pa.concat_arrays(texts)
    return [
        ids.cast(TEXT) if whole is None else pc.coalesce(known.take(places_in(ids, known)), whole.cast(TEXT))
        for ids, whole in zip(columns, wholes, strict=True)
    ]
