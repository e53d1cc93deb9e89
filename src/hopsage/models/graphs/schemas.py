"""What a model made of each of a graph's tables in training."""

from dataclasses import dataclass
from typing import Self

from hopsage.arrays import State
from hopsage.features.schema import FeatureSchema
from hopsage.models.graphs.relations import INTERACTION, Key
from hopsage.settings import Settings


@dataclass(frozen=True)
class GraphSchema:
    nodes: dict[str, FeatureSchema]
    edges: dict[Key, FeatureSchema]
    counts: dict[str, int]
    """The nodes of each type that training saw, which are those that can have id vectors."""
    timed: bool = False
    """Whether each node is judged from the graph as it stood at its own time."""

    @property
    def subjects(self) -> dict[str, FeatureSchema]:
        """The types that the network reads. A recommender's users are only passed through."""
        return {"item": self.nodes["item"]} if INTERACTION in self.edges else self.nodes

    @property
    def flagged(self) -> bool:
        """Whether each node's input says its type."""
        return len(self.subjects) > 1 or self.timed

    @property
    def sides(self) -> int:
        """The kinds of neighbours that a layer tells apart: each relation from either end, or just one."""
        return 2 * len(self.edges) if len(self.subjects) > 1 or len(self.edges) > 1 else 1

    @property
    def has_edge_features(self) -> bool:
        return any(schema.columns for schema in self.edges.values())

    def reads_edges(self, settings: Settings) -> bool:
        """Whether layers are told of the edges themselves. A walk, or a user's sampler, gives only the nodes."""
        return (self.sides > 1 or self.timed or self.has_edge_features) and follows_edges(settings)

    def state(self) -> State:
        nodes = {name: schema.state() for name, schema in self.nodes.items()}
        edges = [[list(key), schema.state()] for key, schema in self.edges.items()]
        return vars(self) | {"nodes": nodes, "edges": edges}

    @classmethod
    def from_state(cls, state: State) -> Self:
        nodes = {name: FeatureSchema.from_state(saved) for name, saved in state["nodes"].items()}
        edges = {Key(*key): FeatureSchema.from_state(saved) for key, saved in state["edges"]}
        return cls(nodes, edges, state["counts"], state["timed"])


def follows_edges(settings: Settings) -> bool:
    return settings.sampler in ("uniform", "weighted")
