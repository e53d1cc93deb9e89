"""Each graph model's task, and what it keeps and says at the end. Importing this brings PyTorch."""

from functools import partial

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats
from hopsage.models.fitting import TOO_SMALL, Callback, Conclusion, Fit, fit
from hopsage.models.graph import Graph
from hopsage.models.labels import Answers
from hopsage.models.trained import Trained
from hopsage.ranking.labels import probabilities
from hopsage.ranking.links import cosines, fit_weights, link_scores, shared_by, signals
from hopsage.ranking.metrics import auc
from hopsage.settings import Settings
from hopsage.training.classifying import Classifying
from hopsage.training.linking import Embedding, Linking


def learn_labels(graph: Graph, answers: Answers, recipes: list[Settings], callback: Callback) -> Trained:
    labels = answers.labels

    def conclude(_: Fit[Classifying], scores: Floats, *__: object) -> Conclusion:
        extras, valid = {"classes": pa.table({"label": answers.classes}), "several": labels.several}, labels.valid
        if not len(valid):
            return Conclusion(extras, TOO_SMALL)
        ours, theirs = probabilities(scores[valid], labels.several), labels.neighbor_vote(graph.adjacency, valid)
        return Conclusion(
            extras, _beside(labels.measure, labels.quality(ours, valid), "a vote", labels.quality(theirs, valid))
        )

    task_for = partial(Classifying, labels=labels)
    return fit(graph, recipes, task_for, conclude, callback, classes=labels.classes, answers=answers.columns)


def learn_vectors(graph: Graph, recipes: list[Settings], callback: Callback) -> Trained:
    def conclude(best: Fit[Embedding], *_: object) -> Conclusion:
        return Conclusion({}, _link_verdict(best.task, best.outcome.figure))

    return fit(graph, recipes, Embedding, conclude, callback)


def learn_links(graph: Graph, recipes: list[Settings], callback: Callback) -> Trained:
    def conclude(best: Fit[Linking], *_: object) -> Conclusion:
        """Weigh the signals on the held-out links. For the figure, each half is scored by weights from the other."""
        trial, view, taste = best.task.trial, best.task.view, best.task.taste
        cosine = cosines(view.outputs(best.network), taste, trial.source, trial.target)
        found, scores = signals(view.adjacency, cosine, trial.source, trial.target), np.empty(len(cosine))
        for half in (0, 1):
            scores[half::2] = link_scores(
                found[half::2], fit_weights(found[1 - half :: 2], trial.linked[1 - half :: 2])
            )
        verdict = _link_verdict(best.task, auc(scores, trial.linked) if trial else None)
        return Conclusion({"taste": taste, "weights": fit_weights(found, trial.linked)}, verdict)

    return fit(graph, recipes, Linking, conclude, callback)


def _link_verdict(task: Embedding | Linking, figure: float | None) -> str:
    if figure is None:
        return TOO_SMALL
    adamic_adar = shared_by(task.view.adjacency, task.trial.source, task.trial.target)[:, 1]
    return _beside(task.measure, figure, "Adamic-Adar", auc(adamic_adar, task.trial.linked))


def _beside(measure: str, ours: float, baseline: str, theirs: float) -> str:
    return f"validation {measure} {ours:.4f}, against {theirs:.4f} for a neighbours-only baseline ({baseline})"
