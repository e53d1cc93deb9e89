"""Anything that a user calls a table, as an Arrow table."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from hopsage import spill
from hopsage.errors import HopsageError, NoRows
from hopsage.tables.cells import decoded
from hopsage.tables.formats.files import read_path
from hopsage.tables.formats.frames import read_frame
from hopsage.tables.header import Wanted, with_clean_names
from hopsage.tables.layout import Layout
from hopsage.tables.pieces import pieces

Table: TypeAlias = Any
"""A path, a pandas or Polars frame, an Arrow table, or a list of dicts."""

_STANDARD = Layout()


def read_table(source: Table, layout: Layout = _STANDARD) -> pa.Table:
    """Every column, and every row that holds anything. Columns from CSV and Excel files are text."""
    table = read_columns(source, layout, lambda _: True)
    if not table.columns or any(column.null_count == 0 for column in table.columns):
        return table
    return table.filter(reduce(pc.or_, (column.is_valid() for column in table.columns)))


def read_columns(source: Table, layout: Layout, wanted: Wanted) -> pa.Table:
    """Every row. Columns that are not wanted keep their names, but may hold only nulls."""
    return joined(read_batches(source, layout, wanted), source)


def read_batches(source: Table, layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    """`read_columns`, some rows at a time. There is at least one batch."""
    if isinstance(source, str | PathLike):
        batches = read_path(Path(source).expanduser(), layout, wanted)
    else:
        batches = pieces(with_clean_names(read_frame(source, wanted)).replace_schema_metadata())
    for batch in batches:
        if not batch.columns:
            raise NoRows(f"The table {_label(source, 'given')} is empty.")
        yield pa.table(list(map(decoded, batch.columns)), batch.column_names, metadata=batch.schema.metadata)


def joined(batches: Iterable[pa.Table], source: Table) -> pa.Table:
    """What comes from a file may be more than memory holds. What comes from a frame is there already."""
    if not isinstance(source, str | PathLike):
        return pa.concat_tables(batches, promote_options="permissive")
    try:
        return spill.landed(batches)
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise HopsageError(f"The files of {source} disagree about the type of a column. {error}") from None


@contextmanager
def blaming(source: Table, content: str) -> Iterator[None]:
    """A command reads several tables, so an error has to say which one it is about."""
    try:
        yield
    except HopsageError as error:
        kind = NoRows if isinstance(error, NoRows) else HopsageError
        raise kind(f"In {_label(source, f'the table of {content}')}: {error}") from None


def _label(source: Table, default: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else default
