"""`hopsage train`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli import graphs
from hopsage.cli.flags import GRAPH_COLUMNS, INTERACTION_COLUMNS, merged, with_flags
from hopsage.cli.graphs import Config, Directed, Edges, Label, Nodes, NodeType, Relation, Split
from hopsage.cli.opening import open_model
from hopsage.console import say
from hopsage.presets import Kind

app = typer.Typer(help="Train a model and save it in a folder.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")]
Earlier = Annotated[Path | None, typer.Option("--from", help="Go on from this model, and keep its vector space.")]
Interactions = Annotated[str | None, typer.Argument(help="Who engaged with what: a file, a folder or a glob.")]
Items = Annotated[str | None, typer.Option(help="A table of items. Its other columns become features.")]
Users = Annotated[str | None, typer.Option(help="A table of users, whose columns serve those with no history.")]


@app.command()
@with_flags("recommender", *INTERACTION_COLUMNS)
def recommender(
    output: Output,
    interactions: Interactions = None,
    items: Items = None,
    users: Users = None,
    earlier: Earlier = None,
    config: Config = None,
    **given: Any,
) -> None:
    """Learn recommendations and related items from a table of interactions, or list by content from --items alone."""
    options, tables = merged(config, given), (interactions, items, users)
    _train(
        "recommender",
        output,
        earlier,
        options,
        lambda: hopsage.Recommender(**options).fit(*tables),
        lambda model: model.partial_fit(*tables, **options),
    )


@app.command()
@with_flags("classifier", *GRAPH_COLUMNS)
def classifier(
    output: Output,
    edges: Edges = None,
    nodes: Nodes = None,
    label: Label = None,
    split: Split = None,
    node_type: NodeType = None,
    directed: Directed = None,
    earlier: Earlier = None,
    config: Config = None,
    **given: Any,
) -> None:
    """Learn to label nodes."""
    given |= {
        "edges": edges,
        "nodes": nodes,
        "directed": directed,
        "label": label,
        "split": split,
        "node_type": node_type,
    }
    options = graphs.options_of(config, given)
    _train_on_graph(hopsage.NodeClassifier, options, output, earlier, graphs.take_labels(options))


@app.command()
@with_flags("embedder", *GRAPH_COLUMNS)
def embedder(
    output: Output,
    edges: Edges = None,
    nodes: Nodes = None,
    directed: Directed = None,
    earlier: Earlier = None,
    config: Config = None,
    **given: Any,
) -> None:
    """Learn a vector for each node, with no labels."""
    options = graphs.options_of(config, given | {"edges": edges, "nodes": nodes, "directed": directed})
    _train_on_graph(hopsage.NodeEmbedder, options, output, earlier, {})


@app.command()
@with_flags("link-predictor", *GRAPH_COLUMNS)
def link_predictor(
    output: Output,
    edges: Edges = None,
    nodes: Nodes = None,
    relation: Relation = None,
    directed: Directed = None,
    earlier: Earlier = None,
    config: Config = None,
    **given: Any,
) -> None:
    """Learn which nodes are likely to be linked."""
    options = graphs.options_of(
        config, given | {"edges": edges, "nodes": nodes, "directed": directed, "relation": relation}
    )
    _train_on_graph(hopsage.LinkPredictor, options, output, earlier, {"relation": options.pop("relation", None)})


def _train_on_graph(
    kind: Any, options: dict[str, Any], output: Path, earlier: Path | None, task: dict[str, Any]
) -> None:
    def anew() -> Any:
        read = graphs.take_graph(options)
        return kind(**options).fit(read(), **task)

    def further(model: Any) -> Any:
        read = graphs.take_graph(options, model.graph)
        return model.partial_fit(read(), **{name: task[name] for name in task.keys() & {"labels", "split"}}, **options)

    _train(kind.kind, output, earlier, options, anew, further)


def _train(
    kind: Kind,
    output: Path,
    earlier: Path | None,
    options: dict[str, Any],
    anew: Callable[[], Any],
    further: Callable[[Any], Any],
) -> None:
    """`options` are those that `anew` and `further` will read."""
    from hopsage.storage.folder import CHECKPOINT, check_target
    from hopsage.training.team import together

    check_target(output)
    checkpoint = options.setdefault("checkpoint", output)
    with together() as team:
        model = anew() if earlier is None else further(open_model(earlier, None, kind))
    if not team.leads:
        return
    model.save(output)
    shutil.rmtree(Path(checkpoint).expanduser() / CHECKPOINT, ignore_errors=True)
    if model.settings.verbose:
        say(f"Saved in {output}")
