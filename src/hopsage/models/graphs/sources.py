"""Reading the tables of a graph: one of edges and one of nodes, or several of each."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from hopsage.errors import HopsageError, NoColumn, NoRows
from hopsage.models.graphs.relations import INTERACTION, PLAIN, Key, choose_relation
from hopsage.tables.columns import listed, match_column, missing_together, name_key
from hopsage.tables.edges import EdgeTable, read_edges, read_interactions
from hopsage.tables.layout import Layout, flag
from hopsage.tables.nodes import Kind, NodeTable, read_nodes
lazy from hopsage.models.graphs.graph import Graph

EVENT_COLUMNS = ("event", "event_type", "event_name", "action")
"""Where kinds of events are looked for, if they are wanted and no column is named."""
_OPTIONAL = ("source", "target", "node", "time", "weight")


@dataclass(frozen=True)
class Tables:
    edges: dict[Key, EdgeTable]
    nodes: dict[str, NodeTable]
    layouts: dict[str, Layout]
    """By type, how the table of nodes was read."""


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

    def same_as(self, other: _Source) -> bool:
        paths = [Path(one.table).resolve() for one in (self, other) if isinstance(one.table, str | PathLike)]
        return self.table is other.table or (len(paths) == 2 and paths[0] == paths[1])


def read_new(edges: Any, nodes: Any, layout: Layout, like: Graph | None) -> Tables:
    """Tables for a new graph: one of each, or {(source type, relation, target type): table} and {type: table}."""
    if not isinstance(edges, Mapping):
        if isinstance(nodes, Mapping):
            raise HopsageError("With nodes by type, give the edges as {(source type, relation, target type): table}.")
        if nodes is None:
            return _read({PLAIN: edges}, {}, layout, like)
        return _read({PLAIN: edges}, {"node": nodes}, layout.lenient("time"), like)

    edges = {Key.of(key): table for key, table in edges.items()}
    nodes = {} if nodes is None else nodes
    if not edges or not isinstance(nodes, Mapping):
        raise HopsageError("With edges by relation, give at least one table of them, and the nodes as {type: table}.")
    if strays := [name for name in nodes if not any(name in (key.source, key.target) for key in edges)]:
        raise HopsageError(
            f"No relation has the type {strays[0]!r} at either end. They are: {listed([*map(str, edges)])}."
        )
    return _read(edges, nodes, layout.lenient(*_OPTIONAL), like)


def read_more(edges: Any, nodes: Any, layout: Layout, graph: Graph) -> Tables:
    """Tables for a graph that exists. A relation may go by its name, and the only type or relation by none."""
    by_key = {choose_relation(graph.keys, key): table for key, table in _by_name(edges).items()}
    by_type = {choose_type(list(graph.nodes), name): table for name, table in _by_name(nodes).items()}
    layout = _as_in_training(layout, graph).lenient(*_OPTIONAL if graph.typed else ["time"])
    return _read(by_key, by_type, layout, graph, NoRows)  # an update may have nothing to add


def read_more_interactions(interactions: Any, items: Any, users: Any, layout: Layout, graph: Graph) -> Tables:
    """A column goes by the name that it had in training, unless the table has none such."""
    layout, tables = _as_in_training(layout, graph), Tables({}, {}, {})
    kinds: dict[Kind, Any] = {"item": items, "user": users}
    with missing_together() as step:
        if interactions is not None:
            own = layout.expecting(**graph.relation(INTERACTION).roles)
            own = replace(own, possible={"event": EVENT_COLUMNS} if graph.events else {})
            with step(), suppress(NoRows):
                tables.edges[INTERACTION] = read_interactions(interactions, own)
        for kind, table in kinds.items():
            if table is not None:
                own = layout.expecting(**{kind: graph.nodes[kind].id_column})
                with step(), suppress(NoRows):
                    tables.nodes[kind] = read_nodes(table, own, kind)
    return tables


def _as_in_training(layout: Layout, graph: Graph) -> Layout:
    """To read as the graph's own tables were. Naming a column that the graph has no place for is an error."""
    held = {
        "time": graph.edges.time is not None or graph.awaits_interactions,
        "weight": graph.edges.weight is not None or graph.awaits_interactions,
        "event": graph.events,
        "graph": graph.subjects.graph_column,
    }
    for role, is_held in held.items():
        if getattr(layout, f"{role}_col") and not is_held:
            raise HopsageError(
                f"The model was trained with no {role} column, so it has no use for {flag(f'{role}_col')}."
            )
    return with_defaults_of(graph, layout).beside(graph.edges.time)


def with_defaults_of(graph: Graph, layout: Layout) -> Layout:
    return replace(
        layout,
        date_order=layout.date_order or graph.date_order,
        graph_col=layout.graph_col or graph.subjects.graph_column,
    )


def choose_type(names: list[str], given: Any) -> str:
    if given in names or (given is None and len(names) == 1):
        return str(given or names[0])
    asked = "Say which type of node you mean" if given is None else f"There is no type of node {given!r}. Choose one"
    raise HopsageError(f"{asked}, of: {listed(names)}.")


def _by_name(given: Any) -> Mapping[Any, Any]:
    return {} if given is None else given if isinstance(given, Mapping) else {None: given}


def _read(
    edges: Mapping[Key, Any], nodes: Mapping[str, Any], shared: Layout, like: Graph | None, *harmless: type[Exception]
) -> Tables:
    """A column goes by the name that it had for the graph `like`, unless the table has none such.

    A table may serve for nodes and for edges, as one of payments with a column of accounts does. Its columns then
    belong to the nodes, except for those that are the ends of edges.
    """
    tables = Tables({}, {}, {})
    sources = {name: _Source.of(table, shared) for name, table in nodes.items()}
    with missing_together() as step:
        for name, source in sources.items():
            layout = source.layout
            if like and name in like.nodes:
                layout = layout.expecting(node=like.nodes[name].id_column, time=like.nodes[name].time_column)
            tables.layouts[name] = layout = _for_type(layout, "node", name, None)
            with step(), suppress(*harmless):
                tables.nodes[name] = read_nodes(source.table, layout, "node")
        for key, given in edges.items():
            source = _Source.of(given, shared)
            owners = [name for name in tables.nodes if sources[name].same_as(source)]
            layout = source.layout.expecting(**like.relation(key).roles) if like and key in like.keys else source.layout
            with step(), suppress(*harmless):
                table = read_edges(source.table, _for_ends(layout, key, tables.nodes, owners), others=not owners)
                tables.edges[key] = replace(table, unused=[]) if owners else table
                for name in owners:
                    own = tables.nodes[name]
                    ends = {table.roles["source"], table.roles["target"]} & {*own.columns.column_names}
                    tables.nodes[name] = replace(own, columns=own.columns.drop_columns([*ends]))
    _require_named_columns(tables, shared)
    return tables


def _require_named_columns(tables: Tables, shared: Layout) -> None:
    """A column that the user named need not be in every table, but must be in one."""
    used = [*table.roles.values() for table in tables.edges.values()]
    used += [name for table in tables.nodes.values() for name in (table.id_column, *table.columns.column_names)]
    missing = [
        f"No table has the column {name!r}. Check {flag(f'{role}_col')}."
        for role, (name,) in shared.likely.items()
        if not match_column(used, name)
    ]
    if used and missing:
        raise NoColumn(" ".join(missing))


def _for_ends(layout: Layout, key: Key, nodes: dict[str, NodeTable], owners: list[str]) -> Layout:
    """With the names that the ends are likely to have: account_id and device_id, or from_account and to_account."""
    for role, name, side in ("source", key.source, "from"), ("target", key.target, "to"):
        column = nodes[name].id_column if name in nodes else "id"
        if key.source != key.target:
            layout = _for_type(layout, role, name, column if name in owners or name_key(column) != "id" else None)
        elif key != PLAIN:
            layout = _for_type(layout, role, f"{side}_{name}", None)
    return layout


def _for_type(layout: Layout, role: str, node_type: str, column: str | None) -> Layout:
    """The ids of accounts are likely to be called account_id, and may be called account."""
    layout = layout.expecting(**{role: column})
    if node_type == "node":
        return layout
    names = tuple(dict.fromkeys([node_type, node_type.removesuffix("s")]))
    for name in names:
        layout = layout.expecting(**{role: f"{name}_id"})
    return replace(layout, possible={**layout.possible, role: names})
