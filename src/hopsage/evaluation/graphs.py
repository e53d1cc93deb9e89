"""`hopsage.evaluate_classifier` and `hopsage.evaluate_links`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hopsage.arrays import Array, Ints, Mask
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.evaluation.result import GraphEvaluation
from hopsage.models.answering.foreign import plain
from hopsage.models.answering.linker import Linker
from hopsage.models.answering.scenes import Scene
from hopsage.models.classifier import NodeClassifier
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.relations import choose_relation
from hopsage.models.learning.labels import read_answers
from hopsage.models.learning.tasks import scope_of, vote
from hopsage.models.link_predictor import LinkPredictor
from hopsage.ranking.labels import Labels
from hopsage.ranking.links import LinkTrial, shared_by
from hopsage.ranking.metrics import auc, average_precision
from hopsage.sampling.block import Bags
from hopsage.sampling.keys import generator
from hopsage.sampling.pairs import Pairs

if TYPE_CHECKING:
    from hopsage.models.learning.fitting import Callback

_RESAMPLES = 100
_TEST_SHARE, _MOST_LINKS = 0.2, 20_000
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8, 0.9)


def evaluate_classifier(
    graph: Graph,
    labels: Any,
    split: Any = None,
    *,
    node_type: str | None = None,
    callback: "Callback" = None,
    **settings: Any,
) -> GraphEvaluation:
    """Train without some labels, and compare the classifier with baselines on those. Keywords are its settings."""
    model = NodeClassifier(**settings)
    graph, seed = model.readied(graph), model.settings.random_state
    answers = read_answers(graph, labels, split, node_type, seed, testing=True)
    if len(np.unique(answers.labels.answers[test := answers.test])) < 2:
        raise HopsageError("The nodes set aside for a test do not have two different labels. Give more, or a split.")
    models = {"hopsage": model.fit_answers(graph, answers, callback)}
    if model.trained.schema.nodes[answers.node_type].columns:
        aside = {"verbose": False, "checkpoint": None, "resume": False}
        alone = NodeClassifier(**settings | aside | {"fanouts": (), "form": "residual"})
        models["features alone"] = alone.fit_answers(graph, answers, None)

    chances = {name: one.chances(Scene(one.trained, one.graph), test) for name, one in models.items()}
    known = replace(answers.labels, valid=test)
    chances |= {
        "neighbours' vote": vote(graph, answers, test),
        "overall shares": known.neighbor_vote(Bags.nothing(len(test))),
    }
    binary = known.measure in ("AUC", "average precision")
    measures = dict.fromkeys([known.measure, *(["AUC", "average precision", "accuracy"] if binary else [])])
    table = _table(chances, {name: partial(_of_labels, known, name) for name in measures}, seed)
    positive = known.answers[test] == known.positive
    thresholds = _thresholds(chances["hopsage"][:, known.positive], positive) if binary else None
    return _reported(
        GraphEvaluation(
            table, model, [*model.trained.report, f"Tested on {len(test):,} other {answers.node_type}s"], thresholds
        )
    )


def evaluate_links(
    graph: Graph, *, relation: Any = None, callback: "Callback" = None, **settings: Any
) -> GraphEvaluation:
    """Train without some links, and ask each method to tell those from pairs that are not linked."""
    model, graph = LinkPredictor(**settings), folded(plain(graph))
    seed, only = (
        model.settings.random_state,
        None if relation is None else graph.keys.index(choose_relation(graph.keys, relation)),
    )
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
    measures = {"AUC": auc, "average precision": average_precision}
    table = _table(
        scores, {name: partial(_of_links, measure, trial.linked) for name, measure in measures.items()}, seed
    )
    tested = f"Tested on {trial.linked.sum():,} other links, and {(~trial.linked).sum():,} pairs that are not linked"
    return _reported(GraphEvaluation(table, model, [*model.trained.report, tested]))


def _of_labels(labels: Labels, measure: str, chances: Array, some: Ints) -> float:
    return labels.quality(chances, labels.valid[some], measure)


def _of_links(measure: Callable[..., float], linked: Mask, scores: Array, some: Ints) -> float:
    return measure(scores, linked[some])


def _table(methods: dict[str, Array], measures: dict[str, Callable[[Array, Ints], float]], seed: int) -> pd.DataFrame:
    """A measure takes a method's answers to some cases, and which those are. Intervals are from resampling them."""
    rows = []
    for method, found in methods.items():
        random, cases = generator(seed, "intervals"), np.arange(len(found))
        draws = (cases, *(random.choice(cases, len(cases)) for _ in range(_RESAMPLES)))
        figures = np.array([[measure(found[some], some) for measure in measures.values()] for some in draws])
        for name, value, (low, high) in zip(
            measures, figures[0], np.quantile(figures[1:], [0.025, 0.975], 0).T, strict=True
        ):
            rows.append(
                {"method": method, "measure": name, "value": value, "low": min(low, value), "high": max(high, value)}
            )
    return pd.DataFrame(rows)


def _thresholds(chances: Array, positive: Mask) -> pd.DataFrame:
    flags = {threshold: chances >= threshold for threshold in _THRESHOLDS}
    rows = [
        (at, on.sum(), positive[on].mean(), chances[on].mean(), on[positive].mean())
        for at, on in flags.items()
        if on.any()
    ]
    return pd.DataFrame(rows, columns=["threshold", "flagged", "precision", "mean probability", "recall"])


def _reported(evaluation: GraphEvaluation) -> GraphEvaluation:
    if evaluation.model.settings.verbose:
        say(evaluation.notes[-1])
    return evaluation
