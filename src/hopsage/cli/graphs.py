"""From a command's options to a graph, its labels and its nodes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import hopsage
from hopsage.cli.config import options_of
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout, take_layout
lazy from hopsage.storage.prepared import is_prepared


def take_graph(options: dict[str, Any], like: hopsage.Graph | None = None) -> Callable[[], hopsage.Graph]:
    """Remove the options that describe a graph, and give a function that reads it, once the settings have been checked.

    What they leave unsaid is as it was for the graph `like`.
    """
    edges, nodes, layout = options.pop("edges", None), options.pop("nodes", None), take_layout(options)
    if is_prepared(edges):
        if nodes is not None or layout or "directed" in options:
            raise HopsageError(f"{edges} is a prepared graph. Options for its tables go to `hopsage prepare`.")
        return lambda: hopsage.Graph.open(edges)
    directed = options.pop("directed", like is not None and like.adjacency.directed)
    if edges is None:
        raise HopsageError("Give a table of edges, or a --config file that names the graph's tables.")
    return lambda: hopsage.Graph.read_tables(edges, nodes, directed, Layout.of(**layout), like)


def tables_of(config: Path | None, **given: Any) -> dict[str, Any]:
    """Only the tables and how to read them, so that the config file of a training can be given as it is."""
    options = options_of(config, given)
    return {name: options.get(name) for name in ("edges", "nodes")} | take_layout(options)


def take_labels(options: dict[str, Any]) -> dict[str, Any]:
    if not (labels := options.pop("label", None)):
        raise HopsageError("Name the column that holds the labels, with --label.")
    return {"labels": labels, "split": options.pop("split", None), "node_type": options.pop("node_type", None)}


def node_ids(nodes: list[str] | None, graph: str | None) -> Any:
    if graph is not None and not nodes:
        raise HopsageError("--graph says which graph --node is in. Give --node too.")
    return nodes if graph is None else [(graph, node) for node in nodes or []]
