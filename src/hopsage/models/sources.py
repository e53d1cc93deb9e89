"""Reading the tables of a graph: one of edges and one of nodes, or several of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from hopsage.errors import HopsageError
from hopsage.models.nodes import Nodes
from hopsage.models.relations import PLAIN, Key, Relation, choose_relation
from hopsage.tables.columns import listed, match_column, name_key
from hopsage.tables.edges import EdgeTable, read_edges
from hopsage.tables.layout import Layout, flag
from hopsage.tables.nodes import NodeTable, read_nodes

_OPTIONAL = ("source", "target", "node", "time", "weight")


@dataclass(frozen=True)
class Tables:
    edges: dict[Key, EdgeTable]
    nodes: dict[str, NodeTable]
    layouts: dict[str, Layout]
    """That each table of nodes was read with."""


@dataclass(frozen=True)
class _Source:
    table: Any
    layout: Layout

    @classmethod
    def of(cls, given: Any, shared: Layout) -> Self:
        """From a table, or from {"table": ..., and options for it alone}."""
        if not isinstance(given, Mapping) or "table" not in given:
            return cls(given, shared)
        options = {name: value for name, value in given.items() if name != "table"}
        own = Layout.of(**options)
        return cls(given["table"], replace(shared, **{name: getattr(own, name) for name in options}))

    def same_as(self, other: "_Source") -> bool:
        paths = [Path(one.table).resolve() for one in (self, other) if isinstance(one.table, str | PathLike)]
        return self.table is other.table or (len(paths) == 2 and paths[0] == paths[1])


def read_new(edges: Any, nodes: Any, layout: Layout) -> Tables:
    if not isinstance(edges, Mapping):
        if isinstance(nodes, Mapping):
            raise HopsageError("With nodes by type, give the edges as {(source type, relation, target type): table}.")
        return _read({PLAIN: _Source(edges, layout)}, {} if nodes is None else {"node": _Source(nodes, layout)}, {}, ())
    if not edges or not isinstance(nodes := {} if nodes is None else nodes, Mapping):
        raise HopsageError("With edges by relation, give at least one table of them, and the nodes as {type: table}.")
    shared, keys = layout.lenient(*_OPTIONAL), [Key.of(key) for key in edges]
    if strays := [name for name in nodes if not any(name in (key.source, key.target) for key in keys)]:
        raise HopsageError(
            f"No relation has the type {strays[0]!r} at either end. The relations are: {listed([*map(str, keys)])}."
        )
    sources = {key: _Source.of(edges[key], shared) for key in keys}
    tables = _read(sources, {name: _Source.of(table, shared) for name, table in nodes.items()}, {}, ())
    used = [name for table in tables.edges.values() for name in table.roles.values()]
    used += [name for table in tables.nodes.values() for name in (table.id_column, *table.columns.column_names)]
    for role, (name,) in shared.likely.items():
        if not match_column(used, name):
            raise HopsageError(f"No table has the column {name!r}. Check {flag(f'{role}_col')}.")
    return tables


def read_more(edges: Any, nodes: Any, layout: Layout, known: dict[str, Nodes], relations: Sequence[Relation]) -> Tables:
    """Tables for a graph that exists. A relation may go by its name, and the only type or relation by none."""
    keys, shared = [relation.key for relation in relations], layout.lenient(*_OPTIONAL)
    by_key = {choose_relation(keys, key): table for key, table in _by_name(edges).items()}
    by_type = {choose_type(list(known), name): table for name, table in _by_name(nodes).items()}
    if graph_column := next(iter(known.values())).graph_column:
        shared = replace(shared, graph_col=layout.graph_col or graph_column)
    elif layout.graph_col:
        raise HopsageError(f"The model has one graph, so it has no use for {flag('graph_col')}.")
    shared = shared if len(keys) > 1 or len(known) > 1 else replace(layout, graph_col=shared.graph_col)
    edge_sources = {key: _Source.of(table, shared) for key, table in by_key.items()}
    return _read(edge_sources, {name: _Source.of(table, shared) for name, table in by_type.items()}, known, relations)


def choose_type(names: list[str], given: Any) -> str:
    if given in names or (given is None and len(names) == 1):
        return str(given or names[0])
    asked = "Say which type of node you mean" if given is None else f"There is no type of node {given!r}. Choose one"
    raise HopsageError(f"{asked}, of: {listed(names)}.")


def _by_name(given: Any) -> Mapping[Any, Any]:
    return {} if given is None else given if isinstance(given, Mapping) else {None: given}


def _read(
    edges: dict[Key, _Source], nodes: dict[str, _Source], known: dict[str, Nodes], relations: Sequence[Relation]
) -> Tables:
    """A table may serve for nodes and for edges, as one of payments with a column of accounts does.

    Its columns then belong to the nodes, except for those that are the ends of edges.
    """
    layouts = {
        name: _for_type(source.layout, "node", name, known[name].id_column if known else None)
        for name, source in nodes.items()
    }
    node_tables = {name: read_nodes(source.table, layouts[name], "node") for name, source in nodes.items()}
    roles, edge_tables = {relation.key: relation.roles for relation in relations}, {}
    for key, source in edges.items():
        layout = source.layout.expecting(**roles.get(key, {}))
        owners = [name for name in nodes if nodes[name].same_as(source)]
        for role, name in ("source", key.source), ("target", key.target):
            column = node_tables[name].id_column if name in node_tables else None
            if key.source != key.target:
                layout = _for_type(
                    layout, role, name, column if name in owners or name_key(column or "id") != "id" else None
                )
            elif key != PLAIN:
                layout = _for_type(layout, role, f"{'from' if role == 'source' else 'to'}_{name}", None)
        edge_tables[key] = table = read_edges(source.table, layout, lambda _: not owners)  # noqa: B023
        for name in owners:
            own = node_tables[name]
            ends = [end for end in (table.roles["source"], table.roles["target"]) if end in own.columns.column_names]
            node_tables[name], edge_tables[key] = (
                replace(own, columns=own.columns.drop_columns(ends)),
                replace(table, unused=[]),
            )
    return Tables(edge_tables, node_tables, layouts)


def _for_type(layout: Layout, role: str, node_type: str, column: str | None) -> Layout:
    """The ids of accounts are likely to be called account_id, and may be called account."""
    layout = layout.expecting(**{role: column})
    if node_type == "node":
        return layout
    names = tuple(dict.fromkeys([node_type, node_type.removesuffix("s")]))
    for name in names:
        layout = layout.expecting(**{role: f"{name}_id"})
    return replace(layout, possible={**layout.possible, role: names})
