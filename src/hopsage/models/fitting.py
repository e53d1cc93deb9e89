"""What every `fit` does: choose features, train each recipe, keep the good ones, and say how it went."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from hopsage.arrays import Floats, State
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.features.schema import FeatureSchema
from hopsage.inference.layerwise import mean_of
from hopsage.inference.view import View
from hopsage.models.columns import prepare
from hopsage.models.graph import Graph
from hopsage.models.trained import Trained
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network, Shape
from hopsage.nn.runtime import dtype_for, own_defaults, tuned
from hopsage.settings import Settings
from hopsage.training.loop import Outcome, Task, train
from hopsage.training.progress import Progress, reporting

T = TypeVar("T", bound=Task[Any])
Callback = Callable[[Progress], object] | None

TOO_SMALL = "too little data to validate on"
_NEAR = 0.01


@dataclass(frozen=True)
class Fit(Generic[T]):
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
    outputs: Floats | None = None
    """In place of the networks' own."""


def fit(
    graph: Graph,
    recipes: list[Settings],
    task_for: Callable[[View, Network], T],
    conclude: Callable[[Fit[T], Floats, Graph, FeatureSchema], Conclusion],
    callback: Callback,
    *,
    classes: int = 0,
    answers: Iterable[str] = (),
) -> Trained:
    """`answers` are columns to drop."""
    if callback is not None and not callable(callback):
        raise HopsageError(f"callback must be a function that takes the progress, not {callback!r}.")
    started, common = time.monotonic(), recipes[0]
    tell = say if common.verbose else lambda *_: None
    graph, schema, report = prepare(graph, common, answers)
    nodes = graph.subjects

    shape = Shape(schema.width, schema.vocabulary, len(nodes), classes, deep_head=graph.stride > 1)
    with own_defaults(), tuned(common.threads):
        whole = View.of(
            graph.edges, graph.adjacency, Inputs.of(schema, nodes.columns, dtype_for(common.precision)), common
        )
        fits = list[Fit[T]]()
        with reporting(common.verbose, callback) as show:
            for settings in recipes:
                view, network = replace(whole, settings=settings), Network(shape, settings)
                task = task_for(view, network)
                network.blank_ids(task.view.inputs.presence == 0)
                fits.append(Fit(task, network, view, train(task, settings, show, sum(f.outcome.steps for f in fits))))
                if fits[-1].outcome.figure is None:  # with nothing to compare them on, one recipe will do
                    break
        steps, kept = sum(one.outcome.steps for one in fits), _near_the_best(fits)
        best, outputs = kept[0], mean_of(one.view.outputs(one.network) for one in kept)
        if not np.isfinite(outputs).all():
            raise HopsageError("Training diverged. Try a lower learning_rate.")
        end = conclude(best, outputs, graph, schema)

    if len(fits) > 1:
        report.append(f"Tried {len(fits)} networks, and kept: {'; '.join(_named(one.view.settings) for one in kept)}")
        tell(report[-1])
    report.append(f"Trained for {steps:,} steps in {time.monotonic() - started:.0f} s; {end.verdict}")
    tell(report[-1])
    say(*end.warnings)
    networks, outputs = (
        [_state(one, best.view.settings) for one in kept],
        outputs if end.outputs is None else end.outputs,
    )
    training, report = asdict(best.outcome), [*report, *end.warnings]
    return Trained(best.view.settings, graph, schema, asdict(shape), networks, outputs, end.extras, training, report)


def _near_the_best(fits: list[Fit[T]]) -> list[Fit[T]]:
    """Best first. Networks that validation can hardly tell apart do better together than any does alone."""
    ranked = sorted(fits, key=lambda one: -(one.outcome.figure or 0))
    return [one for one in ranked if (one.outcome.figure or 0) >= (ranked[0].outcome.figure or 0) - _NEAR]


def _named(settings: Settings) -> str:
    return f"{len(settings.fanouts)} {settings.form} {settings.aggregator} layers"


def _state(one: Fit[T], base: Settings) -> State:
    usual = base.state()
    return {
        "changes": {name: value for name, value in one.view.settings.state().items() if value != usual[name]},
        "weights": {name: parameter.detach().numpy() for name, parameter in one.network.named_parameters()},
    }
