"""What training a recommender keeps back, to stop by and to teach the ranker with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Ints, Mask, distinct
from hopsage.sampling.block import Bags
from hopsage.sampling.events import Events
from hopsage.sampling.examples import Examples
from hopsage.sampling.histories import Histories, cohort
from hopsage.sampling.keys import generator, subkey

_NEW_SHARE, _NEW_ITEMS = 0.05, (10, 2000)


@dataclass(frozen=True)
class Holdout:
    """The last items of some users; and some whole items, which stand for those that will arrive later."""

    users: Ints
    """Their rows."""
    previous: Ints
    """Each one's last item that is not held out."""
    truth: Bags
    """Their right answers, in order. There is at least one."""
    hidden: Ints
    """The distinct edge rows that would give any of it away."""
    new: Mask
    """For each item."""
    cohort: Ints
    """The rows of the users that all this was chosen among."""
    new_items: Bags
    """For each of them, those of their items that stand for new ones."""

    @classmethod
    def of(
        cls, edges: Edges, adjacency: Adjacency, events: Events, items: int, most: int, with_new: bool, key: int
    ) -> Self:
        """Of up to `most` users. Each part is at most a tenth of what there is to learn from."""
        everyone, random = cohort(adjacency, items, key), generator(key, "users")
        merged = Histories.of(edges, adjacency, everyone, events, latest=False)
        histories = Histories.raw(edges, adjacency, everyone, events) if events.returning else merged
        last = _last_of(histories, most, events.returning, key)
        truth = last.targets(histories.wanted).distinct()
        if events.returning and not events.repeats:
            truth = truth.where(~truth.within(last.around(len(edges), 0, histories.seen)))
        asked = np.flatnonzero(truth.sizes)

        new = _some_items(merged.items, items, random) & with_new
        hidden = distinct(last.target_edges(), adjacency.read(np.flatnonzero(new))[2])
        wanted, previous = merged.only(merged.wanted), last.around(1, 0).places[asked]
        users, new_items = everyone[last.users[asked]], wanted.where(new[wanted.places])
        return cls(users, previous, truth.take(asked), hidden, new, everyone, new_items)


def successions(previous: Ints, runs: Bags) -> Ints:
    """For each pick of `runs`, the item before it, which for the first of a run is `previous`."""
    longer = runs.led_by(previous, np.ones(len(previous)))
    return longer.places[longer.ages > 0]


def _last_of(histories: Histories, most: int, whole_baskets: bool, key: int) -> Examples:
    """Cuts that leave the last tenth of a user's wanted items, 1 to 10 of them, and all that follows those."""
    items, times = histories.items, histories.times
    order = (
        np.arange(len(items.places))
        if times is not None
        else Examples.draw(histories, 0, 1, subkey(key, "order")).order
    )
    open_places = np.flatnonzero((items.ranks > 0) & (True if histories.wanted is None else histories.wanted[order]))
    bounds = np.searchsorted(open_places, items.offsets)
    users = generator(key, "cuts").permutation(np.flatnonzero(np.diff(bounds)))[:most]
    cuts = open_places[bounds[users + 1] - ((1 + np.diff(bounds)[users]) // 10).clip(1, 10)]
    if whole_baskets and times is not None:  # or the items just before a cut would never be the ones to come again
        baskets = np.flatnonzero((items.ranks == 0) | (times != np.roll(times, 1)))
        starts = baskets[np.searchsorted(baskets, cuts, "right") - 1]
        cuts = np.where(starts > items.offsets[users], starts, cuts)
    sizes = items.offsets[users + 1] - cuts
    return Examples.of(histories, order, users, cuts, sizes).take(np.flatnonzero(np.cumsum(sizes) <= _spare(items)))


def _some_items(histories: Bags, items: int, random: np.random.Generator) -> Mask:
    counts = np.bincount(histories.places, minlength=items)
    chosen = np.zeros(items, np.bool_)
    sold = random.permutation(np.flatnonzero(counts))
    some = sold[: min(int(len(sold) * _NEW_SHARE), _NEW_ITEMS[1])]
    some = some[np.cumsum(counts[some]) <= _spare(histories)]
    chosen[some] = len(some) >= _NEW_ITEMS[0]
    return chosen


def _spare(histories: Bags) -> int:
    return int(np.maximum(histories.sizes - 1, 0).sum() // 10)
