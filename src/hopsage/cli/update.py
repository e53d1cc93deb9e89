"""`hopsage update`, `hopsage remove` and `hopsage refresh`."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hopsage.cli import graphs
from hopsage.cli.flags import GRAPH_COLUMNS, INTERACTION_COLUMNS, with_table_flags
from hopsage.cli.opening import open_model, refuse
from hopsage.cli.options import Graph, Model, NodeType, Unknown, file_option, ids_option
from hopsage.console import compiling, say
lazy from hopsage.storage.folder import changing

Quiet = Annotated[bool, typer.Option("--quiet", help="Do not say what changed.")]


@with_table_flags(*INTERACTION_COLUMNS, *GRAPH_COLUMNS)
def update(
    model: Model,
    interactions: Annotated[str | None, file_option("A recommender's new interactions.")] = None,
    items: Annotated[str | None, file_option("Its new or changed items.")] = None,
    users: Annotated[str | None, file_option("Its new or changed users.")] = None,
    edges: Annotated[str | None, file_option("A graph model's new edges.")] = None,
    nodes: Annotated[str | None, file_option("Its new or changed nodes.")] = None,
    config: Annotated[Path | None, file_option("A TOML file that names several tables of edges and nodes.")] = None,
    quiet: Quiet = False,
    **layout: Any,
) -> None:
    """Add rows to a model, or change some of their columns, with no training."""
    with _changing(model, quiet) as opened:
        if opened.kind == "recommender":
            refuse(opened, edges=edges, nodes=nodes, config=config)
            opened.update(interactions, items, users, verbose=not quiet, **layout)
        else:
            refuse(opened, interactions=interactions, items=items, users=users)
            opened.update(verbose=not quiet, **graphs.tables_of(config, edges=edges, nodes=nodes, **layout))


def remove(
    model: Model,
    item: Annotated[list[str] | None, ids_option("An item to remove.")] = None,
    user: Annotated[list[str] | None, ids_option("A user to remove.")] = None,
    node: Annotated[list[str] | None, ids_option("A node to remove.")] = None,
    node_type: NodeType = None,
    graph: Graph = None,
    unknown: Unknown = "error",
    quiet: Quiet = False,
) -> None:
    """Take items, users or nodes out of a model, with all their interactions or edges."""
    with _changing(model, quiet) as opened:
        before = opened.graph.census
        if opened.kind == "recommender":
            refuse(opened, node=node, node_type=node_type, graph=graph)
            opened.remove(item, user, unknown=unknown, verbose=not quiet)
        else:
            refuse(opened, item=item, user=user)
            opened.remove(graphs.node_ids(node, graph), node_type=node_type, unknown=unknown, verbose=not quiet)
        if opened.graph.census == before:
            raise typer.Exit  # with no new version, which a server would have to load


def refresh(model: Model, quiet: Quiet = False) -> None:
    """Embed every node again with the same weights, so that updates reach their neighbours too."""
    with _changing(model, quiet) as opened:
        opened.refresh()


@contextmanager
def _changing(path: Path, quiet: bool) -> Generator[Any]:
    """Open a model, and save it if the block ends well. Other writers wait meanwhile."""
    compiling.command_is_verbose = not quiet
    with changing(path):
        yield (model := open_model(path, None))
        model.save(path)
    if not quiet:
        say(f"Saved as version {model.version}")
