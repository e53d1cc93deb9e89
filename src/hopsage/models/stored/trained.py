"""What `fit` learns, for any kind of model."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

from hopsage.arrays import Floats, State, distinct
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.living.lineage import Lineage
from hopsage.models.stored.migration import migrated
from hopsage.ranking.methods import Ranker
from hopsage.settings import Settings


@dataclass(frozen=True)
class Trained:
    settings: Settings
    graph: Graph
    schema: GraphSchema
    shape: State
    networks: list[State]
    """The weights of each, and the changes to `settings` that it was built with. A classifier may average several."""
    outputs: dict[str, Floats]
    """By type and place: each node's vector, or its class scores. Answering from these needs no PyTorch."""
    extras: State
    """What only one kind of model has."""
    training: State
    report: list[str]
    """What `fit` said."""
    lineage: Lineage
    ranker: Ranker | None = None
    """A recommender's."""
    vectors: dict[str, Floats] = field(default_factory=dict)
    """A classifier's, which it stores from its first change on, so that the others can stay as they are."""
    built: dict[tuple[int, bool], Any] = field(default_factory=dict)
    """The networks that have been run, kept for the next time."""

    def copied(self) -> Self:
        """With its own copy of each array that a change writes to in place."""
        outputs, vectors, lineage = deepcopy((self.outputs, self.vectors, self.lineage))
        if (ranker := self.ranker) is not None:
            own = deepcopy({name: getattr(ranker.known, name) for name in ("content", "counts", "lenders")})
            ranker = replace(ranker, known=replace(ranker.known, vectors=outputs["item"], **own))
        return replace(self, outputs=outputs, vectors=vectors, lineage=lineage, ranker=ranker)

    def folded(self) -> Self:
        """With its graph laid out tightly. A ranker still reads the graph as it was."""
        lineage = self.lineage.renumbered("user", self.graph.nodes["user"].alive) if self.ranker else self.lineage
        return replace(self, graph=folded(self.graph), lineage=lineage)

    def state(self, version: int) -> State:
        tidy = self.folded()
        lineage = tidy.lineage.saved_as(version)
        lineage = replace(lineage, edited={name: distinct(places) for name, places in lineage.edited.items()})
        parts: State = {"settings": self.settings, "graph": tidy.graph, "schema": self.schema, "ranker": self.ranker}
        plain = {name: value for name, value in vars(self).items() if name != "built"}
        return plain | {name: part and part.state() for name, part in parts.items()} | {"lineage": vars(lineage)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        state = migrated(state)
        graph, ranker = Graph.from_state(state["graph"]), state["ranker"]
        parts: State = {
            "settings": Settings.of(**state["settings"]),
            "graph": graph,
            "schema": GraphSchema.from_state(state["schema"]),
            "lineage": Lineage(**state["lineage"]),
            "ranker": ranker and Ranker.from_state(ranker, graph.edges, graph.adjacency, state["outputs"]["item"]),
        }
        return cls(**state | parts)
