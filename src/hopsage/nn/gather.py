"""What an operation reads, and what it does to its result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from hopsage.sampling.block import Bags


@dataclass(frozen=True)
class Gather:
    """Weighted sums of a table's rows, not yet computed, so that they can be fused into what reads them."""

    table: Tensor
    bags: Bags | None = None
    """None takes each row once, in order."""
    sparse: bool = False
    """Whether the table's gradient should hold only the rows that were picked. No other gather may read it."""

    def __len__(self) -> int:
        return len(self.table if self.bags is None else self.bags)

    @property
    def picks(self) -> Bags:
        return Bags.each(np.arange(len(self.table))) if self.bags is None else self.bags

    def then(self, bags: Bags) -> Gather:
        """Bags of this gather's results. It must be a plain row lookup."""
        return Gather(self.table, bags if self.bags is None else bags.looked_up(self.bags.places))


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor


type Weights = nn.Linear | Affine


@dataclass(frozen=True)
class Activation:
    """Steps on each row of a result, in this order."""

    relu: bool = False
    dropout: float = 0.0
    length: float = 0.0
    """The L2 norm that rows are scaled to. 0 leaves them as they are."""
    key: int = 0
    """Decides what dropout drops."""


NOTHING = Activation()
