"""New rows among stored ones. The two may have come in different formats, such as CSV and Parquet."""

import json
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Ints, Mask
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.features.lists import Vectors
from hopsage.features.schema import FeatureSchema
from hopsage.tables.cells import contains, filled, is_list, is_text
from hopsage.tables.columns import match_column
from hopsage.tables.values import as_dates, as_numbers


def self_contained(column: pa.ChunkedArray, name: str, kind: str | None) -> pa.ChunkedArray:
    """Parsed, if it has cells such as 1,234 or 03/04/2024, which only the rest of the column makes clear."""
    if is_text(column) and kind == "date":
        return pa.chunked_array([pa.array(as_dates(column, name))])
    if is_text(column) and kind == "number" and contains(column, ","):
        return pa.chunked_array([pa.array(as_numbers(column, name), from_pandas=True)])
    return column


def merged(
    stored: pa.Table, given: pa.Table, schema: FeatureSchema, unnamed: Mapping[str, Mask]
) -> tuple[pa.Table, Mask, list[str]]:
    """Some stored rows with the given cells; which of them have other features now; and the columns with no place.

    `unnamed` marks, by given column, the rows that keep their stored cell.
    """
    kinds = schema.kinds
    sources = {one.name: one.column for one in schema.embedded}
    changed: dict[str, Mask] = {}
    moved, unused = np.zeros(len(stored), np.bool_), []
    for name in given.column_names:
        if (own := match_column(stored.column_names, name)) is None:
            unused.append(name)
            continue
        written = ~unnamed.get(name, np.zeros(len(stored), np.bool_))
        if sources.get(own) in changed:  # an image that is out of reach now keeps the vector that its path had
            written = changed[sources[own]] | np.asarray(given[name].is_valid())
        rows = np.flatnonzero(written)
        column, differs = _written_over(stored[own], given[name].filter(written), rows, own, kinds.get(own))
        stored = stored.set_column(stored.column_names.index(own), own, column)
        changed.setdefault(own, np.zeros(len(stored), np.bool_))[rows] = differs
        moved[rows] |= differs & (own in kinds)
    schema.transform(stored)  # a value that cannot be read must be refused now, even if nothing needs it yet
    return stored, moved, unused


def _written_over(
    stored: pa.ChunkedArray, given: pa.ChunkedArray, rows: Ints, name: str, kind: str | None
) -> tuple[pa.ChunkedArray, Mask]:
    """`stored` with `given` at `rows`, and which of those differ from what was there. `kind` is the feature's."""
    try:
        both = joined(stored, _like(stored.type, self_contained(given, name, kind), name, kind))
    except pa.ArrowException:
        raise HopsageError(f"Column {name!r} held {stored.type} in training, and now holds {given.type}.") from None
    places = np.arange(len(stored))
    places[rows] = len(stored) + np.arange(len(rows))
    before, after = both.take(rows), both[len(stored) :]
    if pa.types.is_nested(both.type):  # Arrow compares such columns only whole, or a cell at a time
        same = [True] * len(rows) if before.equals(after) else list(map(pa.Scalar.equals, before, after, strict=False))
    elif pa.types.is_null(both.type):
        same = [True] * len(rows)
    else:
        same = pc.coalesce(pc.equal(before, after), pc.and_(before.is_null(), after.is_null()))
    return both.take(places), ~np.asarray(same, np.bool_)


def _like(stored: pa.DataType, given: pa.ChunkedArray, name: str, kind: str | None) -> pa.ChunkedArray:
    """Text in the type of the stored column, where it can be read as that."""
    if given.null_count == len(given):
        return pa.chunked_array([pa.nulls(len(given), stored)])
    if not is_text(given) or stored in (pa.string(), pa.large_string()):
        return given
    if kind == "number":
        return pa.chunked_array([pa.array(as_numbers(given, name), from_pandas=True)])
    if kind == "vector":
        return Vectors.read(given, name).lists
    cells = filled(given).cast(pa.large_string())
    if is_list(stored):
        separator = next((mark for mark in "|;" if contains(cells, mark)), ",")
        return pa.chunked_array([tokens.split(cells.combine_chunks(), separator)])
    with suppress(pa.ArrowException):
        return cells.cast(stored)
    return given


def joined(*columns: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a type that holds them all, which is text if no other does."""
    with suppress(pa.ArrowException):
        return pa.concat_tables([pa.table({"": column}) for column in columns], promote_options="permissive").column(0)
    if all(is_list(column.type) for column in columns):
        spelled = [column.cast(pa.large_list(pa.large_string())) for column in columns]
    else:
        spelled = [_spelled(column) for column in columns]
    return pa.chunked_array([*column.chunks for column in spelled], spelled[0].type)


def _spelled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_list(column.type):
        cells = (cell if cell is None else json.dumps(cell, default=str) for cell in column.to_pylist())
        column = pa.chunked_array([pa.array(cells, pa.large_string())])
    return column.cast(pa.large_string())
