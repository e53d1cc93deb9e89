"""The graph that a question is answered from: the model's own, another, or its own with some rows laid over it."""

from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.models.graphs.graph import Graph
from hopsage.models.stored.trained import Trained
lazy from hopsage.models.answering.induction import outputs_on


@dataclass(frozen=True)
class Scene:
    trained: Trained
    graph: Graph
    foreign: bool = False

    def outputs(self, rows: Ints, *, vectors: bool) -> Floats:
        """Those that are stored, if they are for this graph. A classifier's are class scores, unless `vectors`."""
        trained = self.trained
        stored = trained.vectors if vectors and trained.shape["classes"] else trained.outputs
        found = [(nodes, at) for nodes, at in self.graph.by_type(rows) if len(at)]
        if self.graph is not trained.graph or not stored or any(nodes.name not in stored for nodes, _ in found):
            return outputs_on(trained, self.graph, rows, vectors=vectors, foreign=self.foreign)
        if len(found) == 1:
            return stored[found[0][0].name].take(rows - found[0][0].start, axis=0)
        outputs = np.empty((len(rows), next(iter(stored.values())).shape[1]), np.float32)
        for nodes, at in found:
            outputs[at] = stored[nodes.name][rows[at] - nodes.start]
        return outputs
