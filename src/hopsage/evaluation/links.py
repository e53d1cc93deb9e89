"""`hopsage.evaluate_links`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hopsage.arrays import Array, Ints, Mask
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.evaluation.intervals import resampled_table
from hopsage.evaluation.result import GraphEvaluation
from hopsage.models.answering.foreign import plain
from hopsage.models.answering.linker import Linker
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.relations import choose_relation
from hopsage.models.learning.tasks import scope_of
from hopsage.models.link_predictor import LinkPredictor
from hopsage.ranking.links import LinkTrial, shared_by
from hopsage.ranking.metrics import auc, average_precision
from hopsage.sampling.keys import generator
from hopsage.sampling.pairs import Pairs
lazy from hopsage.models.learning.fitting import Callback

_TEST_SHARE, _MOST_LINKS = 0.2, 20_000
_MEASURES = {"AUC": auc, "average precision": average_precision}


def evaluate_links(
    graph: Graph, *, relation: Any = None, callback: Callback = None, **settings: Any
) -> GraphEvaluation:
    """Train without some links, and ask each method to tell those from pairs that are not linked."""
    model, graph = LinkPredictor(**settings), folded(plain(graph))
    seed = model.settings.random_state
    only = None if relation is None else graph.keys.index(choose_relation(graph.keys, relation))
    pairs, random = Pairs.of(graph.edges, only), generator(seed, "evaluation")
    hidden, asked = pairs.held_out(min(int(len(pairs.linking) * _TEST_SHARE), _MOST_LINKS), random)
    if not (trial := LinkTrial.of(graph.adjacency, scope_of(graph), pairs.links(asked), random)):
        raise HopsageError("There are too few links, or too few pairs without one, to set any aside for a test.")
    model.fit(graph.with_edges(graph.edges.without(hidden)), relation=relation, callback=callback)

    ours, seen = np.empty(len(trial.linked)), model.graph.adjacency
    for number in np.unique(trial.relation):
        linker, own = Linker.of(Scene(model.trained, model.graph), graph.keys[number]), trial.relation == number
        ours[own] = linker.scores(trial.source[own], trial.target[own])
    _, adamic_adar, allocation = shared_by(seen, trial.source, trial.target).T
    scores = {"hopsage": ours, "Adamic-Adar": adamic_adar, "resource allocation": allocation}
    scores["product of degrees"] = seen.degrees(trial.source) * seen.degrees(trial.target)
    measures = {name: partial(_of_links, measure, trial.linked) for name, measure in _MEASURES.items()}
    tested = f"Tested on {trial.linked.sum():,} other links, and {(~trial.linked).sum():,} pairs that are not linked"
    if model.settings.verbose:
        say(tested)
    return GraphEvaluation(resampled_table(scores, measures, seed), model, [*model.trained.report, tested])


def _of_links(measure: Callable[..., float], linked: Mask, scores: Array, some: Ints) -> float:
    return measure(scores, linked[some])
