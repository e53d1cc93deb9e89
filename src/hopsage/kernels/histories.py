"""Users' lists of items: merging repeats, and choosing what a round of training will predict."""

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import below, fraction, mix, slots_for


@kernel
def total_repeats(
    lo: int, hi: int, offsets: Ints, items: Ints, weights: Floats, latest: bool, heads: Ints, totals: Floats
) -> None:
    """Point each entry at its head, the first or latest entry of its item in its list, and add its weight there.

    Each list uses only as much of the hash table as it needs, which keeps that in the cache.
    """
    table = np.empty(4 * np.diff(offsets[lo : hi + 1]).max() + 2, np.int64)
    for user in range(lo, hi):
        first, end = offsets[user], offsets[user + 1]
        size = slots_for(end - first)
        table[:size] = -1
        for step in range(end - first):
            entry = end - 1 - step if latest else first + step
            slot = below(mix(items[entry], 0), size)
            while table[slot] >= 0 and items[table[slot]] != items[entry]:
                slot = (slot + 1) & (size - 1)
            if table[slot] < 0:
                table[slot] = entry
            heads[entry] = table[slot]
            totals[table[slot]] += max(weights[entry], 1e-6)


@kernel
def damp_repeats(order: Ints, pairs: Ints, kinds: Array, amounts: Floats, weights: Floats, ceilings: Floats) -> Floats:
    """What each edge adds to the strength of its pair. `order` keeps a pair's edges together."""
    gains = np.empty(len(order), np.float32)
    totals = np.zeros(len(weights))
    strength = 0.0
    for at, edge in enumerate(order):
        if at and pairs[edge] != pairs[order[at - 1]]:
            totals[:], strength = 0, 0.0
        kind = kinds[edge]
        totals[kind] += amounts[edge]
        reached = max(strength, min(weights[kind] * np.log2(1 + totals[kind]), ceilings[kind]))
        gains[edge], strength = max(reached - strength, 1e-6), reached
    return gains


@kernel
def choose_targets(
    lo: int,
    hi: int,
    offsets: Ints,
    times: Ints,
    chances: Floats,
    key: int,
    share: float,
    most: int,
    order: Ints,
    sizes: Array,
) -> None:
    """Put each user's items in `order`, and mark about `share` of them as targets, in runs of up to `most`.

    `sizes` holds a run's length at its first place. Items of one time have no order of their own, so they are
    shuffled, and their targets go last: the rest of the basket is then history. A user's first item is no target.
    `chances`, unless empty, thins the targets out.
    """
    for user in range(lo, hi):
        first, end = offsets[user], offsets[user + 1]
        stream, run = mix(key, user), max(1, min(most, (end - first) // 5))
        shift, basket = below(mix(stream, 0), run), first
        while basket < end:
            stop = basket + 1
            while stop < end and times[stop] == times[basket]:
                stop += 1
            targets = 0
            for place in range(basket, stop):
                other = basket + below(mix(stream, 2 * (place - first) + 1), place - basket + 1)
                order[place] = order[other]
                order[other] = place
                targets += fraction(mix(stream, 2 * ((place - first + shift) // run) + 2)) < share
            sizes[max(stop - targets, first + 1) : stop] = 1
            basket = stop
        for place in range(first, end if len(chances) else first):
            sizes[place] *= fraction(mix(~stream, place - first)) < chances[order[place]]
        head = first
        for place in range(first + 1, end):
            if sizes[place] and sizes[head] and head + sizes[head] == place and sizes[head] < most:
                sizes[head] += 1
                sizes[place] = 0
            elif sizes[place]:
                head = place
