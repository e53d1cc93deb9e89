"""What the models of a graph of nodes share."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.models.answering.exports import vector_tables
from hopsage.models.answering.foreign import plain, suited
from hopsage.models.answering.results import to_frame
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Nodes, Unknown
from hopsage.models.graphs.sources import Tables, read_more
from hopsage.models.living import updating
from hopsage.models.living.carrying import tables_of
from hopsage.models.model import Model, writing
from hopsage.presets import Job, recipes
from hopsage.settings import Settings
from hopsage.tables.columns import match_column
from hopsage.tables.id_text import TEXT
from hopsage.tables.layout import Layout


class NodeModel(Model):
    def embeddings(
        self,
        ids: Any = None,
        *,
        node_type: str | None = None,
        graph: Graph | None = None,
        edges: Any = None,
        nodes: Any = None,
        since: int | None = None,
        unknown: Unknown = "error",
        **layout: Any,
    ) -> pd.DataFrame:
        """node_id and vector, of length 1, for some nodes or all. With several types, also node_type.

        They are of the training graph; of another `graph`; or of the first as if `edges` and `nodes` were added.
        `since` gives only the nodes that have changed or been removed since that version.
        """
        return to_frame(self.vector_tables(self.scene(graph, edges, nodes, layout), ids, node_type, since, unknown))

    def update(self, edges: Any = None, nodes: Any = None, *, verbose: bool | None = None, **layout: Any) -> Self:
        """Add edges and nodes, or change some columns of known nodes. It works in place, with no training.

        With several relations or types, give {relation: table} and {type: table}.
        """
        if edges is None and nodes is None:
            raise HopsageError("Give update a table of edges or of nodes.")
        tables = self._tables(edges, nodes, layout)
        return self._change(lambda trained: updating.updated(trained, tables), verbose)

    def remove(
        self, nodes: Any, *, node_type: str | None = None, unknown: Unknown = "error", verbose: bool | None = None
    ) -> Self:
        """Take out the nodes with these ids, and all their edges. It works in place."""
        if nodes is None:
            raise HopsageError("Give remove some ids of nodes.")
        return self._remove({self.asked_of(self.graph, node_type).name: nodes}, unknown, verbose)

    def scene(self, graph: Graph | None, edges: Any, nodes: Any, layout: dict[str, Any]) -> Scene:
        if edges is None and nodes is None:
            Layout.of(**layout)
            trained = self.trained
            return (
                Scene(trained, trained.graph)
                if graph is None or graph is trained.graph
                else Scene(trained, suited(graph, trained), True)
            )
        if graph is not None:
            raise HopsageError("Give another graph, or edges and nodes to lay over this one, but not both.")
        tables = self._tables(edges, nodes, layout)
        with writing:
            self._trained = trained = updating.with_room_to_grow(self.trained)
            change = updating.overlay(trained, tables)
        if self.settings.verbose:
            say(*(note for note in change.notes if note.startswith("  the new")))
        return Scene(trained, change.graph)

    def vector_tables(
        self, scene: Scene, ids: Any, node_type: str | None, since: int | None, unknown: Unknown
    ) -> Iterator[pa.Table]:
        graph, lineage = scene.graph, scene.trained.lineage
        if since is not None and (ids is not None or graph is not scene.trained.graph):
            raise HopsageError("since is for all of the model's own nodes. Give no ids, and no other graph.")
        everyone = ids is None and node_type is None and self.kind != "classifier"
        types = list(graph.nodes.values()) if everyone else [self.asked_of(graph, node_type)]
        asked = [
            own.rows(ids, unknown) if since is None else own.start + lineage.changed_since(since, own.name, len(own))
            for own in types
        ]
        parts = np.split(
            scene.outputs(np.concatenate(asked), vectors=True), np.cumsum([len(rows) for rows in asked])[:-1]
        )
        for own, rows, vectors in zip(types, asked, parts, strict=True):
            for table in vector_tables(own, rows, vectors.__getitem__, lineage, "node_id", changes=since is not None):
                yield table if len(graph.nodes) == 1 else with_type(table, own, types)

    def asked_of(self, graph: Graph, node_type: str | None) -> Nodes:
        """The type that some ids are of."""
        return graph.of_type(node_type or self.trained.extras.get("node_type"))

    def _recipes(self, graph: Graph, **job: Any) -> list[Settings]:
        return recipes(self.kind, self._given, Job(len(graph.adjacency), len(graph.edges), graph.typed, **job))

    def _tables(self, edges: Any, nodes: Any, layout: dict[str, Any]) -> Tables:
        if nodes is not None and not isinstance(nodes, dict):
            nodes = {self.asked_of(self.graph, None).name: nodes}
        return read_more(edges, nodes, Layout.of(**layout), self.graph)

    def _tables_of(self, graph: Graph | None) -> Tables:
        if graph is None:
            return Tables({}, {}, {})
        if bool(plain(graph).subjects.graph_column) != bool(many := self.graph.subjects.graph_column):
            raise HopsageError(f"The model has {'many graphs' if many else 'one graph'}. Build this one likewise.")
        return tables_of(suited(graph, self.trained), self.graph)

    def _has_time(self, nodes: Nodes) -> bool:
        return nodes.times is not None and not match_column(self._first.ignore, nodes.time_column or "")


def with_type(table: pa.Table, nodes: Nodes, types: list[Nodes]) -> pa.Table:
    """If the ids of some types are text, then all are."""
    labels = [own.labelled(own.start + np.arange(0)) for own in types]
    for name in labels[0]:
        if len({label[name].type for label in labels}) > 1:
            table = table.set_column(table.column_names.index(name), name, table[name].cast(TEXT))
    return table.add_column(0, "node_type", pa.repeat(nodes.name, len(table)))
