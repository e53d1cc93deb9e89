"""Choosing which of each user's items a round of training will predict."""

from hopsage.arrays import Array, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.primitives import below, fraction, mix


@kernel
def choose_targets(
    lo: int, hi: int, offsets: Ints, times: Ints, key: int, share: float, most: int, order: Ints, sizes: Array
) -> None:
    """Put each user's items in `order`, and mark about `share` of them as targets, in runs of up to `most`.

    `sizes` holds a run's length at its first place. Items of one time have no order of their own, so they are
    shuffled, and their targets go last: the rest of the basket is then history. A user's first item is no target.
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
        head = first
        for place in range(first + 1, end):
            if sizes[place] and sizes[head] and head + sizes[head] == place and sizes[head] < most:
                sizes[head] += 1
                sizes[place] = 0
            elif sizes[place]:
                head = place
