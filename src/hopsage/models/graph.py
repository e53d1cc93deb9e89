"""The public graph."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from hopsage.adjacency.edges import Edges, row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints, State
from hopsage.errors import HopsageError
from hopsage.models import conversions
from hopsage.models.nodes import Nodes, Unknown
from hopsage.models.report import describe_edges, describe_nodes, describe_skipped
from hopsage.models.results import to_frame
from hopsage.sampling.keys import subkey
from hopsage.sampling.samplers import Walks
from hopsage.settings import Settings, whole_number
from hopsage.tables.edges import read_edges, read_interactions
from hopsage.tables.ids import Ids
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

    end_columns: tuple[str, str] = ("source", "target")
    """What the user's edge table calls the two ends."""

    @classmethod
    def from_tables(cls, edges: Table, nodes: Table | None = None, *, directed: bool = False, **layout: Any) -> Self:
        """Keywords such as `source_col=` say how to read the tables. Other columns of `nodes` become features."""
        how = Layout.of(**layout)
        table, listed = read_edges(edges, how), None if nodes is None else read_nodes(nodes, how, "node")
        members, ends = Nodes.of("node", 0, listed, table.source, table.target)
        source, target = (end.astype(row_type(len(members))) for end in ends)
        notes = [*describe_edges(table, "edges"), *describe_nodes(listed, members)]
        graph = cls._of(Edges(source, target, table.time, table.weight), members, directed, notes)
        return replace(graph, end_columns=(table.roles["source"], table.roles["target"]))

    @classmethod
    def from_arrays(
        cls,
        source: Any,
        target: Any,
        features: Any = None,
        *,
        weights: Any = None,
        nodes: int | None = None,
        directed: bool = False,
    ) -> Self:
        """Ids are 0 to n - 1, where n is `nodes`, or the length of `features`, or what the edges need.

        int32 edges and float32 features are not copied, so do not change them while the graph is in use.
        """
        count = None if nodes is None else whole_number("nodes", nodes)
        edges, columns = conversions.from_arrays(source, target, features, weights, count)
        members = Nodes("node", Ids.range(len(columns)), 0, columns)
        skipped = describe_skipped({"weight of zero or less": len(source) - len(edges)})
        return cls._of(edges, members, directed, [f"{len(edges):,} edges", *skipped, f"{len(members):,} nodes"])

    @classmethod
    def from_scipy(cls, matrix: Any, features: Any = None, *, directed: bool = False) -> Self:
        """From a square sparse matrix, whose entries are weights."""
        if not hasattr(matrix, "tocoo") or len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise HopsageError("from_scipy needs a square sparse matrix, with a row and a column for each node.")
        entries = matrix.tocoo()
        weights = None if (entries.data == 1).all() else entries.data
        return cls.from_arrays(
            entries.row, entries.col, features, weights=weights, nodes=matrix.shape[0], directed=directed
        )

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        """Node attributes become columns, and the edge attribute `weight` the weight."""
        if not hasattr(graph, "is_directed") or not hasattr(graph, "adj"):
            raise HopsageError(f"from_networkx needs a NetworkX graph, not {type(graph).__name__}.")
        return cls.from_tables(*conversions.from_networkx(graph), directed=graph.is_directed())

    @classmethod
    def from_pyg(cls, data: Any, *, directed: bool = False) -> Self:
        """From the `edge_index`, `x` and `edge_weight` of a PyG `Data`. Give its `y` to `fit` as the labels."""
        if getattr(getattr(data, "edge_index", None), "shape", ())[:-1] != (2,):
            raise HopsageError(
                f"from_pyg needs a Data object with an edge_index of two rows, not this {type(data).__name__}."
            )
        x, weights, count = (getattr(data, name, None) for name in ("x", "edge_weight", "num_nodes"))
        return cls.from_arrays(
            data.edge_index[0], data.edge_index[1], x, weights=weights, nodes=count, directed=directed
        )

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
        notes = [
            *describe_edges(table, "interactions"),
            f"{len(user_nodes):,} users",
            *describe_nodes(catalogue, item_nodes),
        ]
        return cls({"item": item_nodes, "user": user_nodes}, edges, Adjacency.build(edges, count), notes)

    @classmethod
    def from_items(cls, items: Table, **layout: Any) -> Self:
        """Items that nobody has engaged with yet."""
        catalogue = read_nodes(items, Layout.of(**layout), "item")
        nodes, _ = Nodes.of("item", 0, catalogue)
        edges = Edges(*np.empty((2, 0), row_type(len(nodes))))
        members = {"item": nodes, "user": Nodes("user", Ids.range(0), len(nodes), conversions.no_columns(0))}
        return cls(members, edges, Adjacency.build(edges, len(nodes)), describe_nodes(catalogue, nodes))

    def with_items(self, items: Nodes) -> Self:
        """With `items`, which start with the present ones, in their place. Users' rows move up to follow them."""
        users, count = replace(self.nodes["user"], start=len(items)), len(items) + len(self.nodes["user"])
        graph = replace(self, nodes={"item": items, "user": users})
        if count == len(self.adjacency):
            return graph
        edges = replace(self.edges, source=self.edges.source.astype(row_type(count)) + (count - len(self.adjacency)))
        return replace(graph, edges=edges, adjacency=Adjacency.build(edges, count))

    def limited_to(self, edges: Edges) -> Self:
        """With only some of its edges, and only the nodes that those touch."""
        kept, ends = np.unique(np.stack([edges.source, edges.target]), return_inverse=True)
        nodes = {}
        for name, own in self.nodes.items():
            first, last = np.searchsorted(kept, [own.start, own.start + len(own)]).tolist()
            places = kept[first:last] - own.start
            nodes[name] = replace(own, ids=Ids(own.ids.take(places)), start=first, columns=own.columns_at(places))
        source, target = ends.astype(row_type(len(kept)))
        edges = replace(edges, source=source, target=target)
        adjacency = Adjacency.build(edges, len(kept), self.adjacency.directed)
        return replace(self, nodes=nodes, edges=edges, adjacency=adjacency, notes=[])

    @classmethod
    def _of(cls, edges: Edges, nodes: Nodes, directed: bool, notes: list[str]) -> Self:
        if directed not in (True, False):
            raise HopsageError(f"directed must be true or false, not {directed!r}.")
        kept = edges if directed else conversions.once_each(edges)
        if len(kept) < len(edges):
            notes.insert(1, "  each is listed from both ends, and counts once")
        return cls({nodes.name: nodes}, kept, Adjacency.build(kept, len(nodes), bool(directed)), notes)

    @property
    def subjects(self) -> Nodes:
        """The nodes that get vectors: the items, or all nodes."""
        return next(iter(self.nodes.values()))

    @property
    def stride(self) -> int:
        """The edges between one subject and the next."""
        return len(self.nodes)

    def rows(self, ids: Any = None) -> Ints:
        """The rows of some ids, for use with `hopsage.parts`. They follow the order of the nodes table."""
        return self.subjects.rows(ids)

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
        """The `top` other nodes that random walks from each node visit most: query_id, neighbor_id, importance.

        One unit of `length` is an edge, or item, user, item. Before each but the first, a walk goes back to its start
        with probability `restart`. Importance is the share of visits among the neighbours listed, highest first.
        """
        how = Settings.of(
            walks=walks, walk_length=whole_number("length", length), restart=restart, random_state=random_state
        )
        nodes, sampler = self.subjects, Walks(how.walks, how.walk_length, how.restart, self.stride)
        rows, top = (
            nodes.distinct_rows(ids, unknown),
            min(whole_number("top", top), how.walks * how.walk_length, len(nodes)),
        )
        near = sampler(self.adjacency, rows, top, subkey(how.random_state))
        columns = nodes.ids_of(np.repeat(rows, near.sizes)), nodes.ids_of(near.places), near.weights
        return to_frame([pa.table(columns, ["query_id", "neighbor_id", "importance"])])

    def state(self) -> State:
        return {
            "nodes": [nodes.state() for nodes in self.nodes.values()],
            "edges": self.edges.columns,
            "adjacency": self.adjacency.state(),
            "end_columns": self.end_columns,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        nodes = {saved["name"]: Nodes.from_state(saved) for saved in state["nodes"]}
        edges, adjacency = Edges(**state["edges"]), Adjacency.from_state(state["adjacency"])
        return cls(nodes, edges, adjacency, end_columns=tuple(state["end_columns"]))
