"""Hash buckets as the terms of a text search, and the Weak AND operator over them (Broder and others, 2003)."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import first_above
from hopsage.kernels.top import offer, product

_FLIPS = 3
_DOUBT = 0.4
"""A neighbour is likely to be across a plane if the query is within this many standard deviations of it."""
_END = 1 << 62


@kernel
def keys_of(sides: Floats) -> Ints:
    """From which side of each plane a row is on, [rows, tables, bits], its bucket in each table: [tables, rows]."""
    keys = np.empty((sides.shape[1], len(sides)), np.int64)
    for row in range(len(sides)):
        for table in range(sides.shape[1]):
            key = np.int64(0)
            for bit in range(sides.shape[2]):
                key |= np.int64(sides[row, table, bit] > 0) << bit
            keys[table, row] = key
    return keys


@kernel
def invert(lo: int, hi: int, keys: Array, offsets: Ints, postings: Array) -> None:
    """For each table, each bucket's rows, ascending. `offsets` starts as zeros."""
    for table in range(lo, hi):
        for key in keys[table]:
            offsets[table, key + 1] += 1
        ends = np.cumsum(offsets[table])
        offsets[table] = ends
        for row, key in enumerate(keys[table]):
            postings[table, ends[key]] = row
            ends[key] += 1


@inline
def _weak_and(postings: Array, at: Ints, ends: Ints, weights: Floats, line: Ints, best: Ints, scores: Floats) -> None:
    """Keep the rows whose terms weigh most, and skip every row that cannot beat the worst one kept.

    Term `t` has the postings from `at[t]` to `ends[t]`. `line` is room for the terms, in the order of their next rows.
    """
    count, moved, target = len(at), len(at), 0
    terms, heads = line[0], line[1]
    for term in range(count):
        terms[term] = term
    while True:
        for place in range(moved - 1, -1, -1):  # these terms skip to the target, and fall back into line
            term, reach = terms[place], 1
            while at[term] + reach < ends[term] and postings[at[term] + reach] < target:
                reach *= 2
            at[term] = first_above(postings, at[term], min(at[term] + reach, ends[term]), target - 1)
            head, to = postings[at[term]] if at[term] < ends[term] else _END, place
            while to + 1 < count and heads[to + 1] < head:
                terms[to], heads[to] = terms[to + 1], heads[to + 1]
                to += 1
            terms[to], heads[to] = term, head
        moved, weight = 0, np.float32(0)
        while moved < count and (moved == 0 or weight <= scores[0] or heads[moved] == heads[moved - 1]):
            weight, moved = weight + weights[terms[moved]], moved + 1
        target = heads[moved - 1]  # the pivot: no earlier row is in terms enough
        if target == _END or weight <= scores[0]:
            return
        if heads[0] == target:
            offer(best, scores, target, weight)
            target += 1


@kernel
def heaviest(postings: Array, starts: Ints, ends: Ints, weights: Floats, best: Ints) -> None:
    """Fill `best`, in no order, with the rows whose terms weigh most together. -1 is none."""
    best[:] = -1
    scores = np.full(len(best), -np.inf, np.float32)
    line = np.empty((2, len(starts)), np.int64)
    _weak_and(postings, starts.copy(), ends, weights, line, best, scores)


@kernel
def terms_of(query: Floats, planes: Floats, offsets: Ints, rows: int) -> tuple[Ints, Ints, Floats]:
    """In each table, the query's bucket and those across the nearest planes: their starts, ends and weights."""
    tables, bits = planes.shape[:2]
    starts = np.empty(tables * (1 + _FLIPS), np.int64)
    ends = np.empty(tables * (1 + _FLIPS), np.int64)
    weights, gaps = np.empty(len(starts), np.float32), np.empty(bits, np.float32)
    doubt = _DOUBT * np.sqrt(product(query, query, np.float32(0))) + 1e-30
    for table in range(tables):
        key = np.int64(0)
        for bit in range(bits):
            side = product(query, planes[table, bit], np.float32(0))
            key, gaps[bit] = key | np.int64(side > 0) << bit, abs(side)
        bucket, weight = key, 1.0
        for term in range(table * (1 + _FLIPS), (table + 1) * (1 + _FLIPS)):
            starts[term] = table * rows + offsets[table, bucket]
            ends[term] = table * rows + offsets[table, bucket + 1]
            weights[term] = np.ceil(256 * weight)  # whole, so that sums are the same in any order
            nearest = np.argmin(gaps)
            bucket, weight, gaps[nearest] = key ^ 1 << nearest, np.exp(-gaps[nearest] / doubt), np.inf
    return starts, ends, weights
