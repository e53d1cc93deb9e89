"""Where walks from a history lead: to the users who share its items, and on to what else they have.

The chances are added up, not sampled, so they have no noise. Budgets bound the cost of a query in any graph.
"""

from typing import NamedTuple

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.links import Links, locate, neighbor, weight_at
from hopsage.kernels.primitives import prefetch, slot_of, slots_for
from hopsage.kernels.top import Rules, allowed, offer, sort_heap

TRAILS = 8
"""What is added up for each item. The last counts its users, and rounds the rest up to one vector register."""
WALK, RECENT_WALK, SIMILAR, SHARED, LATER, NEXT, BEFORE, USERS = range(TRAILS)

_GIVEN = -2
_FLOOR = np.float32(1e-20)  # keeps a fading sum out of the slow denormal range


class Met(NamedTuple):
    """The rows that a query has met, numbered in that order. It is emptied after each query, and stays in the cache."""

    table: Array
    numbers: Array
    """For each slot of `table`."""
    slots: Array
    stamps: Array
    """For each row, who counted it last, so that a repeated edge counts once."""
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
    users, met = _room_for(links, glances + most, 1), _room_for(links, entries + longest + most, TRAILS)
    peers, likeness = np.empty(most_users, np.int64), np.empty(most_users, np.float32)
    line, gains = np.empty(longest, np.int32), np.zeros(TRAILS, np.float32)
    scores, shares = np.empty(items.shape[1] - given, np.float32), np.ones(len(met.slots) * graded, np.float32)
    for q in range(len(items)):
        own, passed, candidates = history[offsets[q] : offsets[q + 1]], weights[offsets[q] : offsets[q + 1]], items[q]
        _choose_peers(links, own, passed, glances, graded, users, peers, likeness)
        found, left = 0, entries
        for item in own:
            found = _meet(met, item, found)[1]
        for peer in range(len(peers)):
            if peers[peer] < 0 or left <= 0:
                break
            _, start, degree = locate(links, max(peers[min(peer + 2, len(peers) - 1)], 0))
            for at in range(start, start + min(degree, 64), 16):
                prefetch(links.base.neighbors, at)
            patched, start, degree = locate(links, peers[peer])
            length, left = 0, left - min(degree, longest)
            for at in range(start + max(0, degree - longest), start + degree):
                number, found = _meet(met, neighbor(links, ~at if patched else at), found)
                if met.stamps[number] != peer:
                    met.stamps[number], line[length], length = peer, number, length + 1
                    if graded:
                        shares[number] = 0
                if graded:
                    shares[number] += weight_at(links, patched, start, at)
            _credit(line[:length], shares, passed, gains, met.totals)
        _propose(met, found, range(len(own) - returning, len(own)), rules, q, candidates, scores)
        for at in range(len(candidates)):
            slot = slot_of(met.table, len(met.table), candidates[at])
            for trail in range(TRAILS):
                out[q, at, trail] = met.totals[met.numbers[slot], trail] if met.table[slot] >= 0 else 0
        for slot in met.slots[:found]:
            met.table[slot] = -1


@kernel
def _room_for(links: Links, rows: int, width: int) -> Met:
    size = slots_for(rows)
    numbers, slots, stamps = np.empty(size, np.int32), np.empty(rows, np.int32), np.empty(rows, np.int32)
    return Met(
        np.full(size, -1, links.base.neighbors.dtype), numbers, slots, stamps, np.empty((rows, width), np.float32)
    )


@inline
def _meet(met: Met, row: int, found: int) -> tuple[int, int]:
    """The row's number, and how many rows have now been met."""
    slot = slot_of(met.table, len(met.table), row)
    if met.table[slot] < 0:
        met.table[slot], met.numbers[slot], met.slots[found], met.stamps[found] = row, found, slot, -1
        for column in range(met.totals.shape[1]):
            met.totals[found, column] = 0
        found += 1
    return met.numbers[slot], found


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
            number, found = _meet(met, user, found)
            if graded:
                met.totals[number, 0] += passed[pick, 3] * weight_at(links, patched, start, at)
            elif met.stamps[number] != pick:
                met.totals[number, 0], met.stamps[number] = met.totals[number, 0] + passed[pick, 3], pick
    peers[:], scores[:] = -1, -np.inf
    for number in range(found):
        user, met.table[met.slots[number]] = met.table[met.slots[number]], -1
        offer(peers, scores, user, met.totals[number, 0] / np.sqrt(np.float32(locate(links, user)[2])))
    sort_heap(peers, scores)


@inline
def _share(shares: Floats, number: int) -> np.float32:
    return shares[number] if len(shares) else np.float32(1)


@inline
def _credit(line: Array, shares: Floats, passed: Floats, gains: Floats, totals: Floats) -> None:
    """To each item in one user's list, for the history items in it. Those have the first numbers."""
    gains[:], fading, fading_fast, size = 0, np.float32(0), np.float32(0), np.float32(0)
    for at in range(len(line) - 1, -1, -1):
        share = _share(shares, line[at])
        totals[line[at], BEFORE] += share * fading
        fading, size = fading * np.float32(0.8) + _FLOOR, size + share
        if line[at] < len(passed):
            fading += share * passed[line[at], 1]
            for trail in range(4):
                gains[trail] += share * passed[line[at], trail]
    gains[WALK], gains[RECENT_WALK] = gains[WALK] / size, gains[RECENT_WALK] / size
    gains[SIMILAR], gains[USERS], fading = (gains[SIMILAR] ** 2 / size) ** 2, 1, np.float32(0)
    for number in line:
        share = _share(shares, number)
        for trail in range(TRAILS):
            totals[number, trail] += share * gains[trail]
        totals[number, LATER] += share * fading
        totals[number, NEXT] += share * fading_fast
        fading, fading_fast = fading * np.float32(0.92) + _FLOOR, fading_fast * np.float32(0.6) + _FLOOR
        if number < len(passed):
            fading, fading_fast = fading + share * passed[number, 1], fading_fast + share * passed[number, 4]


@inline
def _propose(met: Met, found: int, first: range, rules: Rules, query: int, candidates: Ints, scores: Floats) -> None:
    """Into the last `len(scores)` candidates. The numbers in `first` go before all others."""
    given = len(candidates) - len(scores)
    for item in candidates[:given]:
        slot = slot_of(met.table, len(met.table), item)
        if met.table[slot] >= 0:
            met.stamps[met.numbers[slot]] = _GIVEN
    candidates[given:], scores[:] = -1, -np.inf
    for number in range(found if len(scores) else 0):
        score = met.totals[number, WALK] + met.totals[number, RECENT_WALK] + np.float32(0.1) * met.totals[number, LATER]
        score += np.float32(1e3 * (first.start <= number < first.stop))
        if score >= scores[0] and met.stamps[number] != _GIVEN and allowed(rules, query, met.table[met.slots[number]]):
            offer(candidates[given:], scores, met.table[met.slots[number]], score)
