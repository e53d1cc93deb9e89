"""What the models of a plain graph share, and the one that only embeds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from hopsage.arrays import Floats, Ints
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.models.graph import Graph
from hopsage.models.nodes import Unknown
from hopsage.models.pretrained import with_embedded
from hopsage.models.results import to_frame, vector_tables
from hopsage.models.trained import Model
from hopsage.presets import recipes
from hopsage.settings import Settings
from hopsage.tables.columns import listed, match_column
from hopsage.tables.layout import flag

if TYPE_CHECKING:
    import pandas as pd

    from hopsage.models.fitting import Callback


class NodeModel(Model):
    def embeddings(self, ids: Any = None, *, graph: Graph | None = None, unknown: Unknown = "error") -> "pd.DataFrame":
        """node_id and vector, of length 1, for some nodes or all: of the training graph, or of another `graph`."""
        return to_frame(self.vector_tables(ids, graph, unknown))

    def vector_tables(self, ids: Any, graph: Graph | None, unknown: Unknown) -> Iterator[pa.Table]:
        graph = self._on(graph)
        rows = graph.subjects.rows(ids, unknown)
        vectors = self._outputs(graph, rows, vectors=True)
        return vector_tables("node_id", graph.subjects.ids_of(rows), lambda part: vectors[part])

    def _recipes(self, graph: Graph, per_class: float = math.inf) -> list[Settings]:
        return recipes(self.kind, self._given, len(plain(graph).subjects), len(graph.edges), per_class)

    def _on(self, graph: Graph | None) -> Graph:
        """The graph to answer from."""
        own, expected = self.graph, self.trained.schema.kinds
        if graph is None or graph is own:
            return own
        if plain(graph).adjacency.directed != own.adjacency.directed:
            raise HopsageError(
                f"The model was trained with directed={own.adjacency.directed}. Build this graph so too."
            )
        if own.edges.weight is not None and graph.edges.weight is None and len(graph.edges):
            raise HopsageError(
                "The model was trained on weighted edges, and this graph has no weights. "
                f"Give it some, or name their column with {flag('weight_col')}."
            )
        nodes = graph.subjects
        columns, notes = with_embedded(nodes.columns, nodes.folder, self.trained.schema.embedded, self.settings)
        graph = replace(graph, nodes={nodes.name: replace(nodes, columns=columns)})
        missing = [name for name in expected if not match_column(graph.subjects.columns.column_names, name)]
        if missing and len(missing) == len(expected):
            raise HopsageError(
                f"This graph's nodes have none of the model's features: {listed(missing)}. Give its nodes table."
            )
        if missing:
            notes.append(f"This graph's nodes lack {listed(missing)}, so those features count as empty.")
        if self.settings.verbose:
            say(*notes)
        return graph

    def _outputs(self, graph: Graph, rows: Ints, *, vectors: bool) -> Floats:
        trained = self.trained
        if graph is trained.graph and not (vectors and trained.shape["classes"]):
            return trained.outputs[rows]
        from hopsage.models.induction import outputs_on  # brings PyTorch, which stored outputs do without

        return outputs_on(trained, graph, rows, vectors=vectors)


class NodeEmbedder(NodeModel):
    """GraphSAGE with no labels: nodes that are near each other get vectors that are."""

    kind = "embedder"

    def fit(self, graph: Graph, *, callback: "Callback" = None) -> Self:
        from hopsage.models.learning import learn_vectors

        self._trained = learn_vectors(graph, self._recipes(graph), callback)
        return self


def plain(graph: Graph) -> Graph:
    if not isinstance(graph, Graph) or graph.stride > 1:
        raise HopsageError("This needs a graph of nodes. Build one with hopsage.Graph.from_tables(edges, nodes).")
    return graph
