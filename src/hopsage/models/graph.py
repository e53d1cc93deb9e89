"""The public graph."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from hopsage.adjacency.edges import Edges, row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import State
from hopsage.models.nodes import Nodes, Unknown
from hopsage.models.report import describe_edges, describe_nodes
from hopsage.sampling.keys import subkey
from hopsage.sampling.samplers import Walks
from hopsage.settings import Settings, whole_number
from hopsage.tables.edges import read_interactions
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import read_nodes
from hopsage.tables.read import Table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Graph:
    """Nodes of one or more types in one row space, and the edges between them."""

    nodes: dict[str, Nodes]
    """By type, in row order."""
    edges: Edges
    adjacency: Adjacency
    notes: list[str] = field(default_factory=list)
    """What reading the tables found: the role of each column, and the rows that were skipped."""

    @classmethod
    def from_interactions(cls, interactions: Table, items: Table | None = None, **layout: Any) -> Self:
        """A graph of items and users. Keywords such as `user_col=` say how to read the tables."""
        how = Layout.of(**layout)
        table = read_interactions(interactions, how)
        catalogue = None if items is None else read_nodes(items, how, "item")
        item_nodes, (item_rows,) = Nodes.of("item", 0, catalogue, table.target, id_column=table.roles["item"])
        user_nodes, (user_rows,) = Nodes.of("user", len(item_nodes), None, table.source, id_column=table.roles["user"])
        count = len(item_nodes) + len(user_nodes)
        edges = Edges(user_rows.astype(row_type(count)), item_rows.astype(row_type(count)), table.time, table.weight)
        notes = [*describe_edges(table, "interactions"), *describe_nodes(catalogue, item_nodes)]
        return cls({"item": item_nodes, "user": user_nodes}, edges, Adjacency.build(edges, count), notes)

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(nodes):,} {name}s" for name, nodes in self.nodes.items())
        return f"Graph({counts}, {len(self.edges):,} edges)"

    def important_neighbors(
        self,
        ids: Any = None,
        walks: int = 200,
        length: int = 3,
        top: int = 50,
        restart: float = 0.0,
        *,
        random_state: int = 0,
        unknown: Unknown = "error",
    ) -> "pd.DataFrame":
        """The `top` other items that random walks from each item visit most: query_id, neighbor_id, importance.

        One unit of `length` is item, user, item. Before each but the first, a walk goes back to its start with
        probability `restart`. Importance is the share of visits among the neighbours listed, highest first.
        """
        checked = Settings.of(walks=walks, walk_length=length, restart=restart, random_state=random_state)
        nodes = self.nodes["item"]
        rows, top = (
            nodes.rows(ids, unknown),
            min(whole_number("top", top), len(nodes), checked.walks * checked.walk_length),
        )
        sampler = Walks(checked.walks, checked.walk_length, checked.restart, stride=2)
        near = sampler(self.adjacency, rows, top, subkey(checked.random_state))
        columns = {
            "query_id": nodes.ids_of(np.repeat(rows, near.sizes)),
            "neighbor_id": nodes.ids_of(near.places),
            "importance": near.weights,
        }
        frame: pd.DataFrame = pa.table(columns).to_pandas()
        return frame

    def state(self) -> State:
        return {
            "nodes": [nodes.state() for nodes in self.nodes.values()],
            "edges": self.edges.columns,
            "adjacency": self.adjacency.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        nodes = {saved["name"]: Nodes.from_state(saved) for saved in state["nodes"]}
        return cls(nodes, Edges(**state["edges"]), Adjacency.from_state(state["adjacency"]))
