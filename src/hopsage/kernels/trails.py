"""Where walks from a history lead: to the users who share its items, and on to what else they have.

The chances are added up, not sampled, so they have no noise. Budgets bound the cost of a query in any graph. The inner
loops have no branch that is hard to predict, and unsigned indices, which Numba need not test for wrapping round.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.links import Links, locate, neighbor, weight_at
from hopsage.kernels.primitives import prefetch, slots_for
from hopsage.kernels.top import Rules, allowed, offer, sort_heap

TRAILS = 8
"""What is added up for each item. The last counts its users, and rounds the rest up to one vector register."""
WALK, RECENT_WALK, SIMILAR, SHARED, LATER, NEXT, BEFORE, USERS = range(TRAILS)

_ROW, _NUMBER, _STAMP = range(3)
_GIVEN = -2
_FLOOR = np.float32(1e-20)  # keeps a fading sum out of the slow denormal range


class Met(NamedTuple):
    """The rows that a query has met, numbered in that order. It is emptied after each query, and stays in the cache."""

    table: Array
    """In each slot: a row, its number, and who counted it last, so that a repeated edge counts once. Or -1s."""
    slots: Array
    totals: Floats


@kernel
def follow_trails(
    links: Links,
    offsets: Ints,
    history: Ints,
    weights: Floats,
    budgets: tuple[int, int, int, int],
    manner: tuple[bool, int],
    rules: Rules,
    items: Ints,
    given: int,
    out: Floats,
) -> None:
    """Fill each query's `items` past the `given` ones with those that it reaches most, and `out` with their trails.

    `weights` is [history items, 5]: what each passes on to WALK, RECENT_WALK (and LATER and BEFORE), SIMILAR, SHARED
    and NEXT. `manner` says whether edges count by their weights, and how many of the history's latest items go first.
    """
    glances, most_users, entries, longest = budgets
    (graded, returning), most = manner, np.diff(offsets).max()
    users = _room_for(links, glances + most, 1)
    met = _room_for(links, entries + longest + most, TRAILS)
    peers, likeness = np.empty(most_users, np.int64), np.empty(most_users, np.float32)
    line, befores = np.empty(longest + 1, np.uint32), np.empty(longest, np.float32)
    scores = np.empty(items.shape[1] - given, np.float32)
    shares = np.ones(len(met.slots) * graded, np.float32)
    for q in range(len(items)):
        own, candidates = history[offsets[q] : offsets[q + 1]], items[q]
        passed = np.vstack((weights[offsets[q] : offsets[q + 1]], np.zeros_like(weights[:1])))
        _choose_peers(links, own, passed, glances, graded, users, peers, likeness)
        found, left = 0, entries
        for item in own:
            found = _meet(met, item, -1, found)[2]
        for peer in range(len(peers)):
            if peers[peer] < 0 or left <= 0:
                break
            _, start, degree = locate(links, max(peers[min(peer + 2, len(peers) - 1)], 0))
            for at in range(start, start + min(degree, 64), 16):
                prefetch(links.base.neighbors, at)
            patched, start, degree = locate(links, peers[peer])
            length, left = 0, left - min(degree, longest)
            neighbors = links.patch.neighbors if patched else links.base.neighbors
            for at in range(start + max(0, degree - longest), start + degree):
                number, is_first, found = _meet(met, neighbors[np.uint64(at)], peer, found)
                line[np.uint64(length)], length = number, length + is_first
                if graded:
                    shares[number] = (0 if is_first else shares[number]) + weight_at(links, patched, start, at)
            _credit(line[:length], shares, passed, befores, met.totals)
        _propose(met, found, range(len(own) - returning, len(own)), rules, q, candidates, scores)
        for at, item in enumerate(candidates):
            number = met.table[_slot(met, item), _NUMBER] if item >= 0 else -1
            for trail in range(TRAILS):
                out[q, at, trail] = met.totals[number, trail] if number >= 0 else 0
        _forget(met, found)


@kernel
def _room_for(links: Links, rows: int, width: int) -> Met:
    rows = min(rows, len(links.base.offsets))
    table = np.full((slots_for(rows), 3), -1, links.base.neighbors.dtype)
    return Met(table, np.empty(rows + 1, np.uint32), np.zeros((rows, width), np.float32))


@inline
def _slot(met: Met, row: int) -> Any:
    """A row's first try is its own low bits, so in a graph that is smaller than the table, no two rows collide."""
    last = np.uint64(len(met.table) - 1)
    slot = np.uint64(row) & last
    while met.table[slot, _ROW] ^ row > 0:  # neither this row nor empty
        slot = (slot + (np.uint64(row) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) | np.uint64(1))) & last
    return slot


@inline
def _meet(met: Met, row: int, stamp: int, found: int) -> tuple[Any, bool, int]:
    """The row's number, whether `stamp` counts it for the first time, and how many rows have now been met."""
    slot = _slot(met, row)
    number = min(np.uint32(met.table[slot, _NUMBER]), np.uint32(found))
    is_first = met.table[slot, _STAMP] != stamp
    met.table[slot, _ROW], met.table[slot, _NUMBER], met.table[slot, _STAMP] = row, number, stamp
    met.slots[np.uint64(found)] = slot
    return number, is_first, found + (number == found)


@inline
def _forget(met: Met, found: int) -> None:
    for number, slot in enumerate(met.slots[:found]):
        met.table[slot, _ROW] = met.table[slot, _NUMBER] = met.table[slot, _STAMP] = -1
        for column in range(met.totals.shape[1]):
            met.totals[number, column] = 0


@inline
def _choose_peers(
    links: Links, own: Ints, passed: Floats, glances: int, graded: bool, met: Met, peers: Ints, scores: Floats
) -> None:
    """The users most like the history, best first, among the latest users of each of its items."""
    found = 0
    for pick in range(len(own)):
        patched, start, degree = locate(links, own[pick])
        read = min(degree, max(1, glances // (len(own) - pick)))
        glances -= read
        for at in range(start + degree - read, start + degree):
            user = neighbor(links, ~at if patched else at)
            prefetch(links.base.offsets, user)
            number, is_first, found = _meet(met, user, pick, found)
            if graded:
                met.totals[number, 0] += passed[pick, 3] * weight_at(links, patched, start, at)
            elif is_first:
                met.totals[number, 0] += passed[pick, 3]
    peers[:], scores[:] = -1, -np.inf
    for number in range(found):
        user = met.table[met.slots[number], _ROW]
        offer(peers, scores, user, met.totals[number, 0] / np.sqrt(np.float32(locate(links, user)[2])))
    sort_heap(peers, scores)
    _forget(met, found)


@inline
def _share(shares: Floats, number: int) -> np.float32:
    return shares[number] if len(shares) else np.float32(1)


@inline
def _credit(line: Array, shares: Floats, passed: Floats, befores: Floats, totals: Floats) -> None:
    """To each item in one user's list, for the history items in it.

    Those have the first numbers. All others read the last row of `passed`, which is zeros.
    """
    walk = recent = similar = shared = before = later = following = size = np.float32(0)
    other = np.uint32(len(passed) - 1)
    for at in range(len(line) - 1, -1, -1):
        number, befores[np.uint64(at)] = line[np.uint64(at)], before
        share, pick = _share(shares, number), min(number, other)
        before, size = before * np.float32(0.8) + _FLOOR + share * passed[pick, 1], size + share
        walk += share * passed[pick, 0]
        recent += share * passed[pick, 1]
        similar += share * passed[pick, 2]
        shared += share * passed[pick, 3]
    walk, recent, similar = walk / size, recent / size, (similar**2 / size) ** 2
    for at, number in enumerate(line):
        share, pick = _share(shares, number), min(number, other)
        gains = walk, recent, similar, shared, later, following, befores[np.uint64(at)], np.float32(1)
        _add_scaled(totals, number, share, gains)
        later = later * np.float32(0.92) + _FLOOR + share * passed[pick, 1]
        following = following * np.float32(0.6) + _FLOOR + share * passed[pick, 4]


@intrinsic
def _add_scaled(_: Any, totals: Any, number: Any, share: Any, gains: Any) -> Any:
    """`totals[number] += share * gains` in one register, which the compiler does not make of a loop."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(ir.FloatType(), TRAILS)
        rows = builder.bitcast(context.make_array(totals)(context, builder, args[0]).data, kind.as_pointer())
        address, shares, vector = builder.gep(rows, [args[1]]), kind(None), kind(None)
        for lane, gain in enumerate(cgutils.unpack_tuple(builder, args[3])):
            shares = builder.insert_element(shares, args[2], cgutils.int32_t(lane))
            vector = builder.insert_element(vector, gain, cgutils.int32_t(lane))
        builder.store(builder.fadd(builder.load(address, align=4), builder.fmul(shares, vector)), address, align=4)

    return types.void(totals, types.int64, types.float32, types.UniTuple(types.float32, TRAILS)), emit


@inline
def _propose(met: Met, found: int, first: range, rules: Rules, query: int, candidates: Ints, scores: Floats) -> None:
    """Into the last `len(scores)` candidates. The numbers in `first` go before all others."""
    given = len(candidates) - len(scores)
    for item in candidates[:given]:
        if item >= 0 and met.table[_slot(met, item), _ROW] >= 0:
            met.table[_slot(met, item), _STAMP] = _GIVEN
    candidates[given:], scores[:] = -1, -np.inf
    for number in range(found if len(scores) else 0):
        score = met.totals[number, WALK] + met.totals[number, RECENT_WALK] + np.float32(0.1) * met.totals[number, LATER]
        score += np.float32(1e3 * (first.start <= number < first.stop))
        if score >= scores[0] and met.table[met.slots[number], _STAMP] != _GIVEN:
            item = met.table[met.slots[number], _ROW]
            if allowed(rules, query, item):
                offer(candidates[given:], scores, item, score)
