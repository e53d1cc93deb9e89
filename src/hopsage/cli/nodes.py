"""`hopsage predict` and `hopsage embed`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from hopsage.cli import graphs
from hopsage.cli.flags import GRAPH_COLUMNS, with_table_flags
from hopsage.cli.opening import first_given, open_model, refuse
from hopsage.cli.options import Graph, K, Model, NodeType, Output, Relation, Unknown, file_option, ids_option
from hopsage.cli.output import emit
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout
lazy from hopsage.cluster.embedding import check_destination, computed, publish, tables_in
lazy from hopsage.models.answering.scenes import Scene
lazy from hopsage.models.stored.trained import Trained

Node = Annotated[list[str] | None, ids_option("A node to answer for, in place of all.")]
Edges = Annotated[str | None, file_option("Run on the graph of these edges, in place of the training graph.")]
Nodes = Annotated[str | None, file_option("That graph's nodes and their features.")]
Config = Annotated[Path | None, file_option("A TOML file that names that graph's tables.")]
Add = Annotated[bool, typer.Option("--add", help="Add those tables to the training graph, for this answer only.")]
Spark = Annotated[
    str | None,
    typer.Option(
        help="Run on Apache Spark: local, or a master's address. -o may then name a new folder.", metavar="MASTER"
    ),
]


@with_table_flags(*GRAPH_COLUMNS)
def predict(
    model: Model,
    node: Node = None,
    graph: Graph = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="A column for each label.")] = False,
    threshold: Annotated[
        float | None, typer.Option(help="The least probability at which a label is given.", metavar="P")
    ] = None,
    pairs: Annotated[str | None, file_option("Links to score. Default: propose new ones.")] = None,
    relation: Relation = None,
    k: K = 20,
    edges: Edges = None,
    nodes: Nodes = None,
    config: Config = None,
    add: Add = False,
    unknown: Unknown = "error",
    output: Output = None,
    **layout: Any,
) -> None:
    """Label nodes with a classifier; score or propose links with a link predictor."""
    opened, ids = open_model(model, output, "classifier", "link-predictor"), graphs.node_ids(node, graph)
    if classifies := opened.kind == "classifier":
        refuse(opened, pairs=pairs, relation=relation)
    else:
        refuse(opened, probabilities=probabilities, threshold=threshold)
    if pairs and node:
        raise HopsageError(
            "--pairs scores the links in a file, and --node proposes links for a node. Give one of them."
        )
    scene = _scene(opened, graphs.tables_of(config, edges=edges, nodes=nodes, **layout), add)
    if probabilities:
        tables = [opened.probability_table(scene, ids, unknown)]
    elif classifies:
        tables = [opened.label_table(scene, ids, threshold, unknown)]
    elif pairs:
        tables = [opened.score_table(scene, pairs, relation, unknown, Layout.of(**layout))]
    else:
        tables = opened.proposal_tables(scene, ids, k, relation, unknown)
    emit(tables, output, opened.trained)


@with_table_flags(*GRAPH_COLUMNS)
def embed(
    model: Model,
    users: Annotated[bool, typer.Option("--users", help="A recommender's users, in place of its items.")] = False,
    since: Annotated[
        int | None, typer.Option(help="Only what has changed or gone since this version.", metavar="VERSION")
    ] = None,
    node: Node = None,
    node_type: NodeType = None,
    graph: Graph = None,
    edges: Edges = None,
    nodes: Nodes = None,
    config: Config = None,
    add: Add = False,
    unknown: Unknown = "error",
    spark: Spark = None,
    output: Output = None,
    **layout: Any,
) -> None:
    """Export vectors. They have length 1, so their dot product is their cosine."""
    if spark is not None:
        if flag := first_given(
            users=users, since=since, node=node, graph=graph, edges=edges, nodes=nodes, config=config, add=add
        ):
            raise HopsageError(f"--spark embeds all of a model's own items or nodes. Leave out {flag}, or --spark.")
        _embed_on_spark(model, spark, node_type, output)
        return
    opened = open_model(model, output)
    if opened.kind == "recommender":
        refuse(opened, node=node, node_type=node_type, graph=graph, edges=edges, nodes=nodes, config=config, add=add)
        tables = opened.catalogue.embeddings("users" if users else "items", since)
    else:
        refuse(opened, users=users)
        scene = _scene(opened, graphs.tables_of(config, edges=edges, nodes=nodes, **layout), add)
        tables = opened.vector_tables(scene, graphs.node_ids(node, graph), node_type, since, unknown)
    emit(tables, output, opened.trained)
    _say_space(opened.trained)


def _embed_on_spark(model: Path, master: str, node_type: str | None, output: Path | None) -> None:
    if output:
        check_destination(output)
    with computed(model, master, output, node_type) as (parts, trained):
        if output:
            publish(parts, output)
        else:
            emit(tables_in(parts), None, trained)
    _say_space(trained)


def _say_space(trained: Trained) -> None:
    say(f"These vectors are of version {trained.lineage.version}, in the space {trained.lineage.space}, by cosine.")


def _scene(model: Any, tables: dict[str, Any], add: bool) -> Scene:
    edges, nodes = tables.pop("edges"), tables.pop("nodes")
    if edges is None and nodes is not None and not add:
        raise HopsageError("--nodes belongs to another graph. Give that graph's --edges too, or say --add.")
    if add or edges is None:
        return cast("Scene", model.scene(None, edges, nodes, tables))
    graph = graphs.take_graph(tables | {"edges": edges, "nodes": nodes}, model.graph)()
    if model.settings.verbose:
        say(*graph.notes)
    return cast("Scene", model.scene(graph, None, None, {}))
