"""The public link predictor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import pyarrow as pa
lazy import pandas as pd

from hopsage.arrays import Ints
from hopsage.models.answering.foreign import plain
from hopsage.models.answering.linker import Linker
from hopsage.models.answering.results import to_frame
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Unknown
from hopsage.models.graphs.relations import choose_relation
from hopsage.models.node_models import NodeModel
from hopsage.settings import whole_number
from hopsage.tables.edges import read_pairs
from hopsage.tables.layout import Layout
from hopsage.tables.read import Table
lazy from hopsage.models.learning.continuing import continue_linker
lazy from hopsage.models.learning.fitting import Callback
lazy from hopsage.models.learning.tasks import learn_links


class LinkPredictor(NodeModel):
    """GraphSAGE that scores how likely two nodes are to be linked."""

    kind = "link-predictor"

    def fit(self, graph: Graph, *, relation: Any = None, callback: Callback = None) -> Self:
        """It learns to predict every relation, or just one. Either way it reads them all."""
        graph = folded(plain(graph))
        only = None if relation is None else graph.keys.index(choose_relation(graph.keys, relation))
        return self._fitted(learn_links(graph, self._recipes(graph), only, callback))

    def partial_fit(self, graph: Graph | None = None, *, callback: Callback = None, **settings: Any) -> Self:
        """Add what the model lacks of `graph`, and train some more. Its vectors stay in their space."""
        return self._continue(
            self._tables_of(graph), settings, lambda trained: continue_linker(trained, settings, callback)
        )

    def predict(
        self,
        pairs: Table,
        *,
        relation: Any = None,
        graph: Graph | None = None,
        edges: Any = None,
        nodes: Any = None,
        unknown: Unknown = "error",
        **layout: Any,
    ) -> pd.DataFrame:
        """source, target and a score from 0 to 1, for each row of `pairs`.

        A pair that is an edge already is scored without that edge, so that it cannot vouch for itself.
        """
        return to_frame(
            [self.score_table(self.scene(graph, edges, nodes, layout), pairs, relation, unknown, Layout.of(**layout))]
        )

    def propose(
        self,
        ids: Any = None,
        k: int = 20,
        *,
        relation: Any = None,
        graph: Graph | None = None,
        edges: Any = None,
        nodes: Any = None,
        unknown: Unknown = "error",
        **layout: Any,
    ) -> pd.DataFrame:
        """The `k` best new links of some of a relation's sources, or of all: source, target, score, rank."""
        return to_frame(self.proposal_tables(self.scene(graph, edges, nodes, layout), ids, k, relation, unknown, True))

    def score_table(self, scene: Scene, pairs: Table, relation: Any, unknown: Unknown, layout: Layout) -> pa.Table:
        linker = Linker.of(scene, relation)
        layout = replace(layout, graph_col=layout.graph_col or linker.sources.graph_column)
        first, second = read_pairs(
            pairs, layout.expecting(source=linker.roles.get("source"), target=linker.roles.get("target"))
        )
        source, target = (
            own.rows_at(own.places(ids, unknown)) for own, ids in ((linker.sources, first), (linker.targets, second))
        )
        source, target = (end[(source >= 0) & (target >= 0)] for end in (source, target))
        return pa.table(_ends(linker, source, target) | {"score": linker.scores(source, target)})

    def proposal_tables(
        self, scene: Scene, ids: Any, k: int, relation: Any, unknown: Unknown, held: bool = False
    ) -> Iterator[pa.Table]:
        linker = Linker.of(scene, relation)
        for rows, best in linker.proposals(linker.sources.distinct_rows(ids, unknown), whole_number("k", k), held):
            yield pa.table(
                _ends(linker, rows[best.owners], best.places) | {"score": best.weights, "rank": best.ranks + 1}
            )


def _ends(linker: Linker, source: Ints, target: Ints) -> dict[str, pa.Array]:
    return linker.sources.labelled(source, "source") | linker.targets.labelled(target, "target")
