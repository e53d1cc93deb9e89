"""Parquet, in batches that stay small however tightly the file is packed."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.cells import decoded
from hopsage.tables.formats.content import BLOCK, refuse_bomb
from hopsage.tables.header import Wanted
from hopsage.tables.pieces import ROWS

LARGEST_BATCH = 256 << 20  # bytes, if every cell of a column were its longest
_LEEWAY = 10  # vectors that are mostly zeros shrink a thousand times


def read_parquet(stream: pa.NativeFile, wanted: Wanted) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with stream:
        file = ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)  # or it would hold whole row groups
        names, count = file.schema_arrow.names, file.metadata.num_rows
        columns = [name for name in names if wanted(name)] or names[:1]
        stated = _stated_size(file.metadata, columns)
        refuse_bomb(stream.size(), stated, _LEEWAY)
        longest = max(_longest_texts(stream, file.metadata, columns), default=0)
        rows = min(ROWS, 1 + BLOCK * count // (1 + stated), 1 + LARGEST_BATCH // (1 + longest))
        size = 0
        for batch in file.iter_batches(rows, columns=columns) if count else [file.schema_arrow.empty_table()]:
            read = dict(zip(batch.column_names, map(decoded, batch.columns), strict=True))
            size += sum(column.nbytes for column in read.values())
            refuse_bomb(stream.size(), size, _LEEWAY)
            yield pa.table([read.get(name, pa.nulls(len(batch))) for name in names], names)


def _stated_size(metadata: Any, columns: list[str]) -> int:
    """Roughly the bytes that some columns take once read, but for text that repeats."""
    return sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for _, chunk in _chunks(metadata, columns))


def _longest_texts(stream: pa.NativeFile, metadata: Any, columns: list[str]) -> Iterator[int]:
    """The longest in each dictionary that could fill a batch by repeats. One row brings the whole dictionary."""
    from pyarrow.parquet import ParquetFile

    for group, chunk in _chunks(metadata, columns):
        name, is_coded = chunk.path_in_schema, chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY"
        if name in columns and is_coded and chunk.num_values * chunk.total_uncompressed_size > LARGEST_BATCH:
            file = ParquetFile(stream, metadata=metadata, read_dictionary=[name], pre_buffer=False, buffer_size=1 << 20)
            cells = next(file.iter_batches(1, [group], [name], use_threads=False)).column(0)
            if pa.types.is_dictionary(cells.type):
                yield pc.max(pc.binary_length(cells.dictionary)).as_py() or 0


def _chunks(metadata: Any, columns: list[str]) -> Iterator[tuple[int, Any]]:
    """What the file says of some columns in each row group. The path of a list's values starts with its name."""
    prefixes = tuple(f"{name}." for name in columns)
    places = [at for at, column in enumerate(metadata.schema) if f"{column.path}.".startswith(prefixes)]
    return ((group, metadata.row_group(group).column(at)) for group in range(metadata.num_row_groups) for at in places)
