"""The blend's ranker: a weighted sum of an item's signals, plus one small hidden layer for how they interact."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Floats
from hopsage.kernels.scoring import score_signals
from hopsage.ranking.signals import SIGNALS


@dataclass(frozen=True)
class Scorer:
    direct: Floats
    """[signals]"""
    hidden: Floats
    """[signals, units]"""
    biases: Floats
    outputs: Floats
    typical: Floats
    """The signals of an average candidate, which scores 0."""

    @classmethod
    def untrained(cls) -> Self:
        direct = np.array([signal.prior for signal in SIGNALS], np.float32)
        nothing = np.zeros(0, np.float32)
        return cls(direct, np.zeros((len(SIGNALS), 0), np.float32), nothing, nothing, np.zeros_like(direct))

    def __call__(self, signals: Floats) -> Floats:
        """[..., signals] to [...]."""
        weights = self.direct, self.hidden, self.biases, self.outputs, self.typical
        return score_signals(signals.reshape(-1, len(self.typical)), *weights).reshape(signals.shape[:-1])

    def contributions(self, signals: Floats) -> Floats:
        """For one candidate. They add up to its score: a unit's rise is split as the change in its input is."""
        centred = signals - self.typical
        inputs = centred @ self.hidden
        rises = np.maximum(inputs + self.biases, 0) - np.maximum(self.biases, 0)
        slopes = np.divide(rises, inputs, out=np.zeros_like(rises), where=inputs != 0)
        return np.asarray(centred * (self.direct + self.hidden @ (slopes * self.outputs)))
