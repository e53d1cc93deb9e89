"""`hopsage train`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli import graphs
from hopsage.cli.config import options_of
from hopsage.cli.flags import with_flags
from hopsage.cli.opening import open_model
from hopsage.cli.options import Config, Interactions, Items, Users
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.presets import Kind
lazy from hopsage.models.graphs.relations import choose_relation
lazy from hopsage.storage.folder import CHECKPOINT, check_target
lazy from hopsage.training.team import together

app = typer.Typer(help="Train a model and save it in a folder.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.", metavar="MODEL")]
Earlier = Annotated[
    Path | None, typer.Option("--from", help="Train this model further. Its vectors stay comparable.", metavar="MODEL")
]


@app.command()
@with_flags("recommender")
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
    options, tables = options_of(config, given), (interactions, items, users)
    _train(
        "recommender",
        output,
        earlier,
        options,
        lambda: hopsage.Recommender(**options).fit(*tables),
        lambda model: model.partial_fit(*tables, **options),
    )


@app.command()
@with_flags("classifier")
def classifier(output: Output, earlier: Earlier = None, config: Config = None, **given: Any) -> None:
    """Learn to label nodes."""
    options = options_of(config, given)
    _train_on_graph(hopsage.NodeClassifier, options, output, earlier, graphs.take_labels(options))


@app.command()
@with_flags("embedder")
def embedder(output: Output, earlier: Earlier = None, config: Config = None, **given: Any) -> None:
    """Learn a vector for each node, with no labels."""
    _train_on_graph(hopsage.NodeEmbedder, options_of(config, given), output, earlier, {})


@app.command()
@with_flags("link-predictor")
def link_predictor(output: Output, earlier: Earlier = None, config: Config = None, **given: Any) -> None:
    """Learn which nodes are likely to be linked."""
    options = options_of(config, given)
    _train_on_graph(hopsage.LinkPredictor, options, output, earlier, {"relation": options.pop("relation", None)})


def _train_on_graph(
    model_class: Any, options: dict[str, Any], output: Path, earlier: Path | None, task: dict[str, Any]
) -> None:
    def anew() -> Any:
        read = graphs.take_graph(options)
        return model_class(**options).fit(read(), **task)

    def further(model: Any) -> Any:
        _check_same_task(model, task)
        read = graphs.take_graph(options, model.graph)
        return model.partial_fit(read(), **{name: task[name] for name in task.keys() & {"labels", "split"}}, **options)

    _train(model_class.kind, output, earlier, options, anew, further)


def _check_same_task(model: Any, task: dict[str, Any]) -> None:
    extras, keys = model.trained.extras, model.graph.keys
    if task.get("node_type") not in (None, extras.get("node_type")):
        raise HopsageError(f"The model labels the type {extras['node_type']!r}. Leave out --node-type, or --from.")
    relation = task.get("relation") if len(keys) > 1 else None
    if relation is not None and keys.index(choose_relation(keys, relation)) != extras["relation"]:
        raise HopsageError("Going on from a model keeps the relations that it learns. Leave out --relation.")


def _train(
    kind: Kind,
    output: Path,
    earlier: Path | None,
    options: dict[str, Any],
    anew: Callable[[], Any],
    further: Callable[[Any], Any],
) -> None:
    """Train a new model, or the `earlier` one further, and save it. Both read `options`, which gain a checkpoint."""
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
