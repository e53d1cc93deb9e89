"""The public link predictor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Floats, Ints
from hopsage.models.graph import Graph
from hopsage.models.node_models import NodeModel
from hopsage.models.nodes import Unknown
from hopsage.models.results import batches, to_frame
from hopsage.ranking.links import cosines, link_scores, shared_by, signals
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.pairs import fold_of
from hopsage.sampling.samplers import Draws, Walks
from hopsage.search.allowed import Allowed
from hopsage.search.exact import top_k
from hopsage.settings import whole_number
from hopsage.tables.edges import read_pairs
from hopsage.tables.layout import Layout
from hopsage.tables.read import Table

if TYPE_CHECKING:
    import pandas as pd

    from hopsage.models.fitting import Callback

_CANDIDATES = 100


class LinkPredictor(NodeModel):
    """GraphSAGE that scores how likely two nodes are to be linked."""

    kind = "link-predictor"

    def fit(self, graph: Graph, *, callback: "Callback" = None) -> Self:
        from hopsage.models.learning import learn_links

        self._trained = learn_links(graph, self._recipes(graph), callback)
        return self

    def predict(
        self, pairs: Table, *, graph: Graph | None = None, unknown: Unknown = "error", **layout: Any
    ) -> "pd.DataFrame":
        """source, target and a score from 0 to 1, for each row of `pairs`.

        A pair that is an edge already is scored without that edge, so that it cannot vouch for itself.
        """
        return to_frame([self.score_table(pairs, graph, unknown, Layout.of(**layout))])

    def propose(
        self, ids: Any = None, k: int = 20, *, graph: Graph | None = None, unknown: Unknown = "error"
    ) -> "pd.DataFrame":
        """The `k` best new links of some nodes, or of all: source, target, score, rank."""
        return to_frame(self.proposal_tables(ids, k, graph, unknown))

    def score_table(self, pairs: Table, graph: Graph | None, unknown: Unknown, layout: Layout) -> pa.Table:
        graph, (first, second) = self._on(graph), self.graph.end_columns
        nodes, ends = graph.subjects, read_pairs(pairs, layout.expecting(source=first, target=second))
        source, target = (nodes.places(end, unknown) for end in ends)
        known = (source >= 0) & (target >= 0)
        source, target = source[known], target[known]

        linked = (
            shared_by(graph.adjacency, source, target)[:, 0] + shared_by(graph.adjacency, target, source)[:, 0]
        ) > 0
        folds, scores = np.where(linked & (source != target), fold_of(source, target), -1), np.empty(len(source))
        for fold in np.unique(folds):
            chosen, seen = folds == fold, graph if fold < 0 else _without_fold(graph, fold)
            rows, places = Bags.each(np.concatenate([source[chosen], target[chosen]])).reindexed()
            vectors = self._outputs(seen, rows, vectors=True)
            cosine = cosines(vectors, self.trained.extras["taste"], *places.places.reshape(2, -1))
            scores[chosen] = self._scores(seen, cosine, source[chosen], target[chosen])
        return pa.table({"source": nodes.ids_of(source), "target": nodes.ids_of(target), "score": scores})

    def proposal_tables(self, ids: Any, k: int, graph: Graph | None, unknown: Unknown) -> Iterator[pa.Table]:
        """Candidates are the nearest vectors and the nodes most reached in two steps."""
        graph, taste = self._on(graph), self.trained.extras["taste"]
        nodes, adjacency = graph.subjects, graph.adjacency
        k, asked = min(whole_number("k", k), len(nodes)), nodes.distinct_rows(ids, unknown)
        vectors = self.trained.outputs if graph is self.graph else self._outputs(graph, nodes.rows(None), vectors=True)
        for rows in (asked[part] for part in batches(len(asked), k + 2 * _CANDIDATES)):
            banned = Draws(replace=False)(adjacency, rows, 2**62, 0).led_by(rows, np.ones(len(rows)))
            nearest = top_k(user_vectors(Bags.each(rows), vectors, taste), vectors, k + _CANDIDATES, Allowed(banned))
            reached = Walks(4 * _CANDIDATES, 1, stride=2)(adjacency, rows, _CANDIDATES, 0)
            found = np.concatenate([bags.owners * len(nodes) + bags.places for bags in (nearest, reached)])
            owners, target = np.divmod(np.setdiff1d(found, banned.owners * len(nodes) + banned.places), len(nodes))
            scores = self._scores(graph, cosines(vectors, taste, rows[owners], target), rows[owners], target)
            order, ranks = np.lexsort((-scores, owners)), np.arange(len(owners)) - np.searchsorted(owners, owners)
            best = order[ranks < k]
            columns = nodes.ids_of(rows[owners[best]]), nodes.ids_of(target[best]), scores[best], ranks[ranks < k] + 1
            yield pa.table(columns, ["source", "target", "score", "rank"])

    def _scores(self, graph: Graph, cosine: Floats, source: Ints, target: Ints) -> Array:
        return link_scores(signals(graph.adjacency, cosine, source, target), self.trained.extras["weights"])


def _without_fold(graph: Graph, fold: int) -> Graph:
    """Dropping a fixed share of the edges, not the ones asked about, keeps a score the same in any batch."""
    edges = graph.edges.take(fold_of(graph.edges.source, graph.edges.target) != fold)
    return replace(graph, edges=edges, adjacency=Adjacency.build(edges, len(graph.adjacency), graph.adjacency.directed))
