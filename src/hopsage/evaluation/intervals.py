"""95% confidence intervals."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from hopsage.arrays import Array, Ints
from hopsage.sampling.keys import generator

RESAMPLES = 100
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, error: float) -> Self:
        return cls(value, max(0.0, value - _Z * error), min(1.0, value + _Z * error))

    @classmethod
    def mean_of(cls, cases: Array) -> Self:
        """Wilson's interval, at the number of yes-or-no cases that would be as precise. It holds near 0 and 1 too."""
        mean, variance = float(cases.mean()), float(cases.var())
        count = len(cases) * (mean * (1 - mean) / variance if variance > 1e-12 else 1)
        centre, pull = mean + _Z**2 / (2 * count), 1 + _Z**2 / count
        reach = _Z * np.sqrt(max(mean * (1 - mean), 0) / count + _Z**2 / (4 * count**2))
        low, high = np.clip((centre - reach) / pull, 0, mean), np.clip((centre + reach) / pull, mean, 1)
        return cls(mean, float(low), float(high))


def resampled_table(
    methods: Mapping[str, Array], measures: Mapping[str, Callable[[Array, Ints], float]], seed: int
) -> pd.DataFrame:
    """A row for each method and measure. A measure takes a method's answers to some cases, and which those are."""
    rows = []
    for method, answers in methods.items():
        random, cases = generator(seed, "intervals"), np.arange(len(answers))
        draws = (cases, *(random.choice(cases, len(cases)) for _ in range(RESAMPLES)))
        figures = np.array([[measure(answers[some], some) for measure in measures.values()] for some in draws])
        lows, highs = np.quantile(figures[1:], [0.025, 0.975], 0)
        for name, value, low, high in zip(measures, figures[0], lows, highs, strict=True):
            estimate = Estimate(value, min(low, value), max(high, value))
            rows.append({"method": method, "measure": name} | asdict(estimate))
    return pd.DataFrame(rows)
