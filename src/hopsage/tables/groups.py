"""Ids in a table of many graphs. A node is then (graph, id), held as one text."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError
from hopsage.tables.formats.frames import to_column
from hopsage.tables.id_text import TEXT, as_whole, plain_ids, without_zero_fraction

_BETWEEN = "\x1f"


def joint_ids(graphs: pa.ChunkedArray, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where either part is."""
    parts = (without_zero_fraction(plain_ids(part)) for part in (graphs, ids))
    return pc.binary_join_element_wise(*parts, pa.scalar(_BETWEEN, TEXT))


def from_pairs(pairs: Iterable[object]) -> pa.ChunkedArray:
    graphs, ids = [], []
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise HopsageError(
                f"Say which graph node {pair!r} is in: with --graph, or in Python by a pair (graph, id)."
            )
        graphs.append(pair[0])
        ids.append(pair[1])
    return joint_ids(to_column(graphs), to_column(ids))


def split_ids(joined: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The graphs and the ids, as text."""
    parts = pc.split_pattern(joined, _BETWEEN, max_splits=1)
    return pc.list_element(parts, 0), pc.list_element(parts, 1)


def are_whole(joined: pa.Array, so_far: Iterable[bool] = (True, True)) -> tuple[bool, ...]:
    """For the graphs and for the ids, whether these are whole numbers too."""
    return tuple(whole and as_whole(part) is not None for part, whole in zip(split_ids(joined), so_far, strict=True))
