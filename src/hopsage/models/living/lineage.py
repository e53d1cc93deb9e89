"""Where a model stands in its own history: its vector space, its version, and what has changed since when."""

from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Self

import numpy as np
import pyarrow as pa
lazy from pandas.util import hash_array

from hopsage.arrays import Array, Floats, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.growth import appended, written
from hopsage.tables.id_text import without_zero_fraction


@dataclass(frozen=True)
class Lineage:
    space: str
    """Vectors can be compared only within one space. Training starts a new one, and nothing else does."""
    version: int = 0
    """The one that the model was last loaded from or saved as."""
    born: int = 0
    """The first version of this history."""
    stamps: dict[str, Ints] = field(default_factory=dict)
    """By type and place, the version in which a vector last changed or went. Missing ones are as trained."""
    edited: dict[str, Ints] = field(default_factory=dict)
    """By type, the places whose columns were given after training. One may stand several times."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """By type, the names of those columns."""
    forgotten: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    """Digests of the ids of removed users, by which a model trained on older files can be told to remove them too."""

    @classmethod
    def of(cls, outputs: dict[str, Floats]) -> Self:
        samples = (table[:: 1 + len(table) // 1000].tobytes() for table in outputs.values())
        return cls(blake2b(b"".join(samples), digest_size=6).hexdigest())

    def saved_as(self, version: int) -> Self:
        """A number that skips some follows another model's versions, of which this one knows nothing."""
        follows = self.born and version in (self.version, self.version + 1)
        return replace(self, version=version, born=self.born if follows else version)

    def stamped(self, name: str, places: Ints, count: int) -> Self:
        """The stamps change in place."""
        stamps = written(self.stamps.get(name, np.empty(0, np.int64)), count, places, self.version + 1)
        return replace(self, stamps=self.stamps | {name: stamps})

    def written(self, name: str, places: Ints, columns: list[str]) -> Self:
        edited = appended(self.edited.get(name, places[:0]), places)
        names = {*self.columns.get(name, []), *columns}
        return replace(self, edited=self.edited | {name: edited}, columns=self.columns | {name: sorted(names)})

    def renumbered(self, name: str, kept: Mask | None) -> Self:
        """After a type has lost the places that are not `kept`."""
        if kept is None or name not in self.edited:
            return self
        places, renumber = self.edited[name], np.cumsum(kept) - 1
        return replace(self, edited=self.edited | {name: renumber[places[kept[places]]]})

    def changed_since(self, version: int, name: str, count: int) -> Ints:
        """The places of a type that have changed. Since version 0, all have."""
        if isinstance(version, bool) or not isinstance(version, int | np.integer) or not 0 <= version <= self.version:
            raise HopsageError(f"since must be a version from 0 to {self.version}, the model's own, not {version!r}.")
        if 0 < version < self.born:
            raise HopsageError(
                f"The model was trained again in version {self.born}, so vectors from version {version} are of another "
                "space. Drop them all, and export since version 0."
            )
        return np.flatnonzero(self.stamps.get(name, np.empty(0)) > version) if version else np.arange(count)


def digests(ids: pa.Array) -> Array:
    return np.asarray(hash_array(without_zero_fraction(ids).to_numpy(zero_copy_only=False), categorize=False))
