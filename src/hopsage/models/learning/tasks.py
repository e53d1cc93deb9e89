"""Each graph model's task, and what it keeps and says at the end. Importing this brings PyTorch."""

from functools import partial

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats, Ints, State
from hopsage.console import say
from hopsage.models.graphs.graph import Graph
from hopsage.models.learning.classes import lookalike_warnings
from hopsage.models.learning.fitting import TOO_SMALL, Callback, Conclusion, Fit, fit
from hopsage.models.learning.labels import Answers
from hopsage.models.stored.trained import Trained
from hopsage.ranking.labels import probabilities
from hopsage.ranking.links import fit_weights, link_scores, shared_by, signals
from hopsage.ranking.metrics import auc
from hopsage.sampling.block import Bags
from hopsage.sampling.neighborhoods import Clock, Neighborhoods
from hopsage.sampling.samplers import Draws
from hopsage.sampling.scope import Scope
from hopsage.settings import Settings
from hopsage.training.classifying import Classifying
from hopsage.training.linking import Embedding, Linking

_VOTERS = 30
_NEAR_CHANCE = 0.65
"""A link AUC under this. Beating Adamic-Adar is too much to ask: id vectors do not carry over to other graphs."""


def learn_labels(graph: Graph, answers: Answers, recipes: list[Settings], callback: Callback) -> Trained:
    say(*lookalike_warnings(answers.classes))
    labels = answers.labels
    by_vote = labels.quality(vote(graph, answers, labels.valid), labels.valid) if len(labels.valid) else 0

    def conclude(_: Fit[Classifying], scores: Floats, graph: Graph, __: object) -> Conclusion:
        valid = labels.valid
        extras = classifier_extras(answers, scores := scores[valid - graph.nodes[answers.node_type].start])
        if not len(valid):
            return Conclusion(extras, TOO_SMALL)
        if labels.rare is not None and labels.measure == "accuracy":
            rare = answers.classes[labels.rare].as_py()
            warning = f"Warning: no validation node has the label {rare!r}, so the model is unchecked. Give a split."
            return Conclusion(extras, TOO_SMALL, [warning])
        ours = labels.quality(probabilities(scores, labels.several), valid)
        return _beside(extras, labels.measure, ours, "a vote", by_vote)

    task_for, only, until = partial(Classifying, labels=labels), answers.node_type, answers.until
    return fit(
        graph,
        recipes,
        task_for,
        conclude,
        callback,
        passable=by_vote,
        classes=labels.classes,
        answers=answers.columns,
        only=only,
        until=until,
    )


def classifier_extras(answers: Answers, valid_scores: Floats) -> State:
    labels = answers.labels
    calibration = None if labels.rare is None else labels.calibration(valid_scores)
    about = {"classes": pa.table({"label": answers.classes}), "several": labels.several, "node_type": answers.node_type}
    return about | {"positive": labels.positive, "calibration": calibration}


def vote(graph: Graph, answers: Answers, rows: Ints) -> Floats:
    """Of the labelled neighbours that a row had at its time. Among several types, also of some two steps away."""
    nodes, times = graph.nodes[answers.node_type], graph.edges.time
    moments = None if nodes.times is None else nodes.times[rows - nodes.start]
    clock = None if times is None else Clock(times, lambda _: rows)
    sampled = Neighborhoods(graph.adjacency, Draws(replace=False), [2**62, _VOTERS], clock=clock)
    near = sampled.block(rows, 0, moments).neighbors
    if len(graph.nodes) > 1:
        first = near.where(near.ages < _VOTERS)
        far = sampled.block(first.places, 1, None if moments is None else moments[first.owners]).neighbors
        near = near.beside(Bags(far.offsets[first.offsets], far.places, far.weights))
    return answers.labels.neighbor_vote(near)


def learn_vectors(graph: Graph, recipes: list[Settings], until: int | None, callback: Callback) -> Trained:
    def conclude(best: Fit[Embedding], *_: object) -> Conclusion:
        return _link_verdict({}, best, best.outcome.figure)

    return fit(
        graph,
        recipes,
        partial(Embedding, scope=scope_of(graph)),
        conclude,
        callback,
        passable=_NEAR_CHANCE,
        until=until,
    )


def learn_links(graph: Graph, recipes: list[Settings], relation: int | None, callback: Callback) -> Trained:
    symmetric = [graph.is_symmetric(key) for key in graph.keys]

    def conclude(best: Fit[Linking], *_: object) -> Conclusion:
        """Weigh the signals on the held-out links. For the figure, each half is scored by weights from the other."""
        trial, view = best.task.trial, best.task.view
        cosine = best.task.trial_cosines(view.outputs)
        scores = np.empty(len(trial.linked))
        weights = []
        for number, both in enumerate(symmetric):
            own = np.flatnonzero(trial.relation == number)
            found = signals(view.adjacency, cosine[own], trial.source[own], trial.target[own], symmetric=both)
            linked = trial.linked[own]
            for half in (0, 1):
                scores[own[half::2]] = link_scores(
                    found[half::2], fit_weights(found[1 - half :: 2], linked[1 - half :: 2])
                )
            weights.append(fit_weights(found, linked))
        extras = {"tastes": [*map(best.task.taste, range(len(symmetric)))], "weights": weights, "relation": relation}
        return _link_verdict(extras, best, auc(scores, trial.linked) if trial else None)

    task_for = partial(Linking, scope=scope_of(graph), symmetric=symmetric, only=relation)
    return fit(graph, recipes, task_for, conclude, callback, passable=_NEAR_CHANCE)


def scope_of(graph: Graph) -> Scope:
    """Of a graph that has been folded."""
    starts = np.array([*(nodes.start for nodes in graph.nodes.values()), len(graph.adjacency)])
    return Scope(starts, graph.graph_numbers if graph.subjects.graph_column else None)


def _link_verdict(extras: State, best: Fit[Embedding] | Fit[Linking], figure: float | None) -> Conclusion:
    if figure is None:
        return Conclusion(extras, TOO_SMALL)
    task = best.task
    adamic_adar = shared_by(task.view.adjacency, task.trial.source, task.trial.target)[:, 1]
    return _beside(extras, task.measure, figure, "Adamic-Adar", auc(adamic_adar, task.trial.linked))


def _beside(extras: State, measure: str, ours: float, baseline: str, theirs: float) -> Conclusion:
    verdict = f"validation {measure} {ours:.4f}, against {theirs:.4f} for a neighbours-only baseline ({baseline})"
    return Conclusion(extras, verdict, beaten=ours < theirs)
