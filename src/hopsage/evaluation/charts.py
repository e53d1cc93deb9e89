"""The geometry of the report's charts. The page draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Array

_WIDTH, _HEIGHT = 300, 130


@dataclass(frozen=True)
class Chart:
    points: str
    across: list[tuple[float, str]]
    """The position and label of each tick."""
    up: list[tuple[float, str]]


def line_chart(x: Sequence[float] | None, y: Sequence[float]) -> Chart:
    """With no `x`, the values are those of even bins from -1 to 1."""
    xs = np.linspace(-1, 1, 2 * len(y) + 1)[1::2] if x is None else np.array(x, np.float64)
    across, up = _ticks(-1, 1) if x is None else _ticks(0, xs.max()), _ticks(min(y), max(y))

    def placed(values: Array, ticks: Array, start: int, end: int) -> Array:
        return np.interp(values, ticks[[0, -1]], [start, end]).round(1)

    def labelled(ticks: Array, start: int, end: int) -> list[tuple[float, str]]:
        return [(at, f"{tick:,.6g}") for at, tick in zip(placed(ticks, ticks, start, end).tolist(), ticks, strict=True)]

    points = zip(placed(xs, across, 0, _WIDTH), placed(np.array(y), up, _HEIGHT, 0), strict=True)
    return Chart(" ".join(f"{a},{b}" for a, b in points), labelled(across, 0, _WIDTH), labelled(up, _HEIGHT, 0))


def _ticks(low: float, high: float) -> Array:
    """A few round numbers that span a range."""
    rough = max(high - low, 1e-3) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step)
    return np.asarray(np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step)
