"""Edge rows: the stored truth, from which everything else about the graph is derived."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from hopsage import spill
from hopsage.arrays import Array, Floats, Ints
from hopsage.growth import appended


def row_type(count: int) -> type[np.signedinteger]:
    """The narrowest type that numbers `count` things. Half the bytes is half the waiting on memory."""
    return np.int32 if count < 2**31 else np.int64


@dataclass(frozen=True)
class Edges:
    """One row for each row that the user gave, repeats included, in file order."""

    source: Array
    target: Array
    time: Ints | None = None
    weight: Floats | None = None
    kind: Array | None = None
    """The relation or event that each row records. None when there is only one."""
    place: Array | None = None
    """Each row's place in its relation's table of further columns. None when no relation has any."""
    strength: Floats | None = None
    """With kinds of events: what each row adds to its pair, after damping. Neighbour lists then go by it."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(**{name: spill.joined([part.columns[name] for part in parts]) for name in parts[0].columns})

    def __len__(self) -> int:
        return len(self.source)

    @property
    def pull(self) -> Floats | None:
        """What samplers weigh each edge by."""
        return self.weight if self.strength is None else self.strength

    def kinds_at(self, rows: Array) -> Array:
        return np.zeros(len(rows), np.int16) if self.kind is None else np.asarray(self.kind[rows])

    @property
    def columns(self) -> dict[str, Array]:
        return {field.name: column for field in fields(self) if (column := getattr(self, field.name)) is not None}

    def take(self, rows: Array) -> Self:
        """The edges at some edge rows, or under a mask."""
        return type(self)(**{name: spill.taken(column, rows) for name, column in self.columns.items()})

    def without(self, rows: Ints) -> Self:
        kept = spill.empty(len(self), np.bool_)
        kept[:], kept[rows] = True, False
        return self.take(kept)

    def followed_by(self, more: Edges) -> Self:
        """These edges and then `more`, which must have the same columns."""
        return type(self)(**{name: appended(own, more.columns[name]) for name, own in self.columns.items()})

    @property
    def in_time_order(self) -> bool:
        if self.time is None:
            return True
        return all((self.time[1:][span] >= self.time[span]).all() for span in spill.spans(len(self) - 1))

    def oldest_first(self) -> Array:
        """Edge rows by time, and by file order among ties."""
        if self.time is None or self.in_time_order:
            return np.arange(len(self), dtype=row_type(len(self)))
        return np.argsort(self.time, kind="stable").astype(row_type(len(self)))
