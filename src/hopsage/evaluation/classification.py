"""`hopsage.evaluate_classifier`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hopsage.arrays import Array, Ints, Mask
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.evaluation.intervals import resampled_table
from hopsage.evaluation.result import GraphEvaluation
from hopsage.models.answering.scenes import Scene
from hopsage.models.classifier import NodeClassifier
from hopsage.models.graphs.graph import Graph
from hopsage.models.learning.labels import read_answers
from hopsage.models.learning.tasks import vote
from hopsage.ranking.labels import Labels
from hopsage.sampling.block import Bags
lazy from hopsage.models.learning.fitting import Callback

_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8, 0.9)


def evaluate_classifier(
    graph: Graph,
    labels: Any,
    split: Any = None,
    *,
    node_type: str | None = None,
    callback: Callback = None,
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
        no_trace = {"verbose": False, "checkpoint": None, "resume": False}
        alone = NodeClassifier(**settings | no_trace | {"fanouts": (), "form": "residual"})
        models["features alone"] = alone.fit_answers(graph, answers, None)

    chances = {name: one.chances(Scene(one.trained, one.graph), test) for name, one in models.items()}
    known = replace(answers.labels, valid=test)
    chances |= {
        "neighbours' vote": vote(graph, answers, test),
        "overall shares": known.neighbor_vote(Bags.nothing(len(test))),
    }
    binary = known.measure in ("AUC", "average precision")
    measures = dict.fromkeys([known.measure, *(["AUC", "average precision", "accuracy"] if binary else [])])
    table = resampled_table(chances, {name: partial(_of_labels, known, name) for name in measures}, seed)
    positive = known.answers[test] == known.positive
    thresholds = _thresholds(chances["hopsage"][:, known.positive], positive) if binary else None
    tested = f"Tested on {len(test):,} other {answers.node_type}s"
    if model.settings.verbose:
        say(tested)
    return GraphEvaluation(table, model, [*model.trained.report, tested], thresholds)


def _of_labels(labels: Labels, measure: str, chances: Array, some: Ints) -> float:
    return labels.quality(chances, labels.valid[some], measure)


def _thresholds(chances: Array, positive: Mask) -> pd.DataFrame:
    flags = {threshold: chances >= threshold for threshold in _THRESHOLDS}
    rows = [
        (at, on.sum(), positive[on].mean(), chances[on].mean(), on[positive].mean())
        for at, on in flags.items()
        if on.any()
    ]
    return pd.DataFrame(rows, columns=["threshold", "flagged", "precision", "mean probability", "recall"])
