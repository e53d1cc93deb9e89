"""Arrays and other libraries' graphs, as edge rows and node columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.adjacency.edges import Edges, row_type
from hopsage.arrays import Array
from hopsage.errors import HopsageError
from hopsage.models.graphs.sheets import no_columns

_MOST_DENSIFIED = 2**30
_MOST_UNMENTIONED = 10**7


def from_arrays(source: Any, target: Any, features: Any, weights: Any, count: int | None) -> tuple[Edges, pa.Table]:
    ends = [as_array(source, "source"), as_array(target, "target")]
    if any(end.shape != (ends[0].size,) or (end.size and end.dtype.kind not in "iu") for end in ends):
        raise HopsageError("source and target must be lists of whole numbers, of one length. For ids, use from_tables.")
    matrix = None if features is None else as_array(features, "features", np.float32)
    lowest = min(end.min(initial=0) for end in ends)
    highest = max(int(end.max()) if end.size else -1 for end in ends)
    if count is None and matrix is None and highest > 2 * len(ends[0]) + _MOST_UNMENTIONED:
        raise HopsageError(
            f"Nodes are numbered from 0, so node {highest} would make that many, most with no edges. "
            "For ids, use from_tables. If there really are so many, say so with nodes=."
        )
    count = count or (highest + 1 if matrix is None or not matrix.ndim else len(matrix))
    if not count:
        raise HopsageError("The graph has no nodes. Give it edges, features or nodes=.")
    if lowest < 0 or highest >= count:
        stray = lowest if lowest < 0 else highest
        raise HopsageError(f"There are {count:,} nodes, numbered from 0, but the edges need node {stray}.")
    edges = Edges(np.ascontiguousarray(ends[0], row_type(count)), np.ascontiguousarray(ends[1], row_type(count)))
    if weights is not None:
        weight = as_array(weights, "weights", np.float32)
        if weight.shape != (len(edges),) or not np.isfinite(weight).all():
            raise HopsageError("weights must hold one finite number for each edge.")
        edges = Edges(edges.source, edges.target, weight=weight).take(weight > 0)
    if matrix is None:
        return edges, no_columns(count)
    if matrix.ndim not in (1, 2) or len(matrix) != count or not matrix.size:
        raise HopsageError(f"features must have one row for each of the {count:,} nodes, not the shape {matrix.shape}.")
    return edges, pa.table({"features": pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.size // count)})


def from_networkx(graph: Any) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Edge rows and node rows. A node that is neither a whole number nor text goes by its text."""
    if not hasattr(graph, "is_directed") or not hasattr(graph, "adj"):
        raise HopsageError(f"from_networkx needs a NetworkX graph, not {type(graph).__name__}.")

    def named(node: Any) -> Any:
        return node if isinstance(node, int | str | np.integer) else str(node)

    weighted = any(weight is not None for *_, weight in graph.edges(data="weight"))
    edges = [
        {"source": named(source), "target": named(target)} | ({"weight": weight} if weighted else {})
        for source, target, weight in graph.edges(data="weight", default=1)
    ]
    return edges, [{**values, "node_id": named(node)} for node, values in graph.nodes(data=True)]


def from_scipy(matrix: Any) -> tuple[Array, Array, Array | None]:
    """Sources, targets and weights."""
    if not hasattr(matrix, "tocoo") or len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise HopsageError("from_scipy needs a square sparse matrix, with a row and a column for each node.")
    entries = matrix.tocoo()
    return entries.row, entries.col, None if (entries.data == 1).all() else entries.data


def from_pyg(data: Any) -> tuple[Any, ...]:
    """Sources, targets, features, weights and the number of nodes. The last three may be None."""
    if getattr(getattr(data, "edge_index", None), "shape", ())[:-1] != (2,):
        raise HopsageError(
            f"from_pyg needs a Data object with an edge_index of two rows, not this {type(data).__name__}."
        )
    return *data.edge_index, *(getattr(data, name, None) for name in ("x", "edge_weight", "num_nodes"))


def as_array(values: Any, name: str, dtype: type[np.generic] | None = None) -> Array:
    """From a list, an array, a tensor or a sparse matrix."""
    if hasattr(values, "toarray"):
        if values.shape[0] * values.shape[1] > _MOST_DENSIFIED:
            raise HopsageError(f"{name} is too wide a sparse matrix. Give it to from_tables as a column of tags.")
        values = values.astype(dtype or values.dtype).toarray()
    if hasattr(values, "detach"):
        values = values.detach().cpu().to_dense()
        values = values.float() if values.is_floating_point() else values
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise HopsageError(f"{name} must be an array of numbers: {error}") from None
