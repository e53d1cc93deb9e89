"""Clocks that every side shares."""

from math import inf
from statistics import median
from time import perf_counter

ENOUGH = 0.6
"""Seconds to go on repeating for."""


def timed(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def typical(work, warm_up=None, *, least=1, to_beat=inf):
    """Median seconds, after a run of `warm_up` or of the work itself. Work that has clearly lost is not repeated."""
    (warm_up or work)()
    seconds = [timed(work)]
    while (len(seconds) < least or sum(seconds) < ENOUGH) and min(seconds) < 2 * to_beat:
        seconds.append(timed(work))
    return median(seconds)
