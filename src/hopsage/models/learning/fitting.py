"""What every `fit` does: choose features, train each recipe, keep the good ones, and say how it went."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from hopsage.arrays import Floats, State
from hopsage.console import say, teller
from hopsage.errors import HopsageError
from hopsage.inference.layerwise import mean_of
from hopsage.inference.view import View
from hopsage.models.answering.viewing import shape_of, view_of
from hopsage.models.graphs.columns import prepare
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Nodes
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.learning.budget import check_budget
from hopsage.models.living.lineage import Lineage
from hopsage.models.stored.trained import Trained
from hopsage.nn.network import Network, Shape
from hopsage.nn.runtime import own_defaults, tuned
from hopsage.ranking.methods import Ranker
from hopsage.settings import Settings
from hopsage.tables.layout import flag
from hopsage.training.checkpoints import Checkpoints
from hopsage.training.devices import gpu_errors, settled
from hopsage.training.identity import Identity, identity_of
from hopsage.training.loop import Outcome, Task, train
from hopsage.training.progress import Progress, reporting
from hopsage.training.team import team

Callback = Callable[[Progress], object] | None

TOO_SMALL = "too little data to validate on"
_NEAR = 0.01


@dataclass(frozen=True)
class Fit[T: Task[Any]]:
    task: T
    network: Network
    view: View
    outcome: Outcome


@dataclass(frozen=True)
class Conclusion:
    extras: State
    """What else the model must keep."""
    verdict: str
    warnings: Sequence[str] = ()
    """They are shown even when nothing else is."""
    ranker: Ranker | None = None
    """Its vectors take the place of the networks' own."""
    beaten: bool = False
    """By a baseline that uses no features."""


def fit[T: Task[Any]](
    graph: Graph,
    recipes: list[Settings],
    task_for: partial[T],
    conclude: Callable[[Fit[T], Floats, Graph, GraphSchema], Conclusion],
    callback: Callback,
    *,
    passable: float = 0,
    classes: int = 0,
    answers: Iterable[str] = (),
    only: str | None = None,
    until: int | None = None,
) -> Trained:
    """`answers` and `until` are those of `prepare`. Outputs are for all the types that are read, or `only` one.

    A recipe that adds id vectors is trained only if no network before it has reached the `passable` figure.
    """
    started, common = time.monotonic(), recipes[0]
    tell = teller(common.verbose)
    graph, schema, report = prepare(replace(folded(graph), added=0), common, answers, until)
    shape = shape_of(schema, common, classes)
    types = [graph.nodes[name] for name in ([only] if only else schema.subjects)]
    for settings in recipes:
        check_budget(shape, settings, graph.adjacency, schema.timed)
    if warning := _blind_warning(graph, types) if schema.timed else None:
        report.append(warning)
        say(warning)
    with own_defaults(), tuned(common.threads or team().threads), Checkpoints(common) as checkpoints, gpu_errors():
        whole, fits = view_of(schema, graph, common), list[Fit[T]]()
        with reporting(common.verbose, callback) as show:
            for settings in _worth_trying(recipes, fits, shape, passable):
                steps = sum(one.outcome.steps for one in fits)
                fits.append(_fit_one(replace(whole, settings=settings), shape, task_for, show, steps, checkpoints))
        steps = sum(one.outcome.steps for one in fits)
        kept = _near_the_best(fits)[: None if classes else 1]  # vectors from two networks share no space
        rows = np.arange(types[0].start, types[-1].end)
        best, outputs = kept[0], mean_of(one.view.outputs(one.network, rows) for one in kept)
        if not np.isfinite(outputs).all():
            raise HopsageError("Training diverged. Try a lower learning_rate.")
        end = conclude(best, outputs, graph, schema)

    if len(fits) > 1:
        report.append(f"Tried {len(fits)} networks, and kept: {'; '.join(_named(one.view.settings) for one in kept)}")
        tell(report[-1])
    report.append(f"Trained for {steps:,} steps in {time.monotonic() - started:.0f} s; {end.verdict}")
    if end.beaten and not any(shape.needs_ids(one.view.settings) for one in fits):
        report[-1] += f". If the features say little, try {flag('id_vectors')}"
    tell(report[-1])
    say(*end.warnings)
    networks = [_state(one, best.view.settings) for one in kept]
    outputs = end.ranker.known.vectors if end.ranker else outputs
    stored = {nodes.name: outputs[nodes.start - rows[0] : nodes.end - rows[0]] for nodes in types}
    learned = asdict(shape), networks, stored, end.extras, asdict(best.outcome), [*report, *end.warnings]
    return Trained(best.view.settings, graph, schema, *learned, Lineage.of(stored), end.ranker)


def _worth_trying[T: Task[Any]](
    recipes: list[Settings], fits: list[Fit[T]], shape: Shape, passable: float
) -> Iterator[Settings]:
    """It reads `fits` as they come. With no figure to compare them by, one recipe will do."""
    yield recipes[0]
    for settings in recipes[1:] if fits[0].outcome.figure is not None else ():
        failing = not shape.needs_ids(recipes[0]) and all((one.outcome.figure or 0) < passable for one in fits)
        if settings.id_vectors == recipes[0].id_vectors or failing:
            yield settings


def _fit_one[T: Task[Any]](
    whole: View,
    shape: Shape,
    task_for: partial[T],
    show: Callable[[Progress], None],
    steps_before: int,
    checkpoints: Checkpoints,
) -> Fit[T]:
    view, network = settled(whole, partial(Network, shape))
    task = task_for(view, network)
    network.blank_ids((task.view.inputs.presence == 0) | whole.timed)
    return Fit(
        task, network, view, train(task, network, show, steps_before, checkpoints, identity_for(whole, task_for))
    )


def identity_for[T: Task[Any]](view: View, task_for: partial[T], start: State | None = None) -> Callable[[], Identity]:
    """Of a run, from the weights `start` if it has any. It reads all the data, so it waits until it is asked for."""
    others = {"labels or targets": (task_for.func.__name__, task_for.keywords), "starting weights": start}
    return cache(partial(identity_of, view, **others))


def weights_of(network: Network) -> State:
    return {name: parameter.detach().cpu().numpy() for name, parameter in network.named_parameters()}


def _blind_warning(graph: Graph, types: list[Nodes]) -> str | None:
    for nodes in types:
        if nodes.times is None or graph.edges.time is None:
            continue
        rows = nodes.rows(None)[:: 1 + len(nodes) // 10_000]
        then = graph.adjacency.degrees_at(rows, graph.edges.time, nodes.times[rows - nodes.start])
        if np.count_nonzero(then) < np.count_nonzero(graph.adjacency.degrees(rows)) / 2:
            return (
                f"Warning: each {nodes.name} is judged from the graph as it stood at its {nodes.time_column!r}, and "
                "most had no edges yet. If that is not the moment that you will ask at, name that column in ignore."
            )
    return None


def _near_the_best[T: Task[Any]](fits: list[Fit[T]]) -> list[Fit[T]]:
    """Best first. Networks that validation can hardly tell apart do better together than any does alone."""
    ranked = sorted(fits, key=lambda one: -(one.outcome.figure or 0))
    return [one for one in ranked if (one.outcome.figure or 0) >= (ranked[0].outcome.figure or 0) - _NEAR]


def _named(settings: Settings) -> str:
    layers = f"{len(settings.fanouts)} {settings.form} {settings.aggregator} layers"
    return f"{layers} with id vectors" if settings.id_vectors else layers


def _state[T: Task[Any]](one: Fit[T], base: Settings) -> State:
    usual = base.state()
    return {
        "changes": {name: value for name, value in one.view.settings.state().items() if value != usual[name]},
        "weights": weights_of(one.network),
    }
