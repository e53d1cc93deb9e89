"""Number and date columns. Only a value's rank counts, so units, heavy tails and outliers do no harm."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Array, Floats
from hopsage.features.fitting import Unusable, refuse_constant

KNOTS = 256
LIMIT = 6.0  # in standard deviations: what the rare value of a nearly constant column is held to
YEAR = 365.2425  # days


@dataclass(frozen=True)
class Quantiles:
    """A number becomes its rank, a bend that sets middling ranks against extreme ones, and a flag if it is missing.

    With the bend, a linear layer can already prefer the middle of the range.
    """

    knots: Array
    """[knots]: values that occurred, increasing."""
    levels: Array
    """[curves, knots]: the outputs at each knot, with mean 0 and variance 1. Between knots they are interpolated."""
    flag_missing: bool
    """False if fitting saw no gap, since the flag's weights would then never be trained."""

    @classmethod
    def fit(cls, numbers: Array) -> Self:
        values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        present = int(counts.sum())
        if not present:
            raise Unusable("all empty")
        if len(values) == 1:
            refuse_constant(present / len(numbers))

        ranks = (np.cumsum(counts) - counts / 2) / present
        # One distinct value needs no curve, and two need no bend.
        curves = np.stack([ranks, np.cos(2 * np.pi * np.interp(ranks, ranks[[0, -1]], [0, 1]))])[: len(values) - 1]
        curves -= curves @ counts[:, None] / present
        curves /= np.sqrt(curves**2 @ counts[:, None] / present)

        kept = np.arange(len(values))
        if len(values) > KNOTS:
            kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], KNOTS)))
        return cls(values[kept], curves[:, kept].clip(-LIMIT, LIMIT), present < len(numbers))

    @property
    def width(self) -> int:
        return len(self.levels) + self.flag_missing

    def fill(self, numbers: Array, out: Floats) -> None:
        for place, levels in enumerate(self.levels):
            curve = np.interp(numbers, self.knots, levels)
            out[:, place] = np.where(np.isfinite(numbers), np.nan_to_num(curve).clip(-LIMIT, LIMIT), 0)
        if self.flag_missing:
            out[:, -1] = ~np.isfinite(numbers)


@dataclass(frozen=True)
class Calendar:
    """A date becomes a trend (its rank among the fitted dates) and a season (a point on the circle of the year)."""

    knots: Array
    levels: Array
    flag_missing: bool
    seasonal: bool
    """False if the dates span less than a year, when the season would only repeat the trend."""

    @classmethod
    def fit(cls, times: Array) -> Self:
        trend = Quantiles.fit(_days(times))
        return cls(trend.knots, trend.levels, trend.flag_missing, bool(np.ptp(trend.knots) > 0.9 * YEAR))

    @property
    def trend(self) -> Quantiles:
        return Quantiles(self.knots, self.levels, self.flag_missing)

    @property
    def width(self) -> int:
        return self.trend.width + 2 * self.seasonal

    def fill(self, times: Array, out: Floats) -> None:
        days = _days(times)
        self.trend.fill(days, out[:, : self.trend.width])
        if self.seasonal:
            angle = 2 * np.pi * days / YEAR
            out[:, -2:] = np.sqrt(2) * np.nan_to_num(np.stack([np.sin(angle), np.cos(angle)], axis=1))


def _days(times: Array) -> Array:
    """Days since 1970, with NaN for a missing time."""
    return np.asarray((times - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
