"""The questions that every method is asked, and their right answers."""

from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.sampling.block import Bags
from hopsage.sampling.holdout import successions

_MOST_CASES, _PAIRS_A_USER = 5000, 20


@dataclass(frozen=True)
class Trial:
    task: str
    queries: Queries
    truth: Bags
    users: Ints
    """A number for each case's user, whose cases are not independent of each other."""
    eligible: Mask | None
    groups: dict[str, Mask]
    """Sets of items. The lists are judged on the right answers within each."""

    def among(self, name: str, items: Mask) -> Trial:
        """The cases with a right answer in `items`, which are ranked among themselves."""
        asked = np.flatnonzero(self.truth.where(items[self.truth.places]).sizes)
        return Trial(
            self.task, self.queries.take(asked), self.truth.take(asked), self.users[asked], items, {name: items}
        )


def trials(known: Knowledge, users: Ints, later: Bags, random: np.random.Generator) -> list[Trial]:
    """`later` holds each user's test items in order. A row of -1 is a visitor, whose first half is their history."""
    chosen = random.permutation(len(users))[:_MOST_CASES]
    users, later = users[chosen], later.take(chosen)
    given = later.ranks < np.repeat((users < 0) * (later.sizes // 2), later.sizes)
    queries, truth, groups = known.of_users(users), later.where(~given), _bands(known.users_of)
    queries = queries.beside(later.where(given))
    for_you = Trial("for you", queries, truth, np.arange(len(users)), None, groups)
    related = _related(known, queries.items, truth, groups, random)
    both = (trial for whole in (for_you, related) for trial in (whole, whole.among("new", known.users_of == 0)))
    return [trial for trial in both if len(trial.users)]


def _related(
    known: Knowledge, history: Bags, truth: Bags, groups: dict[str, Mask], random: np.random.Generator
) -> Trial:
    """Some test items of each user, each to be found from the item before it. With no times, any may come first."""
    timed = known.edges.time is not None
    last = history.offsets[1:] - 1 if timed else history.offsets[:-1] + random.integers(history.sizes)
    before = successions(history.places[last], truth)
    pairs = np.lexsort((random.random(len(before)), truth.owners))
    pairs = pairs[truth.ranks < min(_PAIRS_A_USER, _MOST_CASES // len(truth))]
    pairs = pairs[before[pairs] != truth.places[pairs]]
    queries, wanted = known.of_items(before[pairs]), Bags.each(truth.places[pairs])
    return Trial("related", queries, wanted, truth.owners[pairs], None, groups)


def newcomers(queries: Queries, later: Bags, items: int) -> Trial:
    """Users who are known by their features alone."""
    some = np.arange(min(len(queries), _MOST_CASES))
    return Trial("new users", queries.take(some), later.take(some), some, None, {"all": np.ones(items, np.bool_)})


def _bands(users_of: Ints) -> dict[str, Mask]:
    """The head, the middle and the tail each have a third of the training interactions."""
    order, band = np.argsort(-users_of, kind="stable"), np.empty(len(users_of), np.int64)
    band[order] = 3 * (np.cumsum(users_of[order]) - users_of[order]) // users_of.sum()
    bands = {name: band == number for number, name in enumerate(("head", "middle", "tail"))}
    return {"all": np.ones(len(users_of), np.bool_)} | bands
