"""Exact search that reads one byte for each number.

Rounding a vector to bytes leaves an error of known length, so a product of bytes gives a ceiling on the true score.
Only rows whose ceiling reaches the kth best score are read as floats.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.lanes import BLOCK, LARGEST_QUERY_DIGIT, reaching, sums_for_four, sums_for_one
from hopsage.kernels.top import Rules, offer_rows

_ROUNDING = 1e-4  # of the product of two lengths: more than float32 loses in a score and in its ceiling
_ZERO = 128
_CHUNK = 1 << 16
_QUEUE = 2 * BLOCK


@inline
def _round(vector: Floats, digits: Array, most: int) -> tuple[np.float32, np.float32, np.float32]:
    """Fill the int8 `digits`, up to `most`. Gives what a digit is worth, and the lengths of error and vector."""
    bits, largest, error, length = vector.view(np.int32), np.int32(1 << 23), np.float32(0), np.float32(0)
    for c in range(len(vector)):  # as whole numbers, whose maximum the compiler can take in lanes
        largest = max(largest, np.int32(bits[c] & 0x7FFFFFFF))
    step = max(np.int32(largest).view(np.float32) / np.float32(most), np.float32(1e-30))
    for c in range(len(vector)):
        digit = np.rint(vector[c] / step)
        digits[c] = np.int32(digit)
        error += (vector[c] - digit * step) ** 2
        length += vector[c] ** 2
    return step, np.sqrt(error), np.sqrt(length)


@kernel
def encode(lo: int, hi: int, vectors: Floats, rows: Ints, places: Ints, codes: Array, measures: Floats) -> None:
    """Write `rows` of `vectors` at `places`."""
    digits = np.zeros(4 * codes.shape[1], np.int8)
    fours = digits.view(np.uint32)
    out = codes.reshape(-1).view(np.uint32).reshape(codes.shape[:3])
    for at in range(lo, hi):
        place = places[at]
        measures[0, place], measures[1, place], measures[2, place] = _round(vectors[rows[at]], digits, 127)
        for c in range(len(fours)):
            out[place // BLOCK, c, place % BLOCK] = fours[c] ^ np.uint32(_ZERO * 0x01010101)


@inline
def _likely_bar(ceilings: Floats, k: int, maxima: Floats) -> np.float32:
    """A value that a few more than `k` ceilings reach. It only sets the order of work, so it need not be right."""
    maxima[:] = -np.inf
    for start in range(0, len(ceilings), len(maxima)):
        span = ceilings[start : start + len(maxima)]
        for j in range(len(span)):
            maxima[j] = span[j] if span[j] > maxima[j] else maxima[j]
    low, high = np.float32(-1), np.float32(1.25)
    for _ in range(12):
        middle, count = (low + high) * np.float32(0.5), np.int32(0)
        for j in range(len(maxima)):
            count = np.int32(count + np.int32(maxima[j] >= middle))
        low, high = (middle, high) if count >= k else (low, middle)
    return low


@kernel
def scan(
    lo: int,
    hi: int,
    queries: Floats,
    vectors: Floats,
    codes: Array,
    measures: Floats,
    count: int,
    rows: Ints,
    stale: Ints,
    rules: Rules,
    best: Ints,
    scores: Floats,
) -> None:
    """Offer each query's heap the rows that `count` codes stand for: `rows`, or if that is empty, their own places."""
    asked, size = hi - lo, min(_CHUNK, len(codes) * BLOCK)
    digits = np.zeros((asked, codes.shape[1], 4), np.int8)
    own = np.empty((asked, 4), np.float32)
    for q in range(asked):
        own[q, 0], own[q, 1], own[q, 2] = _round(queries[lo + q], digits[q].reshape(-1), LARGEST_QUERY_DIGIT)
    sums, ceilings = np.empty((asked, size + 16), np.int32), np.empty(size, np.float32)
    maxima = np.empty(BLOCK * (2 + best.shape[1] // 16), np.float32)
    queue = np.empty(_QUEUE, np.int64)
    for start in range(0, count, _CHUNK):
        filled = min(_CHUNK, count - start)
        for at in range(0, filled, BLOCK):
            for q in range(0, asked - 3, 4):
                sums_for_four(codes, (start + at) // BLOCK, digits, q, sums, at)
            for q in range(asked - asked % 4, asked):
                sums_for_one(codes, (start + at) // BLOCK, digits, q, sums, at)
        steps, errors, lengths = measures[0, start:], measures[1, start:], measures[2, start:]
        for q in range(asked):
            line, zero, heap_scores = sums[q], np.int32(_ZERO * digits[q].sum()), scores[lo + q]
            step = own[q, 0]
            by_error = own[q, 2] + own[q, 1]
            by_length = own[q, 1] + np.float32(_ROUNDING) * own[q, 2]
            for j in range(filled):
                rough = np.float32(np.int32(line[j] - zero)) * step * steps[j]
                ceilings[j] = rough + errors[j] * by_error + lengths[j] * by_length
            ceilings[filled:] = np.nan  # which reaches no bar
            if len(rules.eligible) and not len(rows):
                eligible = rules.eligible[start:]
                for j in range(filled):
                    ceilings[j] = ceilings[j] if eligible[j] else np.float32(np.nan)
            # The likely rows go first, and leave the heap so high that few others need reading.
            for bar in (_likely_bar(ceilings[:filled], best.shape[1], maxima), np.float32(-np.inf)):
                waiting = 0
                for at in range(0, filled, BLOCK):
                    hits = reaching(ceilings, at, max(bar, heap_scores[0]))
                    while hits:
                        place = at + np.int64(trailing_zeros(hits))
                        queue[waiting] = rows[start + place] if len(rows) else start + place
                        ceilings[place] = np.nan
                        waiting, hits = waiting + 1, hits & (hits - np.uint64(1))
                    if waiting >= BLOCK // 2 or at + BLOCK >= filled:
                        offer_rows(queue[:waiting], stale, lo + q, queries, vectors, rules, best, scores)
                        waiting = 0
