"""The forces of t-SNE (van der Maaten and Hinton, 2008)."""

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.kernels.jit import kernel


@kernel
def layout_gradient(points: Floats, near: Ints, affinities: Floats, out: Floats) -> None:
    """`points` and `out` are [2, n]. Every pair repels, in a loop over two flat arrays that the compiler vectorises."""
    x, y, total = points[0], points[1], np.float32(1e-9)
    for i in range(len(x)):
        own = push_x = push_y = np.float32(0)
        for j in range(len(x)):
            dx, dy = x[i] - x[j], y[i] - y[j]
            closeness = np.float32(1) / (np.float32(1) + dx * dx + dy * dy)
            own += closeness
            push_x += closeness * closeness * dx
            push_y += closeness * closeness * dy
        out[0, i], out[1, i], total = push_x, push_y, total + own - 1
    for i in range(len(x)):
        out[0, i], out[1, i] = -out[0, i] / total, -out[1, i] / total
    for i in range(len(x)):
        for at in range(near.shape[1]):
            j = near[i, at]
            dx, dy = x[i] - x[j], y[i] - y[j]
            pull = affinities[i, at] / (1 + dx * dx + dy * dy)
            out[0, i], out[1, i] = out[0, i] + pull * dx, out[1, i] + pull * dy
            out[0, j], out[1, j] = out[0, j] - pull * dx, out[1, j] - pull * dy


@kernel
def push_apart(points: Floats, gap: float) -> None:
    """Move each point half of the way out of those that are nearer than `gap`."""
    x, y, reach = points[0], points[1], np.float32(gap)
    for i in range(len(x)):
        move_x = move_y = np.float32(0)
        for j in range(len(x)):
            dx, dy = x[i] - x[j], y[i] - y[j]
            overlap = max(reach / np.sqrt(dx * dx + dy * dy + np.float32(1e-12)) - np.float32(1), np.float32(0))
            move_x += overlap * dx
            move_y += overlap * dy
        x[i], y[i] = x[i] + move_x / 2, y[i] + move_y / 2
