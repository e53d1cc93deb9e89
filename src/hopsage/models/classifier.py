"""The public node classifier."""

from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from hopsage.arrays import Array, Ints
from hopsage.errors import HopsageError
from hopsage.models.answering.foreign import plain
from hopsage.models.answering.results import to_frame
from hopsage.models.answering.scenes import Scene
from hopsage.models.graphs.folding import folded
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import Unknown
from hopsage.models.learning.labels import Answers, moved_to, read_answers
from hopsage.models.node_models import NodeModel
from hopsage.models.stored.trained import Trained
from hopsage.ranking.labels import calibrated, probabilities
lazy from hopsage.models.learning.continuing import continue_classifier
lazy from hopsage.models.learning.fitting import Callback
lazy from hopsage.models.learning.tasks import learn_labels


class NodeClassifier(NodeModel):
    """GraphSAGE that predicts one label for each node, or several."""

    kind = "classifier"

    def fit(
        self, graph: Graph, labels: Any, split: Any = None, *, node_type: str | None = None, callback: Callback = None
    ) -> Self:
        """`labels` is a column, a list or pattern (`go_*`) of 0/1 columns, an array in node order, or a dict by id.

        A null is no label. With `split`, a name or an array, only rows that say train or valid have their labels read.
        """
        graph = self.readied(graph)
        return self.fit_answers(
            graph, read_answers(graph, labels, split, node_type, self._first.random_state), callback
        )

    def readied(self, graph: Graph) -> Graph:
        """Folded, and without the times that are to be ignored."""
        graph = folded(plain(graph))
        nodes = {
            name: own if self._has_time(own) else replace(own, times=None, time_column=None)
            for name, own in graph.nodes.items()
        }
        return replace(graph, nodes=nodes)

    def fit_answers(self, graph: Graph, answers: Answers, callback: Callback) -> Self:
        labels = answers.labels
        job = {"per_class": len(labels.train) / labels.classes, "labels": labels.classes if labels.several else 1}
        return self._fitted(
            learn_labels(graph, answers, self._recipes(graph, timed=answers.until is not None, **job), callback)
        )

    def partial_fit(
        self, graph: Graph, labels: Any, split: Any = None, *, callback: Callback = None, **settings: Any
    ) -> Self:
        """Add what the model lacks of `graph`, and train some more on its labels, which must be of the same classes."""
        graph = self.readied(graph)
        answers = read_answers(graph, labels, split, self.trained.extras["node_type"], self.settings.random_state)

        def longer(trained: Trained) -> Trained:
            trained = trained.folded()
            moved = moved_to(answers, graph, trained.graph, self._classes, trained.extras["several"])
            return continue_classifier(trained, moved, settings, callback)

        return self._continue(self._tables_of(graph), settings, longer)

    @property
    def classes(self) -> list[Any]:
        return list(self._classes.to_pylist())

    def predict(
        self,
        ids: Any = None,
        *,
        graph: Graph | None = None,
        edges: Any = None,
        nodes: Any = None,
        threshold: float | None = None,
        unknown: Unknown = "error",
        **layout: Any,
    ) -> pd.DataFrame:
        """node_id, label and that label's probability, for some nodes or all.

        They are of the training graph; of another `graph`; or of the first as if `edges` and `nodes` were added.
        Of two classes, the rare one (or else the second) is given from a probability of `threshold`, by default 0.5.
        Where a node may have several labels, there is a row for each that reaches it.
        """
        return to_frame([self.label_table(self.scene(graph, edges, nodes, layout), ids, threshold, unknown)])

    def predict_proba(
        self,
        ids: Any = None,
        *,
        graph: Graph | None = None,
        edges: Any = None,
        nodes: Any = None,
        unknown: Unknown = "error",
        **layout: Any,
    ) -> pd.DataFrame:
        """node_id, and a column of probabilities for each label."""
        frame = to_frame([self.probability_table(self.scene(graph, edges, nodes, layout), ids, unknown)])
        return frame.set_axis([*frame.columns[: -len(self.classes)], *self.classes], axis="columns")

    def label_table(self, scene: Scene, ids: Any, threshold: float | None, unknown: Unknown) -> pa.Table:
        extras, nodes = scene.trained.extras, self.asked_of(scene.graph, None)
        if threshold is not None and (
            isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= threshold <= 1
        ):
            raise HopsageError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
        if threshold is not None and not extras["several"] and len(self._classes) > 2:
            raise HopsageError(f"A threshold decides between two classes, and there are {len(self._classes):,}.")
        chances = self.chances(scene, rows := nodes.rows(ids, unknown))
        if extras["several"]:
            asked, classes = np.nonzero(chances >= (0.5 if threshold is None else threshold))
        elif threshold is None:
            asked, classes = np.arange(len(rows)), chances.argmax(1)
        else:
            positive = extras["positive"]
            asked = np.arange(len(rows))
            classes = np.where(chances[:, positive] >= threshold, positive, 1 - positive)
        return pa.table(
            nodes.labelled(rows[asked]) | {"label": self._classes.take(classes), "probability": chances[asked, classes]}
        )

    def probability_table(self, scene: Scene, ids: Any, unknown: Unknown) -> pa.Table:
        nodes = self.asked_of(scene.graph, None)
        names = nodes.labelled(rows := nodes.rows(ids, unknown))
        return pa.table([*names.values(), *self.chances(scene, rows).T], [*names, *map(str, self.classes)])

    def chances(self, scene: Scene, rows: Ints) -> Array:
        scores, extras = scene.outputs(rows, vectors=False), scene.trained.extras
        if extras["calibration"] is None:
            return probabilities(scores, extras["several"])
        return calibrated(scores, extras["positive"], extras["calibration"])

    @property
    def _classes(self) -> pa.Array:
        return self.trained.extras["classes"]["label"].combine_chunks()
