"""How a user's interactions with one item add up, and which of them are to be predicted."""

from dataclasses import dataclass, field, replace

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.arrays import Floats, Mask
from hopsage.kernels.histories import damp_repeats


@dataclass(frozen=True)
class Events:
    unit: float = 1.0
    """The median weight, by which weights in any unit become comparable."""
    repeats: bool = False
    weights: Floats = field(default_factory=lambda: np.ones(1, np.float32))
    """For each kind. The heaviest target has 1."""
    targets: Mask = field(default_factory=lambda: np.ones(1, np.bool_))
    seen: Mask = field(default_factory=lambda: np.ones(1, np.bool_))
    """The kinds that keep an item out of its user's lists, unless there are `repeats`."""

    @property
    def returning(self) -> bool:
        """Whether an item in a user's history can still be a right answer."""
        return self.repeats or not self.seen[self.weights > 0].all()

    def damped(self, edges: Edges) -> Edges:
        """With strengths, if they have kinds. They must hold all the rows of each of their pairs.

        A pair's total is that of its strongest kind: the kind's weight times log2(1 + its count), but never more than
        halfway to the next heavier kind. Each row gets what it adds, so a total is a plain sum.
        """
        if edges.kind is None:
            return edges
        heavier = np.where(self.weights > self.weights[:, None], self.weights, np.inf).min(1)
        pairs = (edges.source.astype(np.int64) << 32) + edges.target
        amounts = np.ones(len(edges), np.float32) if edges.weight is None else edges.weight / np.float32(self.unit)
        order, ceilings = np.argsort(pairs, kind="stable"), (self.weights + heavier) / 2
        return replace(edges, strength=damp_repeats(order, pairs, edges.kind, amounts, self.weights, ceilings))


def median_weight(edges: Edges) -> float:
    return 1.0 if edges.weight is None else float(np.median(edges.weight[:: 1 + len(edges) // 100_000]))
