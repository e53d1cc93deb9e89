"""`hopsage prepare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli import graphs
from hopsage.cli.config import options_of
from hopsage.cli.flags import GRAPH_COLUMNS, INTERACTION_COLUMNS, with_table_flags
from hopsage.cli.options import Config, Directed, Items, Nodes, Users
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout, take_layout
lazy from hopsage.storage.prepared import check_target
lazy from hopsage.tables.columns import find_role
lazy from hopsage.tables.read import read_batches

_OF_INTERACTIONS = {"items", "users", *INTERACTION_COLUMNS} - {*GRAPH_COLUMNS}
_OF_EDGES = {"edges", "nodes", "directed", *GRAPH_COLUMNS} - {*INTERACTION_COLUMNS}


@with_table_flags(*INTERACTION_COLUMNS, *GRAPH_COLUMNS)
def prepare(
    output: Annotated[Path, typer.Option("--output", "-o", help="The graph folder to write.", metavar="FOLDER")],
    table: Annotated[
        str | None, typer.Argument(help="Interactions or edges: a file, a folder or a glob.", metavar="TABLE")
    ] = None,
    items: Items = None,
    users: Users = None,
    nodes: Nodes = None,
    directed: Directed = None,
    config: Config = None,
    **layout: Any,
) -> None:
    """Build a graph on disk once. `hopsage train` then takes its folder in place of the tables."""
    check_target(output)
    options = options_of(config, layout | {"items": items, "users": users, "nodes": nodes, "directed": directed})
    if misplaced := [name for name, flag in (("items", items), ("users", users)) if name in options and flag is None]:
        raise HopsageError(f"{config} cannot name a table of {misplaced[0]}. Give it with --{misplaced[0]}.")
    if table is None and "edges" not in options:
        raise HopsageError("Give a table of interactions or of edges, or a --config file that names a graph's tables.")
    if _holds_edges(table, options):
        graph = graphs.take_graph(options | ({} if table is None else {"edges": table}))()
    else:
        graph = hopsage.Graph.from_interactions(table, items, users, **take_layout(options))
    graph.save(output)
    say(*graph.notes, f"Saved in {output}")


def _holds_edges(table: str | None, options: dict[str, Any]) -> bool:
    """The options tell, or else the table's header does."""
    of_edges, of_interactions = options.keys() & _OF_EDGES, options.keys() & _OF_INTERACTIONS
    if of_edges and of_interactions:
        first, second = (min(names).replace("_", "-") for names in (of_interactions, of_edges))
        raise HopsageError(f"--{first} is for interactions, and --{second} for a graph of edges. Leave one out.")
    if of_edges or of_interactions:
        return bool(of_edges)
    layout = Layout.of(**take_layout(dict(options)))
    names = next(read_batches(table, layout, lambda _: True)).column_names
    has = {role for role in ("user", "item", "source", "target") if find_role(names, role, layout)}
    return has >= {"source", "target"} and not has >= {"user", "item"}
