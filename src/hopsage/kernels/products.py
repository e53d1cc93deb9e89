"""Matrix products for processors with AVX-512, which read their factors in words: a float32, or two bf16 side by side.

A right factor is laid out in panels, [columns / STRIP, words down a column, STRIP]. A panel stays in a near cache while
rows go past it six at a time, whose sums fill 24 of the 32 vector registers.
"""

from typing import Any

import numpy as np

from hopsage.arrays import Array, Floats
from hopsage.kernels.jit import inline, kernel
from hopsage.kernels.primitives import prefetch
from hopsage.kernels.strips import STRIP, add_product, fetch, filled, halved, paired, read, write

_ROWS = 44 * 6
"""So many rows of the left factor meet every panel before the next ones are read."""


@kernel
def fill_panels(matrix: Array, panels: Floats) -> None:
    """In bf16, a word takes one number from each of two rows."""
    count, words, _ = panels.shape
    flat = panels.reshape(-1, STRIP)
    for word in range(words):
        for panel in range(count):
            column = panel * STRIP
            if matrix.itemsize == 4:
                strip = read(matrix, word, column)
            else:
                fetch(matrix, 2 * word + 8, column)
                fetch(matrix, 2 * word + 9, column)
                below = read(matrix, 2 * word + 1, column) if 2 * word + 1 < len(matrix) else filled(0)
                strip = paired(read(matrix, 2 * word, column), below)
            write(flat, panel * words + word, 0, strip)


@kernel
def fill_panels_across(columns: Floats, panels: Floats) -> None:
    """For a factor that is stored by column: [columns, words]."""
    for panel in range(len(panels)):
        some = columns[panel * STRIP : (panel + 1) * STRIP]
        for word in range(columns.shape[1]):
            for column in range(len(some)):
                panels[panel, word, column] = some[column, word]
            for column in range(len(some), STRIP):
                panels[panel, word, column] = 0


@kernel
def multiply(left: Floats, steps: tuple[int, int, int], panels: Floats, like: Array, out: Array) -> None:
    """`out` becomes the product. The words hold numbers of the type of `like`.

    `left` is flat, and `steps` lead through it to the next STRIP rows, the next row and the next word.
    """
    starts = np.empty(len(out) + 5, np.uint64)
    for r in range(len(starts)):
        row = min(r, len(out) - 1)
        starts[r] = row // STRIP * steps[0] + row % STRIP * steps[1]
    # While the first rows meet a panel they fetch the next, so many cache lines at each turn.
    ahead = panels.shape[1] * STRIP
    lines = ahead // 16 // (min(len(out), _ROWS) // 6 + 1)
    for lo in range(0, len(out), _ROWS):
        for panel in range(len(panels)):
            for r in range(lo, min(lo + _ROWS, len(out)), 6):
                for _ in range(0 if lo else lines):
                    prefetch(panels, ahead)
                    ahead += 16
                if out.shape[1] - panel * STRIP > STRIP // 2:
                    found = _six_rows(left, starts, r, steps[2], panels[panel], like, False)
                else:
                    found = _six_rows(left, starts, r, steps[2], panels[panel], like, True)
                for row, sums in enumerate(found, r):
                    if row < len(out):
                        write(out, row, panel * STRIP, sums)


@inline
def _six_rows(left: Floats, starts: Array, r: int, step: int, panel: Floats, like: Array, half: bool) -> Any:
    """Each call has a constant for `half`, so that the compiler drops the work on the other lanes."""
    a = b = c = d = e = f = filled(0)
    for word in range(len(panel)):
        strip, at = read(panel, word, 0), np.uint64(word * step)
        a = add_product(a, left[starts[r] + at], strip, like)
        b = add_product(b, left[starts[r + 1] + at], strip, like)
        c = add_product(c, left[starts[r + 2] + at], strip, like)
        d = add_product(d, left[starts[r + 3] + at], strip, like)
        e = add_product(e, left[starts[r + 4] + at], strip, like)
        f = add_product(f, left[starts[r + 5] + at], strip, like)
    return (halved(a), halved(b), halved(c), halved(d), halved(e), halved(f)) if half else (a, b, c, d, e, f)
