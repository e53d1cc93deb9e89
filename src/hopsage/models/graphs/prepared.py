"""A graph in a folder of its own, so that many runs can train without reading the tables again."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.stored.soundness import graph_facts, require, suspecting
from hopsage.storage import prepared


def save_graph(graph: Graph, path: str | PathLike[str]) -> None:
    """With what training needs and a model does not keep: the report on the tables, and where image paths start."""
    folders = {name: str(nodes.folder.absolute()) for name, nodes in graph.nodes.items()}
    prepared.save(path, folded(graph).state() | {"notes": graph.notes, "folders": folders})


def open_graph(path: str | PathLike[str]) -> Graph:
    with prepared.opened(path) as state, suspecting(Path(path)):
        graph = Graph.from_state(state)
        require(graph_facts(graph), Path(path))
        nodes = {name: replace(own, folder=Path(state["folders"][name])) for name, own in graph.nodes.items()}
        return replace(graph, nodes=nodes, notes=state["notes"])
