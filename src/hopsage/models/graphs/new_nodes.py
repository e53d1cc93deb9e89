"""A later table of nodes, laid over those that a graph has."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hopsage.arrays import Ints, Mask
from hopsage.errors import HopsageError
from hopsage.features.merging import merged
from hopsage.features.schema import FeatureSchema
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Nodes, node_times
from hopsage.models.graphs.pretrained import with_embedded
from hopsage.models.graphs.report import counted, describe_skipped
from hopsage.settings import Settings
from hopsage.tables.columns import find_role, listed, match_column
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import NodeTable


def with_node_table(
    before: Nodes, table: NodeTable, schema: FeatureSchema, layout: Layout, settings: Settings
) -> tuple[Nodes, Ints, Mask, list[str]]:
    """The nodes afterwards, the table's places, which of those have moved, and what to tell the user."""
    new = before.find(table.ids) < 0
    nodes, places = before.including(table.ids)
    given, notes = with_embedded(table.columns, table.folder, schema.embedded, settings)
    time_column = _time_column(given, nodes, layout)
    others = given.drop_columns([time_column] if time_column else [])
    columns, moved, unused = merged(nodes.sheet.take(places), others, schema, table.unnamed)
    if schema.kinds and unused and unused == given.column_names:
        raise HopsageError(
            f"These {nodes.name}s have {listed(unused)}, and the model's features are {listed([*schema.kinds])}. "
            "Labels are learned by partial_fit (train --from)."
        )
    nodes = replace(nodes, sheet=nodes.sheet.written(places, columns))

    if nodes.times is not None and time_column:
        times = node_times(given, time_column, layout)
        retimed = (times != nodes.times[places]) & ~table.unnamed.get(time_column, np.False_)
        # In place only for new nodes, whose places no older graph has.
        stored = nodes.times.copy() if (retimed & (places < len(before))).any() else nodes.times
        stored[places[retimed]] = times[retimed]
        nodes = replace(nodes, times=stored)
        moved |= retimed
    elif nodes.times is not None and new.any():
        notes.append(f"  the new {nodes.name}s have no {nodes.time_column!r}, so they are judged from the whole graph")

    added, changed = np.count_nonzero(new), np.count_nonzero(moved & ~new)
    notes = [f"Added {counted(int(added), nodes.name)}, and changed the features of {changed:,}", *notes]
    notes += describe_skipped(table.skipped)
    if unused:
        notes.append(f"  unused, since training did not keep them: {listed(unused)}")
    absent = [name for name in schema.kinds if not match_column(given.column_names, name)]
    if added and (absent or not schema.kinds):
        notes.append(f"  the new {nodes.name}s have no {listed(absent) or 'features, since training had none'}")
    return nodes, places, moved | new, notes


def refuse_stranding(graph: Graph, nodes: Nodes, moved: Ints) -> None:
    """The edges that came with a node would be in its future if its time became earlier."""
    before, times = graph.nodes[nodes.name], graph.edges.time
    if nodes.times is None or before.times is None or times is None:
        return
    moved = moved[moved < len(before)]
    earlier = moved[nodes.times[moved] < before.times[moved]]
    offsets, _, rows = graph.adjacency.read(before.start + earlier)
    owners = np.repeat(earlier, np.diff(offsets))
    untimed = np.array(["time" not in relation.roles for relation in graph.relations])
    came_with_it = untimed[graph.edges.kinds_at(rows)] | (times[rows] == before.times[owners])
    if len(stranded := owners[came_with_it & (times[rows] > nodes.times[owners])]):
        raise HopsageError(
            f"The edges of {nodes.name} {nodes.ids.values[stranded[0]].as_py()!r} came with it, and "
            "would be later than this time. Remove it, and add it again together with its edges."
        )


def _time_column(given: pa.Table, nodes: Nodes, layout: Layout) -> str | None:
    if nodes.times is None:
        return None
    return find_role(given.column_names, "time", layout.lenient("time").expecting(time=nodes.time_column))
