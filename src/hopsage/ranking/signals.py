"""What the blend knows about one item for one query. A signal depends on those two alone, never on other candidates.

Saved scorers hold a weight for each, in this order, so their definitions are part of the model format.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.likeness import dense_likeness, sparse_likeness
from hopsage.kernels.times import count_before
from hopsage.kernels.top import Rules
from hopsage.kernels.trails import TRAILS, follow_trails
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.queries import pooled, user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import by_recency


class Signal(NamedTuple):
    name: str
    prior: float = 0
    """Its weight before any evidence, which small data stays close to."""
    least_spread: float = 0
    """For one that may hardly vary in training and then vary a lot. Scaled by that spread, it would swamp the rest."""


SIGNALS = (
    Signal("embedding", 2),
    Signal("embedding, by recency", 4),
    Signal("embedding, latest items"),
    Signal("nearness to the history", 1),
    Signal("nearness to the latest items"),
    Signal("nearness to the closest recent item", 1),
    Signal("walk", 0.15),
    Signal("walk, by recency", 0.15),
    Signal("similar users", 0.1),
    Signal("shared users"),
    Signal("comes later", 0.1),
    Signal("comes next", 0.1),
    Signal("comes before"),
    Signal("content", 0.3),
    Signal("content, by recency"),
    Signal("content, latest items"),
    Signal("trend, short"),
    Signal("trend, long"),
    Signal("popularity", least_spread=0.5),
    Signal("new item"),
    Signal("embedding, if new"),
    Signal("history length", least_spread=0.5),
    Signal("history focus", least_spread=0.08),
    Signal("popularity as a target", least_spread=0.5),
    Signal("in the history", 1),
    Signal("in the history, strength", 1),
    Signal("in the history, lately"),
)

NEW, EMBEDDING_IF_NEW, _POPULARITY, _WALK, _CONTENT, _TREND, _DEMAND = map(
    [signal.name for signal in SIGNALS].index,
    ("new item", "embedding, if new", "popularity", "walk", "content", "trend, short", "popularity as a target"),
)

_LONGEST, _RECENT = 300, 12
_RETURNING = 50
"""Where an item can come again, this many of a history's latest are always candidates."""
_BUDGETS = (6000, 400, 40_000, 1000)
"""Of a query's walks: entries read to find similar users, users followed, entries read of theirs, and of any one."""
_TRAIL_UNITS = np.array([1e-5, 1e-5, 1e-5, 1e-3, 1e-4, 1e-4, 1e-4, 1], np.float32)
"""Below these, a trail is as good as none."""
_WINDOWS = np.array([-0.1, -0.01, 0.01, 0.1])
"""Around a query's time, in shares of all interactions."""


def as_if_new(signals: Floats, *, candidates: bool) -> Floats:
    """What they would be with no interactions behind the candidates, or else behind the query."""
    signals = signals.copy()
    signals[..., _WALK:_CONTENT] = 0
    if candidates:
        signals[..., _TREND : _POPULARITY + 1] = signals[..., _DEMAND:] = 0
        signals[..., NEW], signals[..., EMBEDDING_IF_NEW] = 1, signals[..., 0]
    return signals


def latest(histories: Bags) -> Bags:
    """As much of each history as the blend reads."""
    return histories.where(histories.ages < _LONGEST)


@dataclass(frozen=True)
class Evidence:
    """Some histories, none empty, each weighed in several ways."""

    known: Knowledge
    times: Ints
    items: Bags
    """With their strengths."""
    even: Bags
    mild: Bags
    recent: Bags
    last: Bags

    @classmethod
    def of(cls, known: Knowledge, queries: Queries) -> Evidence:
        items, timed = latest(queries.items), known.edges.time is not None
        faded = (by_recency(items, *fade) if timed else items for fade in ((3, 0.6), (3, 1.5), (1, 2)))
        return cls(
            known, queries.times, items, *(replace(one, weights=one.shares(one.weights)) for one in (items, *faded))
        )

    def gather(self, given: Ints, walked: int, rules: Rules) -> tuple[Ints, Floats]:
        """Each query's `given` items and up to `walked` more, with -1 for none; and [queries, items, signals]."""
        items = np.hstack([given, np.empty((len(given), walked), np.int64)])
        trails = self._trails(items, given.shape[1], rules)
        users = self.known.users_of[items].astype(np.float32)
        mean = pooled(self.even, self.known.vectors)
        parts = self._embeddings(items, mean), trails, self._content(items), self._trends(items)
        about = [np.log1p(users), users == 0, (users == 0) * parts[0][..., 0]]
        about += [np.log(self.even.sizes)[:, None], np.linalg.norm(mean, axis=1)[:, None]]
        return items, np.concatenate(
            [*parts, np.stack(np.broadcast_arrays(*about), 2), self._returns(items)], 2, dtype=np.float32
        )

    def _embeddings(self, items: Ints, mean: Floats) -> Floats:
        vectors, offsets = self.known.vectors, self.even.offsets
        tastes = [user_vectors(history, vectors, self.known.taste) for history in (self.even, self.mild, self.last)]
        ages = np.arange(min(_RECENT, int(self.even.sizes.max())))
        recent = vectors[self.even.places[np.maximum(offsets[1:, None] - 1 - ages, offsets[:-1, None])]]
        found = _dots(vectors, np.hstack([np.stack([*tastes, mean, pooled(self.last, vectors)], 1), recent]), items)
        found[..., 5] = found[..., 5:].max(2)
        return found[..., :6]

    def _trails(self, items: Ints, given: int, rules: Rules) -> Floats:
        """It also fills in the walked items."""
        history, out = self.even, np.empty((*items.shape, TRAILS), np.float32)
        users = self.known.users_of[history.places].clip(1)
        rarity = np.sqrt(history.shares(history.weights**2 / np.sqrt(users)))
        starts = history.weights / users, self.recent.weights / users, rarity, self.mild.weights / np.sqrt(users)
        weights = np.stack([*starts, self.last.weights / users], 1, dtype=np.float32)
        known, picks = self.known, (history.offsets, history.places, weights)
        manner = known.edges.strength is not None, _RETURNING * known.events.returning
        follow_trails(known.adjacency.links, *picks, _BUDGETS, manner, rules, items, given, out)
        out /= _TRAIL_UNITS
        return np.log1p(out, out=out)[..., :-1]

    def _content(self, items: Ints) -> Floats:
        content, histories = self.known.content, (self.even, self.recent, self.last)
        found = _dots(content.dense, np.stack([pooled(history, content.dense) for history in histories], 1), items)
        tokens, weights = content.tokens, np.stack([history.weights for history in histories], 1)
        if content.vocabulary:
            table = tokens.offsets, tokens.places, tokens.weights, content.vocabulary
            sparse_likeness(
                *table, self.even.offsets, content.bags_of(self.even.places), weights, content.bags_of(items), found
            )
        return np.arcsinh(30 * found)

    def _returns(self, items: Ints) -> Floats:
        """Zeros, for a model that has no kinds of events and no repeats."""
        known, history, out = self.known, self.items, np.zeros((*items.shape, 4), np.float32)
        if known.edges.strength is not None:
            out[..., 0] = np.log1p(known.demand[items])
        if known.events.returning:
            picks = history.find(np.arange(len(items))[:, None], items)
            lately = (1 + history.ages * (known.edges.time is not None)) ** -0.5
            by_pick = np.stack([np.ones(len(lately)), np.log1p(history.weights), lately], 1)
            out[picks >= 0, 1:] = by_pick[picks[picks >= 0]]
        return out

    def _trends(self, items: Ints) -> Array:
        """How much busier an item was around the query's time than an even spread would make it, as a logarithm."""
        known = self.known
        if known.edges.time is None:
            return np.zeros((*items.shape, 2), np.float32)
        steps = len(known.moments) - 1
        counts = np.empty((*items.shape, len(_WINDOWS) + 1), np.float32)
        now = (known.moments.searchsorted(self.times) + known.moments.searchsorted(self.times, "right")) // 2
        bounds = (now[:, None] + (_WINDOWS * steps).astype(np.int64)).clip(0, steps)
        count_before(known.adjacency.links, known.edges.time, items, known.moments[bounds], counts)
        inside = counts[..., 2:4] - counts[..., 1::-1]
        spans = (bounds[:, None, 2:] - bounds[:, None, 1::-1]) / steps
        return np.asarray(np.log((inside + 0.5) / (spans.astype(np.float32) * counts[..., 4:] + 0.5)))


def _dots(vectors: Floats, probes: Floats, items: Ints) -> Floats:
    out = np.empty((*items.shape, probes.shape[1]), np.float32)
    dense_likeness(vectors, probes, items, out)
    return out
