"""The blend's scorer. The matrix library's last digits would depend on the batch and on its threads."""

import numpy as np

from hopsage.arrays import Floats
from hopsage.kernels.jit import inline, kernel

_TILE = 64
"""Candidates are scored side by side, one in each lane. A last tile is as wide, so no score depends on its place."""


@kernel
def score_signals(
    signals: Floats, direct: Floats, hidden: Floats, biases: Floats, outputs: Floats, typical: Floats
) -> Floats:
    """For [candidates, signals]. A typical candidate scores 0."""
    scores = np.empty(len(signals) + _TILE, np.float32)
    centred = np.zeros((len(typical), _TILE), np.float32)
    units = np.empty(_TILE, np.float32)
    for start in range(0, len(signals), _TILE):
        tile = scores[start : start + _TILE]
        for lane, row in enumerate(signals[start : start + _TILE]):
            for signal in range(len(typical)):
                centred[signal, lane] = row[signal] - typical[signal]
        _weighted_sums(centred, direct, np.float32(0), tile)
        for unit, bias in enumerate(biases):
            _weighted_sums(centred, hidden[:, unit], bias, units)
            for lane in range(_TILE):
                tile[lane] += (max(units[lane], np.float32(0)) - max(bias, np.float32(0))) * outputs[unit]
    return scores[: len(signals)]


@inline
def _weighted_sums(centred: Floats, weights: Floats, start: np.float32, sums: Floats) -> None:
    sums[:] = start
    for signal in range(len(weights)):
        weight, values = weights[signal], centred[signal]
        for lane in range(_TILE):
            sums[lane] += weight * values[lane]
