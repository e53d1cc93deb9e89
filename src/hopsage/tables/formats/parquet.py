"""Parquet, in batches that stay small however tightly the file is packed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow.parquet import ParquetFile

from hopsage.arrays import Array
from hopsage.tables.cells import decoded
from hopsage.tables.formats.content import BLOCK, refuse_bomb
from hopsage.tables.header import Wanted
from hopsage.tables.pieces import ROWS

LARGEST_BATCH = 256 << 20  # bytes, if every cell of a column were its longest
_LEEWAY = 10  # vectors that are mostly zeros shrink a thousand times


def read_parquet(stream: pa.NativeFile, wanted: Wanted) -> Iterator[pa.Table]:
    with stream:
        file = ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)  # or it would hold whole row groups
        names, count = file.schema_arrow.names, file.metadata.num_rows
        columns = [name for name in names if wanted(name)] or names[:1]
        stated = _stated_size(file.metadata, columns)
        refuse_bomb(stream.size(), stated, _LEEWAY)
        repeated = longest = 0
        for sizes in _repeated_texts(stream, file.metadata, columns):
            repeated, longest = repeated + int(sizes.sum()), int(sizes.max(initial=longest))
            refuse_bomb(stream.size(), repeated, _LEEWAY)
        rows = min(ROWS, 1 + BLOCK * count // (1 + stated), 1 + LARGEST_BATCH // (1 + longest))
        # A batch keeps to one row group, because each has its own dictionaries.
        batches = (batch for group in range(file.num_row_groups) for batch in file.iter_batches(rows, [group], columns))
        size = 0
        for batch in batches if count else [file.schema_arrow.empty_table()]:
            read = dict(zip(batch.column_names, map(decoded, batch.columns), strict=True))
            size += sum(column.nbytes for column in read.values())
            refuse_bomb(stream.size(), size, _LEEWAY)
            yield pa.table([read.get(name, pa.nulls(len(batch))) for name in names], names)


def _stated_size(metadata: Any, columns: list[str]) -> int:
    """Roughly the bytes that some columns take once read, but for text that repeats."""
    return sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for _, chunk in _chunks(metadata, columns))


def _repeated_texts(stream: pa.NativeFile, metadata: Any, columns: list[str]) -> Iterator[Array]:
    """The sizes of cells in each column whose dictionary could fill a batch by repeats, found with no text unpacked.

    A plain column gives just its longest, since one row brings the whole dictionary. A list may repeat a text any
    number of times, so there every cell is measured.
    """
    for group, chunk in _chunks(metadata, columns):
        path, is_coded = chunk.path_in_schema, chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY"
        if is_coded and chunk.num_values * chunk.total_uncompressed_size > LARGEST_BATCH:
            file = ParquetFile(stream, metadata=metadata, read_dictionary=[path], pre_buffer=False, buffer_size=1 << 20)
            rows = 1 if path in columns else 1 + BLOCK * metadata.row_group(group).num_rows // (4 * chunk.num_values)
            batches = (batch.column(0) for batch in file.iter_batches(rows, [group], [path], use_threads=False))
            if path not in columns:
                yield from map(_sizes, batches)
            elif pa.types.is_dictionary((cells := next(batches)).type):
                yield np.array([pc.max(pc.binary_length(cells.dictionary)).as_py() or 0])


def _sizes(cells: pa.Array) -> Array:
    """Of a dictionary's texts in each cell, through lists and through structs of one field."""
    if pa.types.is_dictionary(cells.type):
        return np.asarray(pc.binary_length(cells.dictionary).take(cells.indices).fill_null(0), np.int64)
    if pa.types.is_struct(cells.type):
        return _sizes(cells.field(0))
    if not pa.types.is_nested(cells.type):
        return np.zeros(len(cells), np.int64)
    owners = np.repeat(np.arange(len(cells)), pc.list_value_length(cells).fill_null(0))
    return np.bincount(owners, _sizes(cells.flatten()), len(cells))


def _chunks(metadata: Any, columns: list[str]) -> Iterator[tuple[int, Any]]:
    """What the file says of some columns in each row group. The path of a list's values starts with its name."""
    prefixes = tuple(f"{name}." for name in columns)
    places = [at for at, column in enumerate(metadata.schema) if f"{column.path}.".startswith(prefixes)]
    return ((group, metadata.row_group(group).column(at)) for group in range(metadata.num_row_groups) for at in places)
