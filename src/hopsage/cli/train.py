"""`hopsage train`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli.flags import GRAPH_COLUMNS, INTERACTION_COLUMNS, merged, with_flags
from hopsage.console import say
from hopsage.tables.layout import take_layout

app = typer.Typer(help="Train a model and save it in a folder.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags override it.")]
Interactions = Annotated[str | None, typer.Argument(help="Who engaged with what: a file, a folder or a glob.")]
Items = Annotated[str | None, typer.Option(help="A table of items. Its other columns become features.")]
Edges = Annotated[str, typer.Argument(help="A table of source and target: a file, a folder or a glob.")]
Nodes = Annotated[str | None, typer.Option(help="A table of nodes. Its other columns become features.")]
Directed = Annotated[bool | None, typer.Option("--directed", help="Edges lead one way, from source to target.")]


@app.command()
@with_flags("recommender", *INTERACTION_COLUMNS)
def recommender(
    output: Output, interactions: Interactions = None, items: Items = None, config: Config = None, **given: Any
) -> None:
    """Learn recommendations and related items from a table of interactions, or list by content from --items alone."""
    model = hopsage.Recommender(**merged(config, given))
    _train(lambda: model.fit(interactions, items), output)


@app.command()
@with_flags("classifier", *GRAPH_COLUMNS)
def classifier(
    edges: Edges,
    output: Output,
    nodes: Annotated[str, typer.Option(help="A table of nodes, with their labels and features.")],
    label: Annotated[
        list[str], typer.Option(help="The label column. Repeat it for several 0/1 columns.", metavar="COL")
    ],
    split: Annotated[str | None, typer.Option(help="A column that says train or valid.", metavar="COL")] = None,
    directed: Directed = None,
    config: Config = None,
    **given: Any,
) -> None:
    """Learn to label nodes."""
    _train_on_graph(
        hopsage.NodeClassifier, edges, nodes, merged(config, given | {"directed": directed}), output, label, split
    )


@app.command()
@with_flags("embedder", *GRAPH_COLUMNS)
def embedder(
    edges: Edges, output: Output, nodes: Nodes = None, directed: Directed = None, config: Config = None, **given: Any
) -> None:
    """Learn a vector for each node, with no labels."""
    _train_on_graph(hopsage.NodeEmbedder, edges, nodes, merged(config, given | {"directed": directed}), output)


@app.command()
@with_flags("link-predictor", *GRAPH_COLUMNS)
def link_predictor(
    edges: Edges, output: Output, nodes: Nodes = None, directed: Directed = None, config: Config = None, **given: Any
) -> None:
    """Learn which nodes are likely to be linked."""
    _train_on_graph(hopsage.LinkPredictor, edges, nodes, merged(config, given | {"directed": directed}), output)


def _train_on_graph(
    kind: Any, edges: str, nodes: str | None, options: dict[str, Any], output: Path, *labels: Any
) -> None:
    layout, directed = take_layout(options), options.pop("directed", False)
    model = kind(**options)
    _train(lambda: model.fit(hopsage.Graph.from_tables(edges, nodes, directed=directed, **layout), *labels), output)


def _train(fit: Callable[[], Any], output: Path) -> None:
    from hopsage.storage.folder import check_target

    check_target(output)
    model = fit()
    model.save(output)
    if model.settings.verbose:
        say(f"Saved in {output}")
