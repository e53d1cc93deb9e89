"""The public graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from hopsage.adjacency.edges import Edges, row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints, State
from hopsage.errors import HopsageError
from hopsage.memory import require_memory
from hopsage.models.answering.results import to_frame
from hopsage.models.graphs import conversions
from hopsage.models.graphs.assembly import Assembly, assemble, assemble_interactions
from hopsage.models.graphs.mirrors import mirrored
from hopsage.models.graphs.nodes import Nodes, Unknown
from hopsage.models.graphs.relations import INTERACTION, PLAIN, Key, Relation
from hopsage.models.graphs.report import describe_nodes, describe_skipped
from hopsage.models.graphs.sheets import Sheet, no_columns
from hopsage.models.graphs.sources import choose_type, read_new
from hopsage.sampling.keys import subkey
from hopsage.sampling.samplers import Walks
from hopsage.settings import Settings, whole_number
from hopsage.tables.edges import read_interactions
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
    relations: tuple[Relation, ...]
    """An edge's kind is its place among these, unless the graph has `events`."""
    notes: list[str] = field(default_factory=list)
    """What reading the tables found: the role of each column, and the rows that were skipped."""
    events: tuple[str, ...] = ()
    """The kinds of interactions."""
    date_order: str | None = None
    """As its tables were read."""
    dead: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Edge rows that have been removed, and that no list holds."""
    added: int = 0
    """How many of the last edge rows came after training."""
    latest: int | None = None
    """The latest time of any edge or node. It is set once the graph has been given room to grow."""

    @classmethod
    def from_tables(cls, edges: Any, nodes: Any = None, *, directed: bool = False, **layout: Any) -> Self:
        """From a table of edges and one of nodes; or {(source type, relation, target type): table} and {type: table}.

        Keywords such as `source_col=` say how to read the tables. Their other columns become features.
        """
        how = Layout.of(**layout)
        tables = read_new(edges, nodes, how)
        graph = cls._of(assemble(tables, _checked(directed), how.time_col is not None), directed)
        return replace(graph, date_order=how.date_order)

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
        require_memory(24 * (count or 0), f"{count} nodes", "Check nodes=.")
        edges, columns = conversions.from_arrays(source, target, features, weights, count)
        members = Nodes("node", Ids.range(len(columns)), 0, Sheet.of(columns))
        notes = [f"{len(edges):,} edges", *describe_skipped({"weight of zero or less": len(source) - len(edges)})]
        if not _checked(directed) and (again := mirrored(edges)) is not None:
            edges = edges.take(~again)
            notes = [*notes, "  each is listed from both ends, and counts once"]
        relation = Relation(PLAIN, sheet=Sheet.of(no_columns(len(edges))))
        return cls._of(Assembly({"node": members}, (relation,), edges, [*notes, f"{len(members):,} nodes"]), directed)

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
    def from_interactions(
        cls, interactions: Table, items: Table | None = None, users: Table | None = None, **layout: Any
    ) -> Self:
        """A graph of items and users. Keywords such as `user_col=` say how to read the tables."""
        return cls.read_interactions(interactions, items, users, Layout.of(**layout))

    @classmethod
    def read_interactions(cls, interactions: Table, items: Table | None, users: Table | None, how: Layout) -> Self:
        table = read_interactions(interactions, how)
        catalogue = None if items is None else read_nodes(items, how, "item")
        parts, events = assemble_interactions(
            table, catalogue, None if users is None else read_nodes(users, how, "user")
        )
        return replace(cls._of(parts), events=events, date_order=how.date_order)

    @classmethod
    def from_items(cls, items: Table, **layout: Any) -> Self:
        """Items that nobody has engaged with yet."""
        catalogue = read_nodes(items, Layout.of(**layout), "item")
        nodes, _ = Nodes.of("item", 0, catalogue)
        members = {"item": nodes, "user": Nodes("user", Ids.range(0), len(nodes), Sheet.of(no_columns(0)))}
        edges = Edges(*np.empty((2, 0), row_type(len(nodes))))
        return cls._of(Assembly(members, (Relation(INTERACTION),), edges, describe_nodes(catalogue, nodes)))

    @staticmethod
    def open(path: str | PathLike[str]) -> "Graph":
        """What `save` or `hopsage prepare` wrote. It is memory-mapped, and so may be larger than memory."""
        from hopsage.models.graphs.prepared import open_graph  # which imports this module

        return open_graph(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a folder from which many runs can train, without reading the tables again."""
        from hopsage.models.graphs.prepared import save_graph

        save_graph(self, path)

    @classmethod
    def _of(cls, parts: Assembly, directed: bool = False) -> Self:
        adjacency = Adjacency.build(parts.edges, max(nodes.end for nodes in parts.nodes.values()), bool(directed))
        return cls(parts.nodes, parts.edges, adjacency, parts.relations, parts.notes)

    def with_edges(self, edges: Edges) -> Self:
        """With these in place of its own."""
        adjacency = Adjacency.build(edges, len(self.adjacency), self.adjacency.directed)
        return replace(self, edges=edges, adjacency=adjacency, dead=self.dead[:0], added=0)

    @property
    def living_edges(self) -> Edges:
        return self.edges.without(self.dead) if len(self.dead) else self.edges

    @property
    def subjects(self) -> Nodes:
        """The items, or the first type of node."""
        return next(iter(self.nodes.values()))

    @property
    def stride(self) -> int:
        """The edges in one hop: 2 between items, through a user."""
        return 2 if self.keys == [INTERACTION] else 1

    @property
    def keys(self) -> list[Key]:
        return [relation.key for relation in self.relations]

    @property
    def typed(self) -> bool:
        return len(self.nodes) > 1 or len(self.relations) > 1

    def is_symmetric(self, key: Key) -> bool:
        return key.source == key.target and not self.adjacency.directed

    @cached_property
    def graph_numbers(self) -> Ints:
        """For each row, a number that it shares with the others of its graph."""
        numbers = np.zeros(len(self.adjacency), np.int64)
        named = [own for own in self.nodes.values() if own.graph_column]
        for nodes, graphs in zip(named, Ids.of(*(own.graph_names for own in named))[1] if named else [], strict=True):
            numbers[nodes.start : nodes.end] = graphs
        return numbers

    def of_type(self, name: str | None) -> Nodes:
        return self.nodes[choose_type(list(self.nodes), name)]

    def by_type(self, rows: Ints) -> Iterator[tuple[Nodes, Ints]]:
        """Each type, with the positions in `rows` of its nodes."""
        return ((nodes, np.flatnonzero((nodes.start <= rows) & (rows < nodes.end))) for nodes in self.nodes.values())

    def rows(self, ids: Any = None, node_type: str | None = None) -> Ints:
        """The rows of some ids, for use with `hopsage.parts`. They follow the order of the nodes table."""
        return (self.subjects if self.stride > 1 and node_type is None else self.of_type(node_type)).rows(ids)

    @property
    def census(self) -> str:
        counts = {
            f"{name}s": len(own) if own.alive is None else np.count_nonzero(own.alive)
            for name, own in self.nodes.items()
        }
        return ", ".join(
            f"{count:,} {name}" for name, count in (counts | {"edges": len(self.edges) - len(self.dead)}).items()
        )

    def __repr__(self) -> str:
        return f"Graph({self.census})"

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
        if self.stride == 1 and (len(self.nodes) > 1 or self.subjects.graph_column):
            raise HopsageError("important_neighbors needs interactions, or one graph with one type of node.")
        nodes = self.subjects
        sampler = Walks(how.walks, how.walk_length, how.restart, self.stride)
        rows = nodes.distinct_rows(ids, unknown)
        top = min(whole_number("top", top), how.walks * how.walk_length, len(nodes))
        require_memory(8 * len(rows) * top, f"{len(rows):,} lists of {top:,}", "Ask for fewer ids, or a lower top.")
        near = sampler(self.adjacency, rows, top, subkey(how.random_state))
        columns = nodes.ids_of(np.repeat(rows, near.sizes)), nodes.ids_of(near.places), near.weights
        return to_frame([pa.table(columns, ["query_id", "neighbor_id", "importance"])])

    def state(self) -> State:
        """Of a graph that has been folded."""
        return {
            "nodes": [nodes.state() for nodes in self.nodes.values()],
            "edges": self.edges.columns,
            "adjacency": self.adjacency.state(),
            "relations": [relation.state() for relation in self.relations],
            "events": self.events,
            "date_order": self.date_order,
            "added": self.added,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        nodes = {saved["name"]: Nodes.from_state(saved) for saved in state["nodes"]}
        edges = Edges(**state["edges"])
        adjacency = Adjacency.from_state(state["adjacency"])
        relations = tuple(map(Relation.from_state, state["relations"]))
        return cls(
            nodes,
            edges,
            adjacency,
            relations,
            events=tuple(state["events"]),
            date_order=state["date_order"],
            added=state["added"],
        )


def _checked(directed: bool) -> bool:
    if directed not in (True, False):
        raise HopsageError(f"directed must be true or false, not {directed!r}.")
    return directed
