"""What is behind one score of the blend."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.scorer import Scorer
from hopsage.ranking.signals import Evidence, latest
from hopsage.search.allowed import Allowed


@dataclass(frozen=True)
class Explanation:
    score: float
    signals: Floats
    contributions: Floats
    history: Ints
    """The items of the query that the blend reads."""
    falls: Floats
    """How far the score falls without each."""

    @classmethod
    def of(cls, known: Knowledge, scorer: Scorer, query: Queries, item: int) -> Self:
        """For one query that is not empty. Without its only item, the candidate is taken to be an average one."""
        history = latest(query.items)
        count = len(history.places)
        copies = history.take(np.zeros(1 + count * (count > 1), np.int64))
        variants = replace(
            query.take(np.zeros(len(copies), np.int64)), items=copies.where(copies.ranks != copies.owners - 1)
        )
        given = np.full((len(variants), 1), item)
        rules = Allowed.anything(len(variants)).rules()
        signals = Evidence.of(known, variants).gather(given, 0, rules)[1][:, 0]
        scores = scorer(signals)
        falls = scores[0] - scores[1:] if count > 1 else scores
        return cls(float(scores[0]), signals[0], scorer.contributions(signals[0]), history.places, falls)
