"""PinSage's neighbourhoods as a table, for a user who wants to look at them."""

from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.memory import require_memory
from hopsage.models.graphs.nodes import Unknown
from hopsage.sampling.keys import subkey
from hopsage.sampling.samplers import Walks
from hopsage.settings import Settings
lazy from hopsage.models.graphs.graph import Graph


def most_visited(graph: Graph, ids: Any, top: int, how: Settings, unknown: Unknown) -> pa.Table:
    nodes = graph.subjects
    if graph.stride == 1 and (len(graph.nodes) > 1 or nodes.graph_column):
        raise HopsageError("important_neighbors needs interactions, or one graph with one type of node.")
    rows = nodes.distinct_rows(ids, unknown)
    top = min(top, how.walks * how.walk_length, len(nodes))
    require_memory(8 * len(rows) * top, f"{len(rows):,} lists of {top:,}", "Ask for fewer ids, or a lower top.")
    sampler = Walks(how.walks, how.walk_length, how.restart, graph.stride)
    near = sampler(graph.adjacency, rows, top, subkey(how.random_state))
    columns = nodes.ids_of(np.repeat(rows, near.sizes)), nodes.ids_of(near.places), near.weights
    return pa.table(columns, ["query_id", "neighbor_id", "importance"])
