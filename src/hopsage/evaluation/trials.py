"""The questions that every method is asked, and their right answers."""

from dataclasses import dataclass

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.sampling.block import Bags

MOST_CASES = 5000


@dataclass(frozen=True)
class Trial:
    task: str
    queries: Queries
    truth: Bags
    eligible: Mask | None
    groups: dict[str, Mask]
    """Sets of items. The lists are judged on the right answers within each."""


def trials(known: Knowledge, users: Ints, items: Ints, random: np.random.Generator) -> list[Trial]:
    """From the test interactions, in order, as rows of the model's graph."""
    distinct, owners = np.unique(users, return_inverse=True)
    chosen, by_user = random.permutation(len(distinct))[:MOST_CASES], Bags.each(owners).transposed(len(distinct))
    truth = Bags(by_user.offsets, items[by_user.places], by_user.weights).take(chosen)
    histories, new, groups = known.of_users(distinct[chosen]), known.users_of == 0, _bands(known.users_of)

    last = histories.items.offsets[1:] - 1
    if known.edges.time is None:
        last = histories.items.offsets[:-1] + random.integers(histories.items.sizes)
    found = []
    for task, queries, answers in (
        ("for you", histories, truth),
        ("related", known.of_items(histories.items.places[last]), truth.where(truth.ranks == 0)),
    ):
        found.append(Trial(task, queries, answers, None, groups))
        if len(asked := np.flatnonzero(answers.where(new[answers.places]).sizes)):
            found.append(Trial(task, queries.take(asked), answers.take(asked), new, {"new": new}))
    return found


def _bands(users_of: Ints) -> dict[str, Mask]:
    """The head, the middle and the tail each have a third of the training interactions."""
    order, band = np.argsort(-users_of, kind="stable"), np.empty(len(users_of), np.int64)
    band[order] = 3 * (np.cumsum(users_of[order]) - users_of[order]) // users_of.sum()
    bands = {name: band == number for number, name in enumerate(("head", "middle", "tail"))}
    return {"all": np.ones(len(users_of), np.bool_)} | bands
