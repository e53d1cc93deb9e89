"""What a user's own features say they will like, before they have done anything."""

from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Floats
from hopsage.features.matrix import Features
from hopsage.ranking.queries import pooled
from hopsage.sampling.block import Bags


@dataclass(frozen=True)
class Profile:
    """It gives a vector whose product with an item's is how much likelier, in log-odds, such a user is to want it."""

    numbers: Floats
    """[dense features, width]"""
    tokens: Floats
    bias: Floats
    mixer: Floats
    """[width, width]: a hidden layer, through which features can matter together."""

    def __call__(self, features: Features) -> Floats:
        words = pooled(Bags(features.offsets, features.tokens, features.weights), self.tokens)
        summed = features.dense @ self.numbers + words
        return np.asarray(summed + np.maximum(summed + self.bias, 0) @ self.mixer, np.float32)
