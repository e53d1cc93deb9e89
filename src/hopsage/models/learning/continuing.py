"""Training a model some more, from where it stands, so that its vectors stay in their space."""

from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.models.answering.induction import network_of
from hopsage.models.answering.viewing import view_of
from hopsage.models.graphs.schemas import GraphSchema
from hopsage.models.learning.anchoring import anchored
from hopsage.models.learning.fitting import Callback, identity_for, weights_of
from hopsage.models.learning.labels import Answers
from hopsage.models.learning.tasks import scope_of
from hopsage.models.learning.teaching import profile_of
from hopsage.models.living import updating
from hopsage.models.stored.trained import Trained
from hopsage.nn.network import Shape
from hopsage.nn.runtime import own_defaults, tuned
from hopsage.settings import Settings
from hopsage.training.checkpoints import Checkpoints
from hopsage.training.classifying import Classifying
from hopsage.training.devices import gpu_errors, settled
from hopsage.training.linking import Embedding, Linking
from hopsage.training.loop import Task, train
from hopsage.training.progress import reporting
from hopsage.training.recommending import Recommending
from hopsage.training.team import team

_EPOCHS, _PACE = 3, 0.3
_RUNNING = ("device", "threads", "checkpoint", "resume", "verbose")
_CHANGEABLE = ("epochs", "max_steps", "learning_rate", "batch_size", "random_state", *_RUNNING)


def continue_recommender(trained: Trained, given: State, callback: Callback) -> Trained:
    """The scorers stay, since the interactions that could teach them have all been seen."""
    if not trained.networks:
        raise HopsageError("A model from items alone has no network to go on with. Train a new one.")
    assert trained.ranker is not None
    known = trained.ranker.known  # format 1 kept only the taste that serving uses
    task_for = partial(Recommending, events=known.events, earlier=True, taste=trained.extras.get("taste", known.taste))
    fresh, (task,) = _continued(trained, task_for, given, callback)
    fresh = updating.refreshed(replace(fresh, extras={"taste": task.taste}))
    assert fresh.ranker is not None
    with own_defaults(), tuned(trained.settings.threads):
        profile = profile_of(fresh.ranker.known, fresh.graph, fresh.schema, fresh.settings)
    return replace(fresh, ranker=replace(fresh.ranker, profile=profile))


def continue_classifier(trained: Trained, answers: Answers, given: State, callback: Callback) -> Trained:
    """`answers` are by the rows of the folded graph."""
    fresh = updating.refreshed(_continued(trained, partial(Classifying, labels=answers.labels), given, callback)[0])
    scores = fresh.outputs[answers.node_type][answers.labels.valid - fresh.graph.nodes[answers.node_type].start]
    alike = answers.labels.rare == trained.extras["positive"]  # a batch that was picked otherwise says nothing of rates
    return (
        replace(fresh, extras=trained.extras | {"calibration": answers.labels.calibration(scores)}) if alike else fresh
    )


def continue_embedder(trained: Trained, given: State, callback: Callback) -> Trained:
    task_for = partial(Embedding, scope=scope_of((trained := trained.folded()).graph), earlier={})
    return updating.refreshed(_continued(trained, task_for, given, callback)[0])


def continue_linker(trained: Trained, given: State, callback: Callback) -> Trained:
    graph, extras = (trained := trained.folded()).graph, trained.extras
    tastes = {number: taste for number, taste in enumerate(extras["tastes"]) if taste is not None}
    symmetric = [graph.is_symmetric(key) for key in graph.keys]
    task_for = partial(Linking, scope=scope_of(graph), symmetric=symmetric, only=extras["relation"], earlier=tastes)
    fresh, (task,) = _continued(trained, task_for, given, callback)
    return updating.refreshed(replace(fresh, extras=extras | {"tastes": [*map(task.taste, range(len(symmetric)))]}))


def keep_changeable(given: State, settings: Settings) -> None:
    """Drop from `given` what the model has anyway, so that its own config file can serve again."""
    checked = Settings.of(**given)
    for name in given.keys() - _CHANGEABLE:
        if getattr(checked, name) == getattr(settings, name):
            del given[name]
    if fixed := given.keys() - _CHANGEABLE:
        raise HopsageError(f"Going on from a model keeps its {min(fixed)}. You may set: {', '.join(_CHANGEABLE)}.")


def _continued[T: Task[Any]](
    trained: Trained, task_for: partial[T], given: State, callback: Callback
) -> tuple[Trained, list[T]]:
    graph, before = (trained := trained.folded()).graph, trained.schema
    schema = replace(before, counts={name: len(nodes) for name, nodes in graph.nodes.items()})
    shape = replace(Shape.from_state(trained.shape), nodes=sum(schema.counts[name] for name in schema.subjects))
    earlier = [member | {"weights": _with_new_ids(member["weights"], before, schema)} for member in trained.networks]
    networks, tasks, steps = [], [], 0
    with (
        own_defaults(),
        tuned(given.get("threads", trained.settings.threads) or team().threads),
        Checkpoints(Settings.of(**{"verbose": trained.settings.verbose} | given)) as checkpoints,
        gpu_errors(),
        reporting(given.get("verbose", trained.settings.verbose), callback) as show,
    ):
        for member in earlier:
            own = dict(trained.settings) | member["changes"]
            own["device"] = "cpu" if own["device"] == "cpu" else "auto"  # the model may have moved to another machine
            settings = Settings.of(
                **own | {"epochs": _EPOCHS, "max_steps": None, "learning_rate": _PACE * own["learning_rate"]} | given
            )
            identity = identity_for(view := view_of(schema, graph, settings), task_for, member["weights"])
            view, network = settled(view, partial(network_of, shape, weights=deepcopy(member["weights"])))
            tasks.append(task_for(view, network))
            steps += train(tasks[-1], network, show, steps, checkpoints, identity).steps
            networks.append(member | {"weights": weights_of(network)})
    report = [*trained.report, f"Trained for {steps:,} more steps, on {graph.census}"]
    trained = replace(trained, schema=schema, shape=asdict(shape), networks=networks, report=report, built={})
    known = [
        graph.nodes[name].start + np.arange(0, before.counts[name], 1 + before.counts[name] // 500)
        for name in trained.outputs
    ]
    return anchored(trained, earlier, np.concatenate(known)), tasks


def _with_new_ids(weights: State, before: GraphSchema, after: GraphSchema) -> State:
    """The nodes that have come since get id vectors of zero, which change nothing until they are trained."""
    if not len(ids := weights.get("encoder.ids", ())):
        return weights
    ends = np.cumsum([before.counts[name] for name in before.subjects])
    more = [after.counts[name] - before.counts[name] for name in before.subjects]
    return weights | {"encoder.ids": np.insert(ids, np.repeat(ends, more), 0, axis=0)}
