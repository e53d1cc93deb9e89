"""Dividing interactions into those that training may see and those that it is judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopsage.arrays import Ints, Mask, among
from hopsage.errors import HopsageError
from hopsage.models.graphs.graph import Graph
from hopsage.sampling.events import Events
from hopsage.sampling.keys import generator

_TEST_SHARE, _NEW_SHARE = 0.2, 0.1


@dataclass(frozen=True)
class Split:
    train: Mask
    """For each edge row."""
    test: Ints
    """In time order, the first target row of each pair that training lacks. A user with no history needs two."""
    description: str

    @classmethod
    def of(cls, graph: Graph, events: Events, seed: int) -> Self:
        """By time if there is any. If not, nothing would be new, so some items and users with columns are withheld."""
        edges, random = graph.edges, generator(seed, "evaluation")
        pair_of = np.unique(edges.source.astype(np.int64) * len(graph.subjects) + edges.target, return_inverse=True)[1]
        if edges.time is not None and edges.time.min() < edges.time.max():
            (train, description), order = _by_time(edges.time), edges.oldest_first()
        else:
            order = random.permutation(len(edges))
            train, description = _by_user(graph, np.arange(len(edges)) if events.returning else pair_of, order, random)
        kinds = edges.kinds_at(np.arange(len(edges)))
        seen = among(pair_of, pair_of[train & events.seen[kinds] & (not events.repeats)])
        test = order[(~train & ~seen & events.targets[kinds])[order]]
        test = test[np.sort(np.unique(pair_of[test], return_index=True)[1])]
        users = edges.source[test]
        if not len(test := test[among(users, edges.source[train]) | (np.bincount(users)[users] > 1)]):
            raise HopsageError(
                f"There is nothing to test on. {description} No user has both a history and another item after it."
            )
        return cls(train, test, description)


def _by_time(times: Ints) -> tuple[Mask, str]:
    """Rows of one time stay on one side."""
    cut = max(np.quantile(times, 1 - _TEST_SHARE, method="higher"), times[times > times.min()].min())
    when = np.datetime_as_string(np.datetime64(int(cut), "us"), "auto").replace("T", " ")
    return times < cut, f"Training sees only the interactions before {when}."


def _by_user(graph: Graph, pair_of: Ints, order: Ints, random: np.random.Generator) -> tuple[Mask, str]:
    """A pair and its repeats stay on one side."""
    firsts = order[np.sort(np.unique(pair_of[order], return_index=True)[1])]
    firsts = firsts[np.argsort(graph.edges.source[firsts], kind="stable")]
    _, starts, sizes = np.unique(graph.edges.source[firsts], return_index=True, return_counts=True)
    quotas = (sizes * _TEST_SHARE).clip(sizes > 1).round()
    held = np.arange(len(firsts)) - np.repeat(starts, sizes) < np.repeat(quotas, sizes)
    new = np.zeros(len(graph.adjacency), np.bool_)
    description = f"There are no times to cut at, so a random {_TEST_SHARE:.0%} of each user's items are held out"
    for nodes in (own for own in graph.nodes.values() if own.sheet.names):
        new[nodes.start : nodes.end] = random.random(len(nodes)) < _NEW_SHARE
        description += f", and {_NEW_SHARE:.0%} of the {nodes.name}s altogether"
    withheld = among(pair_of, pair_of[firsts[held]]) | new[graph.edges.source] | new[graph.edges.target]
    return ~withheld, f"{description}."
