"""Ids to small numbers as they are read, so that the text of each is held only once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from hopsage import spill
from hopsage.arrays import Array
from hopsage.errors import HopsageError
from hopsage.kernels.ids import Keys, count_in_order, enter_ids
from hopsage.kernels.threads import spread
from hopsage.tables.id_text import TEXT, plain_ids
from hopsage.tables.keys import ids_of, keys_of
from hopsage.tables.pieces import pieces


@dataclass(frozen=True)
class Coded:
    """A column of ids, as places among a list of them."""

    distinct: pa.Array
    """int64 or large_string, in order of first appearance."""
    codes: Array
    """-1 for a null."""

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        """A column that is dictionary-encoded already is not hashed again."""
        if column.null_count:
            raise HopsageError("An id is missing. Every id must be a whole number or some text.")
        if not is_coded(column):
            return cls(*_numbered(plain_ids(column)))
        known = column.chunk(0).dictionary
        codes = column.chunk(0).indices.to_numpy()
        if count_in_order(codes) != len(known):
            used, codes = _numbered(pa.chunked_array([codes]))
            known = known.take(used)
        return cls(known, codes)

    def column(self) -> pa.ChunkedArray:
        """For codes among which there is no null."""
        return pa.chunked_array([pa.DictionaryArray.from_arrays(self.codes, self.distinct, safe=False)])

    def through(self, rows: Array) -> Array:
        """For each cell, the one of `rows` that stands for its id."""
        cells = spill.empty(len(self.codes), rows.dtype)
        spread(lambda lo, hi: rows.take(self.codes[lo:hi], out=cells[lo:hi], mode="clip"), len(cells), tile=1 << 16)
        return cells


def is_coded(column: pa.ChunkedArray) -> bool:
    """Whether the column has the form that `Coded.column` gives."""
    if not pa.types.is_dictionary(column.type) or column.num_chunks != 1 or column.null_count:
        return False
    return column.type.value_type in (TEXT, pa.int64()) and not column.chunk(0).dictionary.null_count


class Numbering:
    """Takes a column a batch at a time. Whole numbers become text if a later batch has text."""

    def __init__(self) -> None:
        self._codes = spill.Pile(np.int32)
        self._start_with(pa.array([], pa.int64()))

    def add(self, ids: pa.ChunkedArray) -> None:
        """`ids` are whole numbers or text, and may be null."""
        if not self._keys.is_text and not pa.types.is_integer(ids.type):
            self._start_with(self._distinct.cast(TEXT))
        for piece in (*pieces(chunk) for chunk in ids.chunks):
            codes = self._entered(piece.drop_null().cast(TEXT if self._keys.is_text else pa.int64()))
            if piece.null_count:
                codes, found = np.full(len(piece), -1, codes.dtype), codes
                codes[np.asarray(piece.is_valid())] = found
            self._codes.add(codes)

    def coded(self) -> Coded:
        """Call it once, at the end."""
        del self._table
        return Coded(self._distinct, self._codes.array())

    @property
    def _distinct(self) -> pa.Array:
        return ids_of(self._keys, self._count)

    def _start_with(self, distinct: pa.Array) -> None:
        self._keys = keys_of(distinct)
        self._count = len(distinct)
        self._table = np.empty(0, np.int32)

    def _entered(self, ids: pa.Array) -> Array:
        """The code of each id. First comes room for the worst case, in which all are new."""
        asked, (numbers, letters, is_text) = keys_of(ids), self._keys
        most = self._count + len(ids)
        letters_used = numbers[self._count] if is_text else 0
        numbers = _with_room(numbers, self._count + is_text, len(ids))
        self._keys = Keys(numbers, _with_room(letters, letters_used, len(asked.letters)), is_text)
        if len(self._table) < 2 * most:
            self._rehash(most)
        codes = np.empty(len(ids), self._table.dtype)
        self._count = enter_ids(self._keys, self._count, self._table, asked, codes)
        return codes

    def _rehash(self, most: int) -> None:
        slots, narrow = 2 << most.bit_length(), self._table.dtype == np.int32
        del self._table
        self._table = np.full(slots, -1, np.int32 if slots <= 2**31 else np.int64)
        enter_ids(self._keys, 0, self._table, self._keys, np.empty(self._count, self._table.dtype))
        if narrow and self._table.dtype == np.int64:
            codes, self._codes = self._codes.array(), spill.Pile(np.int64)
            for piece in pieces(codes):
                self._codes.add(piece)


def _numbered(ids: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    numbering = Numbering()
    numbering.add(ids)
    coded = numbering.coded()
    return coded.distinct, coded.codes


def _with_room(array: Array, used: int, more: int) -> Array:
    if used + more <= len(array):
        return array
    larger = spill.empty(2 * used + more, array.dtype)
    larger[:used] = array[:used]
    return larger
