"""Nearest neighbours behind one interface, for a catalogue that changes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from hopsage.arrays import Floats, Ints, State, distinct
from hopsage.errors import HopsageError
from hopsage.growth import outgrows
from hopsage.kernels.top import keep_rows
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed
from hopsage.search.cells import Cells
from hopsage.search.codes import NO_ROWS, Codes
from hopsage.search.exact import top_k
from hopsage.search.hashes import Hashes
from hopsage.search.heaps import Heaps
from hopsage.search.shortlists import offer_shortlists

type Kind = Literal["exact", "approximate", "lsh"]

_KINDS: dict[Kind, type[Codes | Cells | Hashes]] = {"exact": Codes, "approximate": Cells, "lsh": Hashes}
LARGE = 200_000
"""The rows from which `auto` tries the approximate index."""
_WORTHWHILE = 1 / 8
"""If queries would have to read more than this share of its cells, exact search is about as fast."""
_NARROW = 1 / 16
"""A filter that keeps less than this share is searched row by row."""
_FEW_QUERIES = 4


@dataclass(frozen=True, eq=False)
class Index:
    """Each call is given the vectors, so that they are stored once. An index never changes, so threads may share it."""

    kind: Kind
    seed: int
    size: int
    """The rows that it knows of."""
    patience: int
    """How many more rows may settle before it is built afresh, to suit what the catalogue has become."""
    settled: Codes | Cells | Hashes
    recent: Ints
    """The rows that `settled` lacks, or has old vectors for. They are searched exactly."""
    recent_codes: Codes

    @classmethod
    def build(cls, vectors: Floats, kind: Kind | Literal["auto"] = "auto", seed: int = 0) -> Self:
        vectors = np.ascontiguousarray(vectors, np.float32)
        if kind != "auto" and kind not in _KINDS:
            raise HopsageError(f"There is no index {kind!r}. Choose from auto, {', '.join(_KINDS)}.")
        if kind == "auto" and len(vectors) >= LARGE:
            tried = cls.build(vectors, "approximate", seed)
            if isinstance(tried.settled, Cells) and tried.settled.share <= _WORTHWHILE:
                return tried
        kind = "exact" if kind == "auto" or not vectors.size else kind
        return cls(
            kind, seed, len(vectors), len(vectors), _KINDS[kind].of(vectors, seed), NO_ROWS, Codes.of(vectors[:0])
        )

    def changed(self, rows: Ints, vectors: Floats) -> Self:
        """With `rows`, which are new or have new vectors, and any others that `vectors` has gained."""
        vectors, rows = self._checked(vectors), distinct(rows, np.arange(self.size, len(vectors))).astype(np.int64)
        if len(rows) and not 0 <= rows[0] <= rows[-1] < len(vectors):
            raise ValueError("a changed row has no vector")
        again = np.flatnonzero(np.isin(self.recent, rows, kind="sort"))
        recent = np.concatenate([self.recent, np.setdiff1d(rows, self.recent[again], assume_unique=True)])
        if not outgrows(len(recent), self.size):
            places = np.concatenate([again, np.arange(len(self.recent), len(recent))])
            codes = self.recent_codes.changed(recent[places], vectors, places)
            return replace(self, size=len(vectors), recent=recent, recent_codes=codes)
        if len(recent) > self.patience:
            return self.build(vectors, self.kind, self.seed)
        settled = self.settled.changed(recent, vectors)
        patience = self.patience - len(recent)
        return type(self)(self.kind, self.seed, len(vectors), patience, settled, NO_ROWS, Codes.of(vectors[:0]))

    def search(self, queries: Floats, vectors: Floats, k: int, allowed: Allowed) -> Bags:
        """As `top_k`. Any kind gives exact scores, and `k` rows if that many are allowed; only `exact` misses none."""
        if len(vectors) > self.size:
            return self.changed(NO_ROWS, vectors).search(queries, vectors, k, allowed)
        queries, vectors = np.ascontiguousarray(queries, np.float32), self._checked(vectors, queries)
        among = None if allowed.eligible is None else allowed.eligible.rows
        if among is not None and len(among) <= _NARROW * self.size:
            return _row_by_row(queries, vectors, k, allowed, among)
        heaps = Heaps.empty(len(queries), max(1, min(k, self.size)))
        rules = allowed.rules()
        short = NO_ROWS
        if isinstance(self.settled, Codes):
            self.settled.offer(heaps, queries, vectors, rules, stale=self._stale)
        else:
            short = offer_shortlists(self.settled.shortlists, heaps, queries, vectors, allowed, self._stale)
        self.recent_codes.offer(heaps, queries, vectors, rules, rows=self.recent)
        if not len(short):
            return heaps.lists()
        heaps.clear(short)
        exact = top_k(queries[short], vectors, k, allowed.take(short))
        return heaps.lists().beside(exact.placed(short, len(queries)))

    def state(self) -> State:
        numbers = {"kind": self.kind, "seed": self.seed, "size": self.size, "patience": self.patience}
        return numbers | {
            "settled": self.settled.state(),
            "recent": self.recent,
            "recent_codes": self.recent_codes.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        settled = _KINDS[state["kind"]].from_state(state["settled"])
        codes = Codes.from_state(state["recent_codes"])
        return replace(cls(**state), settled=settled, recent_codes=codes)

    @cached_property
    def _stale(self) -> Ints:
        return np.sort(self.recent)

    def _checked(self, vectors: Floats, *more: Floats) -> Floats:
        """Kernels check no bounds."""
        if len(vectors) < self.size or any(each.shape[1] != self.recent_codes.width for each in (vectors, *more)):
            raise ValueError("these vectors are not those of the index")
        return np.ascontiguousarray(vectors, np.float32)


def _row_by_row(queries: Floats, vectors: Floats, k: int, allowed: Allowed, rows: Ints) -> Bags:
    """`top_k` copies the rows together first, which pays only for several queries."""
    if len(queries) > _FEW_QUERIES:
        return top_k(queries, vectors, k, allowed)
    heaps = Heaps.empty(len(queries), max(1, min(k, len(rows))))
    lists = np.broadcast_to(rows, (len(queries), len(rows))).copy()
    keep_rows(lists, np.arange(len(queries)), NO_ROWS, queries, vectors, allowed.rules(), heaps.rows, heaps.scores)
    return heaps.lists()
