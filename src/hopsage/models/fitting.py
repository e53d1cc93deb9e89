"""From a graph of interactions to a trained catalogue."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.models.catalogue import Catalogue
from hopsage.models.columns import fit_schema
from hopsage.models.graph import Graph
from hopsage.models.report import describe_features
from hopsage.nn.runtime import tuned
from hopsage.ranking.methods import Ranker
from hopsage.settings import Settings
from hopsage.training.loop import train
from hopsage.training.progress import Progress
from hopsage.training.ranking_task import RankingTask


def fit_catalogue(graph: Graph, settings: Settings, callback: Callable[[Progress], object] | None) -> Catalogue:
    started, tell = time.monotonic(), say if settings.verbose else lambda *_: None
    items, schema = fit_schema(graph.nodes["item"], settings)
    notes = [*graph.notes, *describe_features(schema.kinds, schema.unused), f"{len(graph.nodes['user']):,} users"]
    graph = replace(graph, nodes=graph.nodes | {"item": items})
    tell(*notes)
    with tuned(settings.threads):
        task = RankingTask(graph.edges, graph.adjacency, schema.transform(items.columns), settings)
        outcome = train(task, settings, callback)
        vectors = task.embed()
    if not np.isfinite(vectors).all():
        raise HopsageError("Training diverged. Try a lower learning_rate.")
    figure = f"; validation {outcome.measure} {outcome.curve[-1][2]:.4f}" if outcome.curve else ""
    notes.append(f"Trained for {outcome.steps:,} steps in {time.monotonic() - started:.0f} s{figure}")
    tell(notes[-1])
    weights = {name: tensor.numpy() for name, tensor in task.network.state_dict().items()}
    return Catalogue(graph, schema, Ranker(vectors, task.taste, task.popularity), weights, asdict(outcome), notes)
