"""New lists for the few rows that a change touches."""

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.links import Links, Lists, locate
from hopsage.kernels.primitives import first_above, slot_of


@kernel
def merge_lists(
    links: Links, rows: Ints, added: Lists, removed: Ints, times: Ints, weights: Floats, out: Lists
) -> None:
    """Each row's list without the ascending edge rows `removed`, and with its list in `added`, in time order.

    New edges are usually the latest, so merging from the back reads few times and weights, even of a hub.
    """
    for at, row in enumerate(rows):
        patched, start, degree = locate(links, row)
        old, first = links.patch if patched else links.base, out.offsets[at]
        end = intact = first
        for place in range(start, start + degree):
            after = first_above(removed, 0, len(removed), old.edges[place])
            if after == 0 or removed[after - 1] != old.edges[place]:
                out.neighbors[end], out.edges[end], end = old.neighbors[place], old.edges[place], end + 1
                intact += intact - first == place - start
        free = out.offsets[at + 1] = end + added.offsets[at + 1] - added.offsets[at]
        for new in range(added.offsets[at + 1] - 1, added.offsets[at] - 1, -1):
            while len(times) and end > first and times[out.edges[end - 1]] > times[added.edges[new]]:
                end, free = end - 1, free - 1
                out.neighbors[free], out.edges[free] = out.neighbors[end], out.edges[end]
            free -= 1
            out.neighbors[free], out.edges[free] = added.neighbors[new], added.edges[new]
        for place in range(first, out.offsets[at + 1] if len(weights) else first):
            if place < min(intact, end):
                out.cumulative[place] = old.cumulative[start + place - first]
            else:
                out.cumulative[place] = weights[out.edges[place]] + (out.cumulative[place - 1] if place > first else 0)


@kernel
def enter_rows(rows: Ints, lists: Ints, patched: Ints, latest: Ints) -> None:
    """A row of -1 is none."""
    for at in np.flatnonzero(rows >= 0):
        slot = slot_of(patched, len(patched), rows[at])
        patched[slot], latest[slot] = rows[at], lists[at]
