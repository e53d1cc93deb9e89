"""Keeping the best k of a stream of scores."""

from typing import Any, NamedTuple

import numpy as np

from hopsage.arrays import Floats, Ints, Mask
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import first_above, prefetch

_SLACK = 1e-5  # more than two ways of summing one product of unit vectors can differ by
_SPAN = 64
_AHEAD = 6


class Rules(NamedTuple):
    """Which rows each query's list may hold."""

    eligible: Mask
    """For all queries. Empty when every row is."""
    offsets: Ints
    banned: Ints
    """For each query, ascending."""
    groups: Ints
    """For each row, a number past all rows, which bans its whole group. Empty when there are no groups."""


@inline
def _holds(ascending: Ints, lo: int, hi: int, row: int) -> bool:
    after = first_above(ascending, lo, hi, row)
    return bool(after > lo and ascending[after - 1] == row)


@inline
def _is_banned(rules: Rules, query: int, row: int) -> bool:
    return _holds(rules.banned, rules.offsets[query], rules.offsets[query + 1], row)


@inline
def allowed(rules: Rules, query: int, row: int) -> bool:
    if len(rules.eligible) and not rules.eligible[row]:
        return False
    return not (
        _is_banned(rules, query, row) or (len(rules.groups) > 0 and _is_banned(rules, query, rules.groups[row]))
    )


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


@inline
def offer(rows: Ints, scores: Floats, row: int, score: Any) -> None:
    """To a heap that starts as rows of -1 and scores of minus infinity."""
    if _behind(scores[0], rows[0], score, row):
        _replace_worst(rows, scores, len(rows), row, score)


@inline
def product(query: Floats, vector: Floats, score: Any) -> Any:
    """Added to `score`. Every search scores a row here, so that all agree to the last digit."""
    for c in range(len(query)):
        score += query[c] * vector[c]
    return score


@inline
def offer_rows(
    rows: Ints, stale: Ints, q: int, queries: Floats, vectors: Floats, rules: Rules, best: Ints, scores: Floats
) -> None:
    """Score distinct `rows` for query `q`, and offer its heap those that are allowed and not among the sorted `stale`.

    A row of -1 is none. The rows lie all over memory, so each is fetched some turns ahead.
    """
    query, heap_rows, heap_scores, width = queries[q], best[q], scores[q], vectors.shape[1]
    for at in range(-_AHEAD, len(rows)):
        if at + _AHEAD < len(rows):
            for c in range(0, width, 16):
                prefetch(vectors, rows[at + _AHEAD] * width + c)
        if at >= 0 and rows[at] >= 0:
            row, score = rows[at], product(query, vectors[rows[at]], np.float32(0))
            if score >= heap_scores[0] and allowed(rules, q, row) and not _holds(stale, 0, len(stale), row):
                offer(heap_rows, heap_scores, row, score)


@kernel
def keep_rows(
    lists: Ints, asking: Ints, stale: Ints, queries: Floats, vectors: Floats, rules: Rules, best: Ints, scores: Floats
) -> None:
    """`offer_rows`, with one of `lists` for each of the queries `asking`."""
    for at, q in enumerate(asking):
        offer_rows(lists[at], stale, q, queries, vectors, rules, best, scores)


@kernel
def keep_best(
    rough: Floats, extra: Floats, queries: Floats, vectors: Floats, rows: Ints, rules: Rules, best: Ints, scores: Floats
) -> None:
    """Offer `vectors`, which stand for `rows`, to each query's heap. `extra`, unless empty, adds to the scores.

    `rough` is the matrix library's version of the scores, whose last digits depend on the shape of the batch. It only
    rules rows out, a span at a time; the few that pass are scored again here, the same way in any batch.
    """
    for q in range(len(queries)):
        line, query, heap_rows, heap_scores = rough[q], queries[q], best[q], scores[q]
        for start in range(0, len(rows), _SPAN):
            bar = np.float32(heap_scores[0] - _SLACK)
            passing = np.int32(0)
            span = line[start : start + _SPAN]
            for j in range(len(span)):
                passing |= np.int32(span[j] > bar)
            if not passing:
                continue
            for j in range(start, start + len(span)):
                if line[j] <= heap_scores[0] - _SLACK or not allowed(rules, q, rows[j]):
                    continue
                score = product(query, vectors[j], extra[j, q] if len(extra) else np.float32(0))
                offer(heap_rows, heap_scores, rows[j], score)


@kernel
def keep_scored(rows: Ints, found: Floats, best: Ints, scores: Floats) -> None:
    """Offer each query's heap its own rows, with the scores `found`. A row of -1 is none."""
    for q in range(len(rows)):
        heap_rows, heap_scores = best[q], scores[q]
        for at in range(rows.shape[1]):
            if rows[q, at] >= 0:
                offer(heap_rows, heap_scores, rows[q, at], found[q, at])


@inline
def sort_heap(rows: Ints, scores: Floats) -> None:
    """Best first, and the lower row first among equals."""
    for last in range(len(rows) - 1, 0, -1):
        row, score = rows[last], scores[last]
        rows[last], scores[last] = rows[0], scores[0]
        _replace_worst(rows, scores, last, row, score)


@kernel
def sort_heaps(lo: int, hi: int, best: Ints, scores: Floats) -> None:
    for q in range(lo, hi):
        sort_heap(best[q], scores[q])
