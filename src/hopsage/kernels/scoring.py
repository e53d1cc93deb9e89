"""The blend's scorer. The matrix library's last digits would depend on the batch and on its threads."""

import numpy as np

from hopsage.arrays import Floats
from hopsage.kernels.jit import kernel


@kernel
def score_signals(
    signals: Floats, direct: Floats, hidden: Floats, biases: Floats, outputs: Floats, typical: Floats
) -> Floats:
    """For [candidates, signals]. A typical candidate scores 0."""
    scores, units = np.empty(len(signals), np.float32), np.empty(len(biases), np.float32)
    for row in range(len(signals)):
        score = np.float32(0)
        for unit in range(len(units)):
            units[unit] = biases[unit]
        for signal in range(len(typical)):
            value, weights = signals[row, signal] - typical[signal], hidden[signal]
            score += value * direct[signal]
            for unit in range(len(units)):
                units[unit] += value * weights[unit]
        for unit in range(len(units)):
            score += (max(units[unit], np.float32(0)) - max(biases[unit], np.float32(0))) * outputs[unit]
        scores[row] = score
    return scores
