"""The approximate index, Faiss's inverted file: rows lie as bytes in k-means cells, and a query reads a few cells."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy import faiss

from hopsage.arrays import Floats, Ints, State
from hopsage.search.allowed import Allowed
from hopsage.search.codes import Codes
from hopsage.search.exact import top_k
from hopsage.search.heaps import Heaps

_SAMPLE, _ROUNDS = 32, 8
"""k-means sees this many rows for each cell, so many times."""
_TRIALS, _TRIAL_K, _RECALL = 256, 20, 0.98
_TRIAL_DEPTH = 64
"""The shortlist from which a list of `_TRIAL_K` is drawn."""
_FEWEST_PROBES = 8


@contextmanager
def _faiss() -> Generator[Any]:
    """Faiss on the calling thread alone. Its OpenMP pool would fight ours for cores, and hang after a fork."""
    before = faiss.omp_get_max_threads()  # the count belongs to this thread, and PyTorch may read it too
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)


@dataclass(frozen=True)
class Cells:
    centres: Floats
    homes: Ints
    """Each row's cell."""
    probes: int
    """The cells that a query reads for a short list."""
    lists: Any
    """The Faiss index. Nothing changes it once it is filled, so any thread may read it."""

    @classmethod
    def of(cls, vectors: Floats, seed: int) -> Self:
        random = np.random.default_rng(seed)
        count = max(1, min(int(2 * len(vectors) ** 0.5), len(vectors) // _SAMPLE))
        sample = vectors[random.choice(len(vectors), min(len(vectors), _SAMPLE * count), replace=False)]
        with _faiss() as faiss:
            options = {"niter": _ROUNDS, "seed": int(random.integers(2**31)), "min_points_per_centroid": 1}
            means = faiss.Kmeans(vectors.shape[1], count, spherical=True, **options)
            means.train(sample)
        centres, homes = means.centroids, _homes(vectors, means.centroids)
        return cls(centres, homes, _probes(vectors, centres, homes, random), _filled(vectors, centres, homes))

    def changed(self, rows: Ints, vectors: Floats) -> Self:
        homes = np.pad(self.homes, (0, len(vectors) - len(self.homes)))
        homes[rows] = _homes(vectors[rows], self.centres)
        return type(self)(self.centres, homes, self.probes, _filled(vectors, self.centres, homes))

    @property
    def share(self) -> float:
        """Of the cells, those that a query reads."""
        return self.probes / len(self.centres)

    def shortlists(self, queries: Floats, depth: int) -> Ints:
        """[queries, depth], with -1 where there are too few. A longer list reaches into more cells."""
        cells = len(self.centres)
        probes = min(
            cells, int(max(self.probes * (depth / _TRIAL_DEPTH) ** 0.5, 8 * depth * cells / len(self.homes), 1))
        )
        near = _nearest(queries, self.centres, self._codes, probes)  # Faiss's own choice would vary with the batch
        rows = np.empty((len(queries), depth), np.int64)
        scores = np.empty((len(queries), depth), np.float32)
        with _faiss() as faiss:
            asked, *arrays = map(faiss.swig_ptr, (queries, near.rows, near.scores, scores, rows))
            options = faiss.SearchParametersIVF(nprobe=probes)  # the Python wrapper has no way to pass these
            self.lists.search_preassigned_c(len(queries), asked, depth, *arrays, False, options)
        return np.where(rows < len(self.homes), rows, -1)

    def state(self) -> State:
        with _faiss() as faiss:
            lists = faiss.serialize_index(self.lists)
        return {"centres": self.centres, "homes": self.homes, "probes": self.probes, "lists": lists}

    @classmethod
    def from_state(cls, state: State) -> Self:
        with _faiss() as faiss:
            lists = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(state["lists"]), len(state["lists"])))
        lists.referenced_objects = [state["lists"]]  # which it reads in place
        return cls(**state | {"lists": lists})

    @cached_property
    def _codes(self) -> Codes:
        return Codes.of(self.centres)


def _nearest(queries: Floats, centres: Floats, codes: Codes, count: int) -> Heaps:
    heaps = Heaps.empty(len(queries), count)
    codes.offer(heaps, queries, centres, Allowed.anything(len(queries)).rules())
    return heaps


def _homes(vectors: Floats, centres: Floats) -> Ints:
    return _nearest(vectors, centres, Codes.of(centres), 1).rows[:, 0].clip(0)


def _probes(vectors: Floats, centres: Floats, homes: Ints, random: np.random.Generator) -> int:
    """How many cells hold nearly all that exact search finds. Trial queries are sums of two items, like a user's."""
    queries = vectors[random.integers(len(vectors), size=(2, _TRIALS))].sum(0) / np.float32(2)
    found = top_k(queries, vectors, _TRIAL_K, Allowed.anything(_TRIALS))
    turns = np.argsort(np.argsort(-queries @ centres.T))[found.owners, homes[found.places]]
    return max(_FEWEST_PROBES, 1 + int(np.quantile(turns, _RECALL)))


def _filled(vectors: Floats, centres: Floats, homes: Ints) -> Any:
    width, some = vectors.shape[1], slice(None, None, 1 + len(vectors) // 50_000)
    with _faiss() as faiss:
        lists = faiss.index_factory(width, f"IVF{len(centres)},SQ8", faiss.METRIC_INNER_PRODUCT)
        lists.quantizer.add(centres)
        lists.sq.rangestat_arg = 0.1  # room for rows that the sample missed
        lists.sq.train(vectors[some] - centres[homes[some]])
        lists.is_trained = True
        lists.add_core(len(vectors), faiss.swig_ptr(vectors), None, faiss.swig_ptr(homes))
    return lists
