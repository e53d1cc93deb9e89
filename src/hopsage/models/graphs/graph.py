"""The public graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints, State
from hopsage.errors import HopsageError
from hopsage.memory import require_memory
from hopsage.models.answering.results import to_frame
from hopsage.models.graphs import conversions
from hopsage.models.graphs.assembly import Assembly, assemble, assemble_arrays, assemble_interactions, assemble_items
from hopsage.models.graphs.importance import most_visited
from hopsage.models.graphs.nodes import Nodes, Unknown
from hopsage.models.graphs.relations import INTERACTION, Key, Relation
from hopsage.models.graphs.sources import choose_type, read_new, with_defaults_of
from hopsage.settings import Settings, whole_number
from hopsage.tables.columns import missing_together
from hopsage.tables.edges import read_interactions
from hopsage.tables.ids import Ids
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import read_nodes
from hopsage.tables.read import Table
lazy from hopsage.models.graphs.prepared import open_graph, save_graph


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
        return cls.read_tables(edges, nodes, directed, Layout.of(**layout))

    @classmethod
    def read_tables(cls, edges: Any, nodes: Any, directed: bool, how: Layout, like: Graph | None = None) -> Self:
        """What `how` leaves unsaid about the columns is as it was for the graph `like`."""
        timed = how.time_col is not None
        if like is not None:
            how, timed = with_defaults_of(like, how), timed or any(own.time_column for own in like.nodes.values())
        graph = cls._of(assemble(read_new(edges, nodes, how, like), _checked(directed), timed), directed)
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
        return cls._of(assemble_arrays(edges, columns, len(source) - len(edges), _checked(directed)), directed)

    @classmethod
    def from_scipy(cls, matrix: Any, features: Any = None, *, directed: bool = False) -> Self:
        """From a square sparse matrix, whose entries are weights."""
        source, target, weights = conversions.from_scipy(matrix)
        return cls.from_arrays(source, target, features, weights=weights, nodes=matrix.shape[0], directed=directed)

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        """Node attributes become columns, and the edge attribute `weight` the weight."""
        return cls.from_tables(*conversions.from_networkx(graph), directed=graph.is_directed())

    @classmethod
    def from_pyg(cls, data: Any, *, directed: bool = False) -> Self:
        """From the `edge_index`, `x` and `edge_weight` of a PyG `Data`. Give its `y` to `fit` as the labels."""
        source, target, x, weights, count = conversions.from_pyg(data)
        return cls.from_arrays(source, target, x, weights=weights, nodes=count, directed=directed)

    @classmethod
    def from_interactions(
        cls, interactions: Table, items: Table | None = None, users: Table | None = None, **layout: Any
    ) -> Self:
        """A graph of items and users. Keywords such as `user_col=` say how to read the tables."""
        return cls.read_interactions(interactions, items, users, Layout.of(**layout))

    @classmethod
    def read_interactions(cls, interactions: Table, items: Table | None, users: Table | None, how: Layout) -> Self:
        with missing_together() as step:
            with step():
                table = read_interactions(interactions, how)
            with step():
                item_table = None if items is None else read_nodes(items, how, "item")
            user_table = None if users is None else read_nodes(users, how, "user")
        return replace(cls._of(assemble_interactions(table, item_table, user_table)), date_order=how.date_order)

    @classmethod
    def from_items(cls, items: Table, **layout: Any) -> Self:
        """Items that nobody has engaged with yet."""
        how = Layout.of(**layout)
        return replace(cls._of(assemble_items(read_nodes(items, how, "item"))), date_order=how.date_order)

    @staticmethod
    def open(path: str | PathLike[str]) -> Graph:
        """What `save` or `hopsage prepare` wrote. It is memory-mapped, and so may be larger than memory."""
        return open_graph(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a folder from which many runs can train, without reading the tables again."""
        save_graph(self, path)

    @classmethod
    def _of(cls, parts: Assembly, directed: bool = False) -> Self:
        adjacency = Adjacency.build(parts.edges, max(nodes.end for nodes in parts.nodes.values()), bool(directed))
        return cls(parts.nodes, parts.edges, adjacency, parts.relations, parts.notes, parts.events)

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

    @property
    def awaits_interactions(self) -> bool:
        """Whether it has only ever had items. Its first interactions then decide if there are times and weights."""
        return self.stride > 1 and not self.relations[0].roles and not len(self.edges)

    def relation(self, key: Key) -> Relation:
        return self.relations[self.keys.index(key)]

    def is_symmetric(self, key: Key) -> bool:
        return key.source == key.target and not self.adjacency.directed

    @cached_property
    def graph_numbers(self) -> Ints:
        """For each row, a number that it shares with the others of its graph."""
        numbers = np.zeros(len(self.adjacency), np.int64)
        named = [own for own in self.nodes.values() if own.graph_column]
        if named:
            _, by_type = Ids.of(*(own.graph_names for own in named))
            for nodes, graphs in zip(named, by_type, strict=True):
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
        counts = [f"{own.living_count:,} {name}s" for name, own in self.nodes.items()]
        return ", ".join([*counts, f"{len(self.edges) - len(self.dead):,} edges"])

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
    ) -> pd.DataFrame:
        """The `top` other nodes that random walks from each node visit most: query_id, neighbor_id, importance.

        One unit of `length` is an edge, or item, user, item. Before each but the first, a walk goes back to its start
        with probability `restart`. Importance is the share of visits among the neighbours listed, highest first.
        """
        length = whole_number("length", length)
        how = Settings.of(walks=walks, walk_length=length, restart=restart, random_state=random_state)
        return to_frame([most_visited(self, ids, whole_number("top", top), how, unknown)])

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
        plain: State = {"events": tuple(state["events"]), "date_order": state["date_order"], "added": state["added"]}
        return cls(nodes, edges, adjacency, relations, **plain)


def _checked(directed: bool) -> bool:
    if directed not in (True, False):
        raise HopsageError(f"directed must be true or false, not {directed!r}.")
    return directed
