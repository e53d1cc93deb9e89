"""Sampling a row's own neighbours."""

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import kernel
from hopsage.kernels.links import Links, choose, edge_row, locate, neighbor, weight_at
from hopsage.kernels.primitives import below, mix, prefetch

_GROUP = 64


@kernel
def draw_neighbors(
    lo: int,
    hi: int,
    links: Links,
    rows: Ints,
    degrees: Ints,
    names: Ints,
    key: int,
    replace: bool,
    weighted: bool,
    offsets: Ints,
    places: Ints,
    weights: Floats,
    edges: Ints,
) -> None:
    """Fill each row's bag from the first `degrees` of its list, by draws keyed by `names`. `edges` may be empty.

    Without replacement, a bag as long as that takes it all.
    A group of rows chooses all its entries before any is read, so that their cache misses overlap.
    """
    for first in range(lo, hi, _GROUP):
        last = min(first + _GROUP, hi)
        for r in range(first, last):
            prefetch(links.base.offsets, rows[min(r + _GROUP, hi - 1)])
            (patched, start, _), degree = locate(links, rows[r]), degrees[r]
            stream, bag, size = mix(key, names[r]), offsets[r], offsets[r + 1] - offsets[r]
            for j in range(size):
                weights[bag + j] = 1 / size
            if not replace and size == degree:
                running = links.patch.cumulative if patched else links.base.cumulative
                for j in range(size):
                    places[bag + j] = ~(start + j) if patched else start + j
                for j in range(size if weighted else 0):
                    weights[bag + j] = weight_at(links, patched, start, start + j) / running[start + size - 1]
            elif replace or weighted:
                for j in range(size):
                    places[bag + j] = choose(links, patched, start, degree, mix(stream, j), weighted)
            else:
                # One from each of `size` stretches of the list, which is turned at random: no repeats, even chances.
                turn, begin = below(mix(stream, size), degree), 0
                for j in range(size):
                    end = int((j + 1) * (degree / size) + 0.5)
                    place = turn + begin + below(mix(stream, j), end - begin)
                    place, begin = start + (place if place < degree else place - degree), end
                    prefetch(links.base.neighbors, place)
                    places[bag + j] = ~place if patched else place
        for pick in range(offsets[first], offsets[last] if len(edges) else 0):
            edges[pick] = edge_row(links, places[pick])
        for pick in range(offsets[first], offsets[last]):
            places[pick] = neighbor(links, places[pick])
