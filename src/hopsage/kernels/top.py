"""Keeping the best k of a stream of scores."""

from typing import Any

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import first_above

_SLACK = 1e-5  # more than two ways of summing one product of unit vectors can differ by
_SPAN = 64


@inline
def _behind(score: float, row: int, other_score: float, other_row: int) -> bool:
    return score < other_score or (score == other_score and row > other_row)


@inline
def _replace_worst(rows: Ints, scores: Floats, size: int, row: int, score: Any) -> None:
    """The first `size` places are a heap with the worst at its root."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _behind(scores[child + 1], rows[child + 1], scores[child], rows[child]):
            child += 1
        if not _behind(scores[child], rows[child], score, row):
            break
        rows[at], scores[at] = rows[child], scores[child]
        at = child
    rows[at], scores[at] = row, score


@kernel
def keep_best(
    rough: Floats, queries: Floats, vectors: Floats, rows: Ints, offsets: Ints, banned: Ints, best: Ints, scores: Floats
) -> None:
    """Offer `vectors`, which stand for `rows`, to each query's heap. Its list in `banned` must be sorted.

    `rough` is the matrix library's `queries @ vectors.T`, whose last digits depend on the shape of the batch. It only
    rules rows out, a span at a time; the few that pass are scored again here, the same way in any batch.
    """
    for q in range(len(queries)):
        line, query, heap_rows, heap_scores = rough[q], queries[q], best[q], scores[q]
        for start in range(0, len(rows), _SPAN):
            bar, passing, span = np.float32(heap_scores[0] - _SLACK), np.int32(0), line[start : start + _SPAN]
            for j in range(len(span)):
                passing |= np.int32(span[j] > bar)
            if not passing:
                continue
            for j in range(start, start + len(span)):
                if line[j] <= heap_scores[0] - _SLACK:
                    continue
                after = first_above(banned, offsets[q], offsets[q + 1], rows[j])
                if after > offsets[q] and banned[after - 1] == rows[j]:
                    continue
                score, vector = np.float32(0), vectors[j]
                for c in range(len(query)):
                    score += query[c] * vector[c]
                if score > heap_scores[0]:
                    _replace_worst(heap_rows, heap_scores, len(heap_rows), rows[j], score)


@kernel
def sort_heaps(best: Ints, scores: Floats) -> None:
    """Best first, and the lower row first among equals."""
    for q in range(len(best)):
        for last in range(best.shape[1] - 1, 0, -1):
            row, score = best[q, last], scores[q, last]
            best[q, last], scores[q, last] = best[q, 0], scores[q, 0]
            _replace_worst(best[q], scores[q], last, row, score)
