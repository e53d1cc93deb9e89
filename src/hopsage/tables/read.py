"""Anything that a user calls a table, as an Arrow table."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from hopsage import spill
from hopsage.errors import HopsageError, NoColumn, NoRows
from hopsage.tables.cells import decoded
from hopsage.tables.formats.files import read_path
from hopsage.tables.formats.frames import read_frame
from hopsage.tables.header import Wanted, every_column, with_clean_names
from hopsage.tables.layout import Layout
from hopsage.tables.pieces import pieces

type Table = Any
"""A path, a pandas or Polars frame, an Arrow table, or a list of dicts."""


def read_table(source: Table, layout: Layout, wanted: Wanted = every_column) -> pa.Table:
    """Columns from CSV and Excel files are text. Those that are not wanted keep their names, but may be null."""
    return joined_batches(read_batches(source, layout, wanted), source)


def read_batches(source: Table, layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    """`read_table`, some rows at a time. There is at least one batch."""
    if isinstance(source, str | PathLike):
        batches = read_path(Path(source).expanduser(), layout, wanted)
    else:
        batches = pieces(with_clean_names(read_frame(source, wanted)).replace_schema_metadata())
    for batch in batches:
        if not batch.columns:
            raise NoRows(f"The table {_label(source, 'given')} is empty.")
        yield pa.table(list(map(decoded, batch.columns)), batch.column_names, metadata=batch.schema.metadata)


def joined_batches(batches: Iterable[pa.Table], source: Table) -> pa.Table:
    """Batches from a file may be more than memory holds, and go to disk. Those from a frame are in memory already."""
    if not isinstance(source, str | PathLike):
        return pa.concat_tables(batches, promote_options="permissive")
    try:
        return spill.joined_tables(batches)
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise HopsageError(f"The files of {source} disagree about the type of a column. {error}") from None


@contextmanager
def blaming(source: Table, content: str) -> Generator[None]:
    """A command reads several tables, so an error has to say which one it is about."""
    try:
        yield
    except HopsageError as error:
        kind = type(error) if isinstance(error, NoRows | NoColumn) else HopsageError
        raise kind(f"In {_label(source, f'the table of {content}')}: {error}") from None


def _label(source: Table, default: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else default
