"""`hopsage update`, `hopsage remove` and `hopsage refresh`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hopsage.cli import graphs
from hopsage.cli.flags import GRAPH_COLUMNS, INTERACTION_COLUMNS, with_flags
from hopsage.cli.nodes import Graph, node_ids
from hopsage.cli.opening import Model, Unknown, open_model, refuse
from hopsage.console import compiling, say

Quiet = Annotated[bool, typer.Option("--quiet", help="Do not say what changed.")]


def _file(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE")


@with_flags(None, *INTERACTION_COLUMNS, *GRAPH_COLUMNS)
def update(
    model: Model,
    interactions: Annotated[str | None, _file("A recommender's new interactions.")] = None,
    items: Annotated[str | None, _file("Its new or changed items.")] = None,
    users: Annotated[str | None, _file("Its new or changed users.")] = None,
    edges: Annotated[str | None, _file("A graph model's new edges.")] = None,
    nodes: Annotated[str | None, _file("Its new or changed nodes.")] = None,
    config: Annotated[Path | None, _file("A TOML file that names several tables of edges and nodes.")] = None,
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
            opened.update(verbose=not quiet, **graphs.tables_of(config, layout | {"edges": edges, "nodes": nodes}))


def remove(
    model: Model,
    item: Annotated[list[str] | None, typer.Option(help="An item to remove.", metavar="ID")] = None,
    user: Annotated[list[str] | None, typer.Option(help="A user to remove.", metavar="ID")] = None,
    node: Annotated[list[str] | None, typer.Option(help="A node to remove.", metavar="ID")] = None,
    node_type: graphs.NodeType = None,
    graph: Graph = None,
    unknown: Unknown = "error",
    quiet: Quiet = False,
) -> None:
    """Take items, users or nodes out of a model, with all their interactions or edges."""
    with _changing(model, quiet) as opened:
        if opened.kind == "recommender":
            refuse(opened, node=node, node_type=node_type, graph=graph)
            opened.remove(item, user, unknown=unknown, verbose=not quiet)
        else:
            refuse(opened, item=item, user=user)
            opened.remove(node_ids(node, graph), node_type=node_type, unknown=unknown, verbose=not quiet)


def refresh(model: Model, quiet: Quiet = False) -> None:
    """Embed every node again with the same weights, so that updates reach their neighbours too."""
    with _changing(model, quiet) as opened:
        opened.refresh()


@contextmanager
def _changing(path: Path, quiet: bool) -> Iterator[Any]:
    from hopsage.storage.folder import changing

    compiling.command_is_verbose = not quiet
    with changing(path):
        yield (model := open_model(path, None))
        model.save(path)
    if not quiet:
        say(f"Saved as version {model.version}")
