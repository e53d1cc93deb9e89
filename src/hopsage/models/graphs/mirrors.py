"""Undirected edges that are listed from both ends."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Array, Mask


def mirrored(edges: Edges, columns: pa.Table | None = None) -> Mask | None:
    """The rows that only repeat another from its far end, with the same values. None if there are none.

    With no times, two ends that each list an edge may mean two events, so it takes every edge to be listed twice.
    With times, each edge speaks for itself, and later edges cannot change how earlier ones count.
    """
    up, down = edges.source < edges.target, edges.source > edges.target
    if not up.any() or not down.any() or (edges.time is None and np.count_nonzero(up) != np.count_nonzero(down)):
        return None
    prints = _fingerprints(edges, columns)
    if edges.time is None:
        return down if prints[up].sum() == prints[down].sum() else None
    down[down] = np.asarray(pc.is_in(prints[down], pa.array(prints[up])))  # several times as fast as np.isin
    return down if down.any() else None


def _fingerprints(edges: Edges, columns: pa.Table | None) -> Array:
    """The same for the same edge in either direction."""
    low = np.minimum(edges.source, edges.target)
    high = np.maximum(edges.source, edges.target)
    flat = [column for column in (columns.columns if columns else []) if not pa.types.is_nested(column.type)]
    codes = [np.asarray(column.combine_chunks().dictionary_encode().indices.fill_null(-1)) for column in flat]
    hashes = np.zeros(len(edges), np.uint64)
    for column in *(edges.columns | {"source": low, "target": high}).values(), *codes:
        hashes = (hashes + column.view(f"u{column.itemsize}") + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
