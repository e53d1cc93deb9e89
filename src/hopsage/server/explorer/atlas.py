"""The map: a sample of the vectors on a plane, and a place on it for any other."""

import threading
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats
from hopsage.server.explorer.cards import Deck
from hopsage.server.explorer.layout import laid_out

MOST_POINTS = 2500


@dataclass(frozen=True)
class Map:
    space: str
    ids: pa.Array
    vectors: Floats
    points: Floats
    among: int
    """The nodes that it is a sample of."""

    @classmethod
    def of(cls, deck: Deck) -> Self:
        """Half of a sample is the busiest nodes, which lists mostly hold, and half is drawn at random."""
        present, busiest = deck.present(), deck.busiest(MOST_POINTS // 2)
        others = np.random.default_rng(0).permutation(np.setdiff1d(present, busiest))[: MOST_POINTS // 2]
        places = np.r_[busiest, others]
        vectors = deck.vectors(places) if len(places) else np.empty((0, 0), np.float32)
        return cls(
            deck.model.trained.lineage.space, deck.nodes.ids.take(places), vectors, laid_out(vectors), len(present)
        )

    def place(self, vectors: Floats) -> Floats:
        """That of the nearest vector in the sample."""
        return np.asarray(self.points[(vectors @ self.vectors.T).argmax(1)])


class Atlas:
    """A map takes a second or two, so it is kept until the vector space changes or its type has grown by a tenth."""

    def __init__(self) -> None:
        self._drawing = threading.Lock()
        self._maps: dict[str, Map] = {}

    def map_of(self, deck: Deck) -> Map:
        with self._drawing:
            kept = self._maps.get(deck.nodes.name)
            if not kept or kept.space != deck.model.trained.lineage.space or len(deck.present()) > 1.1 * kept.among:
                kept = self._maps[deck.nodes.name] = Map.of(deck)
            return kept
