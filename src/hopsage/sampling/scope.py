"""Which nodes can stand in for which: those of one type, in one graph."""

from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Ints, Mask


@dataclass(frozen=True)
class Scope:
    starts: Ints
    """The first row of each type, and the end of the last."""
    graphs: Ints | None = None
    """For each row, if there are many graphs."""

    def types_of(self, rows: Ints) -> Ints:
        return np.asarray(np.searchsorted(self.starts, rows, "right") - 1)

    def members(self, node_type: int) -> Mask:
        rows = np.arange(self.starts[-1])
        return np.asarray((self.starts[node_type] <= rows) & (rows < self.starts[node_type + 1]))

    def others_like(self, rows: Ints, random: np.random.Generator) -> Ints:
        """For each row, a random one of its type and graph."""
        if self.graphs is None:
            types = self.types_of(rows)
            return random.integers(self.starts[types], self.starts[types + 1])
        groups = self.graphs * len(self.starts) + self.types_of(np.arange(len(self.graphs)))
        order = np.argsort(groups, kind="stable")
        first = groups[order].searchsorted(groups[rows])
        end = groups[order].searchsorted(groups[rows], "right")
        return order[random.integers(first, end)]
