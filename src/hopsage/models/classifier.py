"""The public node classifier."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats
from hopsage.models.graph import Graph
from hopsage.models.labels import read_answers
from hopsage.models.node_models import NodeModel, plain
from hopsage.models.nodes import Unknown
from hopsage.models.results import to_frame
from hopsage.ranking.labels import probabilities

if TYPE_CHECKING:
    import pandas as pd

    from hopsage.models.fitting import Callback


class NodeClassifier(NodeModel):
    """GraphSAGE that predicts one label for each node, or several."""

    kind = "classifier"

    def fit(self, graph: Graph, labels: Any, split: Any = None, *, callback: "Callback" = None) -> Self:
        """`labels` is a column's name, a list of names of 0/1 columns, an array in node order, or a dict by id.

        A null is no label. With `split`, a name or an array, only rows that say train or valid have their labels read.
        """
        from hopsage.models.learning import learn_labels

        answers = read_answers(plain(graph).subjects, labels, split, self.settings.random_state)
        recipes = self._recipes(graph, per_class=len(answers.labels.train) / answers.labels.classes)
        self._trained = learn_labels(graph, answers, recipes, callback)
        return self

    @property
    def classes(self) -> list[Any]:
        return list(self._classes.to_pylist())

    def predict(self, ids: Any = None, *, graph: Graph | None = None, unknown: Unknown = "error") -> "pd.DataFrame":
        """node_id, label and probability, for some nodes or all: of the training graph, or of another `graph`.

        Where a node may have several labels, there is a row for each label with a probability of 0.5 or more.
        """
        return to_frame([self.label_table(ids, graph, unknown)])

    def predict_proba(
        self, ids: Any = None, *, graph: Graph | None = None, unknown: Unknown = "error"
    ) -> "pd.DataFrame":
        """node_id, and a column of probabilities for each label."""
        frame = to_frame([self.probability_table(ids, graph, unknown)])
        return frame.set_axis(["node_id", *self.classes], axis="columns")

    def label_table(self, ids: Any, graph: Graph | None, unknown: Unknown) -> pa.Table:
        names, chances = self._chances(ids, graph, unknown)
        several = self.trained.extras["several"]
        nodes, classes = np.nonzero(chances >= 0.5) if several else (np.arange(len(chances)), chances.argmax(1))
        columns = names.take(nodes), self._classes.take(classes), chances[nodes, classes]
        return pa.table(columns, ["node_id", "label", "probability"])

    def probability_table(self, ids: Any, graph: Graph | None, unknown: Unknown) -> pa.Table:
        names, chances = self._chances(ids, graph, unknown)
        return pa.table([names, *chances.T], ["node_id", *map(str, self.classes)])

    @property
    def _classes(self) -> pa.Array:
        return self.trained.extras["classes"]["label"].combine_chunks()

    def _chances(self, ids: Any, graph: Graph | None, unknown: Unknown) -> tuple[pa.Array, Floats]:
        graph = self._on(graph)
        rows = graph.subjects.rows(ids, unknown)
        scores = self._outputs(graph, rows, vectors=False)
        return graph.subjects.ids_of(rows), probabilities(scores, self.trained.extras["several"])
