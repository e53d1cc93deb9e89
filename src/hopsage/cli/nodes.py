"""`hopsage predict` and `hopsage embed`."""

from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli.flags import GRAPH_COLUMNS, with_flags
from hopsage.cli.opening import K, Model, Output, Unknown, open_model
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout

Node = Annotated[list[str] | None, typer.Option(help="A node to answer for. Default: all.", metavar="ID")]
Edges = Annotated[str | None, typer.Option(help="Run on this graph, in place of the training graph.", metavar="FILE")]
Nodes = Annotated[str | None, typer.Option(help="That graph's nodes and their features.", metavar="FILE")]


@with_flags(None, *GRAPH_COLUMNS)
def predict(
    model: Model,
    node: Node = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="A column for each label.")] = False,
    pairs: Annotated[
        str | None, typer.Option(help="Links to score. Default: propose new ones.", metavar="FILE")
    ] = None,
    k: K = 20,
    edges: Edges = None,
    nodes: Nodes = None,
    unknown: Unknown = "error",
    output: Output = None,
    **layout: Any,
) -> None:
    """Label nodes with a classifier; score or propose links with a link predictor."""
    from hopsage.cli.output import emit

    opened = open_model(model, output, "classifier", "link-predictor")
    classifies = opened.kind == "classifier"
    _refuse(opened, pairs=classifies and pairs, probabilities=not classifies and probabilities)
    if pairs and node:
        raise HopsageError(
            "--pairs scores the links in a file, and --node proposes links for a node. Give one of them."
        )
    graph = _other_graph(opened, edges, nodes, layout)
    if classifies:
        tables = [(opened.probability_table if probabilities else opened.label_table)(node, graph, unknown)]
    elif pairs:
        tables = [opened.score_table(pairs, graph, unknown, Layout.of(**layout))]
    else:
        tables = opened.proposal_tables(node, k, graph, unknown)
    emit(tables, output, opened.trained)


@with_flags(None, *GRAPH_COLUMNS)
def embed(
    model: Model,
    users: Annotated[bool, typer.Option("--users", help="A recommender's users, in place of its items.")] = False,
    node: Node = None,
    edges: Edges = None,
    nodes: Nodes = None,
    unknown: Unknown = "error",
    output: Output = None,
    **layout: Any,
) -> None:
    """Export vectors. They have length 1, so their dot product is their cosine."""
    from hopsage.cli.output import emit

    opened = open_model(model, output)
    if opened.kind == "recommender":
        _refuse(opened, node=node, edges=edges, nodes=nodes)
        tables = opened.catalogue.embeddings("users" if users else "items")
    else:
        _refuse(opened, users=users)
        tables = opened.vector_tables(node, _other_graph(opened, edges, nodes, layout), unknown)
    emit(tables, output, opened.trained)


def _other_graph(model: Any, edges: str | None, nodes: str | None, layout: dict[str, Any]) -> "hopsage.Graph | None":
    if edges is None and nodes is not None:
        raise HopsageError("--nodes belongs to another graph. Give that graph's edges too, with --edges.")
    if edges is None:
        return None
    graph = hopsage.Graph.from_tables(edges, nodes, directed=model.graph.adjacency.directed, **layout)
    if model.settings.verbose:
        say(*graph.notes)
    return graph


def _refuse(model: Any, **flags: object) -> None:
    for name, given in flags.items():
        if given:
            raise HopsageError(f"--{name} does not apply to a model of the kind {model.kind}. Leave it out.")
