"""Which rows each list of a search may hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.kernels.top import Rules
from hopsage.sampling.block import Bags


@dataclass(frozen=True, eq=False)
class Eligible:
    """The rows that any list may hold. Keep one for as long as it holds, since it remembers what it has worked out."""

    mask: Mask
    broad: bool = False
    """Whether it is known to keep most rows. They are then never listed, so a search costs no pass over the mask."""

    @cached_property
    def rows(self) -> Ints | None:
        """The rows, if they are few enough that reading just those beats reading all."""
        return None if self.broad or 2 * np.count_nonzero(self.mask) > len(self.mask) else np.flatnonzero(self.mask)


@dataclass(frozen=True)
class Allowed:
    banned: Bags
    """For each query: rows, or numbers from `groups`."""
    eligible: Eligible | None = None
    groups: Ints | None = None
    """For each row, a number past all rows, by which a query can ban a whole group at once."""

    @classmethod
    def anything(cls, queries: int) -> Self:
        return cls(Bags.nothing(queries))

    def take(self, queries: Ints) -> Self:
        return replace(self, banned=self.banned.take(queries))

    def but_not(self, more: Bags) -> Self:
        return replace(self, banned=self.banned.beside(more))

    def rules(self, first: int = 0) -> Rules:
        """As kernels read it, for the queries from `first` on."""
        mask = np.empty(0, np.bool_) if self.eligible is None else self.eligible.mask
        groups = np.empty(0, np.int64) if self.groups is None else self.groups
        return Rules(mask, self.banned.offsets[first:], self._ascending, groups)

    @cached_property
    def _ascending(self) -> Ints:
        shift = self.banned.owners * (self.banned.places.max(initial=0) + 1)
        return np.asarray(np.sort(self.banned.places + shift) - shift)
