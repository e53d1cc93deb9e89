"""Vectors as they leave a model: all of them, or what has changed since some version."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats, Ints
from hopsage.models.answering.results import batches
from hopsage.models.graphs.nodes import Nodes
from hopsage.models.living.lineage import Lineage


def vector_tables(
    nodes: Nodes,
    rows: Ints,
    vectors_of: Callable[[slice], Floats],
    lineage: Lineage,
    name: str,
    *,
    changes: bool = False,
) -> Iterator[pa.Table]:
    """The metadata of each names its space. As `changes`, so does each row, and a removed node has no vector."""
    about = {"space": lineage.space, "metric": "cosine", "version": str(lineage.version)}
    for part in batches(len(rows), 1):
        vectors, some = vectors_of(part), rows[part]
        columns = nodes.labelled(some, name) | {
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        }
        if changes:
            deleted = np.zeros(len(some), np.bool_) if nodes.alive is None else ~nodes.alive[some - nodes.start]
            kept = columns["vector"].cast(pa.list_(pa.float32())).take(pa.array(np.arange(len(some)), mask=deleted))
            columns |= {"vector": kept, "deleted": deleted} | {
                key: pa.repeat(about[key], len(some)) for key in ("space", "metric")
            }
        yield pa.table(columns, metadata=about)
