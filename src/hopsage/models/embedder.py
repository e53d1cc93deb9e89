"""The public node embedder."""

from typing import Any, Self

from hopsage.models.answering.foreign import plain
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import NOW
from hopsage.models.node_models import NodeModel
lazy from hopsage.models.learning.continuing import continue_embedder
lazy from hopsage.models.learning.fitting import Callback
lazy from hopsage.models.learning.tasks import learn_vectors


class NodeEmbedder(NodeModel):
    """GraphSAGE with no labels: nodes that are near each other get vectors that are."""

    kind = "embedder"

    def fit(self, graph: Graph, *, callback: Callback = None) -> Self:
        graph = folded(plain(graph))
        until = NOW if any(map(self._has_time, graph.nodes.values())) else None
        return self._fitted(learn_vectors(graph, self._recipes(graph, timed=until is not None), until, callback))

    def partial_fit(self, graph: Graph | None = None, *, callback: Callback = None, **settings: Any) -> Self:
        """Add what the model lacks of `graph`, and train some more. Its vectors stay in their space."""
        return self._continue(
            self._tables_of(graph), settings, lambda trained: continue_embedder(trained, settings, callback)
        )
