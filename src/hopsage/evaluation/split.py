"""Dividing interactions into those that training may see and those that it is judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Ints, Mask
from hopsage.errors import HopsageError
from hopsage.models.graph import Graph
from hopsage.sampling.keys import generator

_TEST_SHARE, _NEW_SHARE = 0.2, 0.1


@dataclass(frozen=True)
class Split:
    train: Mask
    """For each edge row."""
    test: Ints
    """In time order: the first edge row of each pair that training lacks, for users with a history or two such."""
    description: str

    @classmethod
    def of(cls, graph: Graph, with_new: bool, seed: int) -> Self:
        """`with_new` asks for some whole items to be withheld, where there are no times to make any new."""
        edges, random = graph.edges, generator(seed, "evaluation")
        pair_of = np.unique(edges.source.astype(np.int64) * len(graph.subjects) + edges.target, return_inverse=True)[1]
        if edges.time is not None and edges.time.min() < edges.time.max():
            (train, description), order = _by_time(edges.time), edges.oldest_first()
        else:
            order = random.permutation(len(edges))
            train, description = _by_user(graph, pair_of, order, with_new, random)
        test = order[~np.isin(pair_of, pair_of[train])[order]]
        test = test[np.sort(np.unique(pair_of[test], return_index=True)[1])]
        users = edges.source[test]
        if not len(test := test[np.isin(users, edges.source[train]) | (np.bincount(users)[users] > 1)]):
            raise HopsageError(
                f"There is nothing to test on. {description} No user has both a history and another item after it."
            )
        return cls(train, test, description)


def _by_time(times: Ints) -> tuple[Mask, str]:
    """Rows of one time stay on one side."""
    cut = max(np.quantile(times, 1 - _TEST_SHARE, method="higher"), times[times > times.min()].min())
    when = np.datetime_as_string(np.datetime64(int(cut), "us"), "auto").replace("T", " ")
    return times < cut, f"Training sees only the interactions before {when}."


def _by_user(graph: Graph, pair_of: Ints, order: Ints, with_new: bool, random: np.random.Generator) -> tuple[Mask, str]:
    """A pair and its repeats stay on one side."""
    firsts = order[np.sort(np.unique(pair_of[order], return_index=True)[1])]
    firsts = firsts[np.argsort(graph.edges.source[firsts], kind="stable")]
    _, starts, sizes = np.unique(graph.edges.source[firsts], return_index=True, return_counts=True)
    held = np.arange(len(firsts)) - np.repeat(starts, sizes) < np.repeat(
        (sizes * _TEST_SHARE).clip(sizes > 1).round(), sizes
    )
    new = random.random(len(graph.subjects)) < _NEW_SHARE * with_new
    description = f"There are no times to cut at, so a random {_TEST_SHARE:.0%} of each user's items are held out"
    description += f", and {_NEW_SHARE:.0%} of the items altogether." if with_new else "."
    return ~np.isin(pair_of, pair_of[firsts[held]]) & ~new[graph.edges.target], description
