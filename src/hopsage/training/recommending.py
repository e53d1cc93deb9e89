"""Learning item vectors that rank a user's next items above all others."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Floats, Ints
from hopsage.errors import HopsageError
from hopsage.inference.view import View
from hopsage.nn.network import Network
from hopsage.ranking.metrics import ndcg
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.events import Events
from hopsage.sampling.examples import Examples
from hopsage.sampling.histories import Histories, by_recency, cohort
from hopsage.sampling.holdout import Holdout
from hopsage.sampling.keys import generator, subkey
from hopsage.sampling.negatives import HardNegatives
from hopsage.search.allowed import Allowed
from hopsage.search.exact import top_by_value
from hopsage.search.index import Index
from hopsage.settings import Settings
from hopsage.training.optimizer import adam_for
from hopsage.training.ranking_batch import Batch, Round
from hopsage.training.ranking_loss import ranking_loss
from hopsage.training.schedule import epoch_steps, share_of_epoch
from hopsage.training.team import team

K = 20
_VALIDATION_ITEMS, _VALIDATION_USERS, _RANKER_USERS = 50_000, 4000, 20_000
_MOST_SEARCHED = 4 * 10**10
"""Users times items: each user that the ranker learns from costs a search of the catalogue."""
_EXAMPLES_PER_USER = 12
"""A run that `max_steps` cuts short should not spend most of its time on the ranker."""
_ROUND_SHARE = 0.25
_ENOUGH_FRESH = 100
_TARGETS = 4
_TASTE_PACE = 0.1


class Rehearsal(NamedTuple):
    """The graph and the vectors as they last stood with no knowledge of what is held out."""

    edges: Edges
    adjacency: Adjacency
    vectors: Floats
    taste: Floats | None


class Recommending:
    """With a pooled history as the query, each round takes a share of the interactions as targets and samples
    neighbours from the others, so that the network never sees the edge that it is asked to predict. With pairs of
    items, as in the paper, it samples from the whole graph. In a large graph, each round has its own cohort of users.
    """

    measure, patience = f"NDCG@{K}", 2

    def __init__(
        self, view: View, network: Network, events: Events, earlier: bool = False, taste: Floats | None = None
    ) -> None:
        """Going on from `earlier` training, and from its `taste`, leaves nothing unseen to validate on."""
        self._whole, self._network, self._settings, self._events = view, network, view.settings, events
        self._pooled = view.settings.history > 1
        self.release_validation: Callable[[], None] | None = self._release if self._pooled else None
        self._targets = _TARGETS if self._pooled else 1
        key = subkey(view.settings.random_state)
        self._cohort = cohort(view.adjacency, len(view.inputs), key)
        if self._histories_of(view, self._cohort).items.sizes.max(initial=0) < 2:
            raise HopsageError(
                "No user has two different items, so there is nothing to learn from. "
                "Check that the user column names people or sessions, not single rows."
            )
        users = _users_to_hold_out(view.settings, len(view.inputs))
        with_new = view.settings.ranker and self._pooled and view.inputs.has_features
        users, with_new = (0, False) if earlier else (users, with_new)
        graph = view.edges, view.adjacency, events, len(view.inputs)
        self.holdout = Holdout.of(*graph, users, with_new, subkey(key, "validation"))
        self._rehearsal: Rehearsal | None = None
        self._train_on(view.hiding(self.holdout.hidden) if len(self.holdout.hidden) else view)

        lengths = self._histories.items.sizes
        examples = ((lengths - 1).clip(0) / (lengths // 5).clip(1, self._targets)).sum()
        examples *= 1 if self._histories.wanted is None else self._histories.chances.mean() ** 0.5
        self._cohorts = (len(view.adjacency) - len(view.inputs)) / len(self._cohort)
        self.epoch_steps = epoch_steps(examples * self._cohorts, view.settings)
        self._share = min(_ROUND_SHARE if self._pooled else 1, share_of_epoch(examples, view.settings))
        first_taste = torch.eye(view.settings.hidden) if taste is None else torch.tensor(taste)
        self._taste = nn.Parameter(first_taste.to(network.device)) if self._pooled else None
        self.optimizer = adam_for(network, view.settings, [self._taste], _TASTE_PACE)
        self.popular_figure = self._popular_figure() if len(self.holdout.users) else 0.0

    @property
    def taste(self) -> Floats | None:
        return None if self._taste is None else self._taste.detach().cpu().numpy()

    def batches(self, epoch: int) -> Iterator[Batch]:
        settings, view = self._settings, self.view
        hard = min(epoch - 1, settings.hard_negatives)
        # Softmax corrects for how negatives were drawn, and learns most from the popular ones.
        appeal = (view.adjacency.degrees(np.arange(len(view.inputs))) + 1) ** (0.5 if settings.loss == "softmax" else 0)
        if self.view is not self._whole:  # or training would learn that the items held out are bad ones
            appeal[self.holdout.new] = 0
        for turn in team().turns():
            key = subkey(settings.random_state, epoch, turn)
            examples = Examples.draw(self._histories_for(view, key), self._share, self._targets, key)
            seen = view.for_predicting(examples.target_edges()) if self._pooled else view
            this = Round(seen, [appeal], self._targets, key)
            for some in map(examples.take, this.deal(len(examples))):
                queries = some.queries(settings.history)
                harder = self._hard.draw(queries.places[queries.offsets[1:] - 1], hard, this.random) if hard else None
                yield this.batch(queries, some.targets(), some.around(settings.history, settings.history), harder)

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        return ranking_loss(self._network, self._taste, batch, self._settings), len(batch.weights)

    def validate(self) -> float | None:
        if self.view is self._whole or not len(self.holdout.users):
            return None
        rows, queries, truth, seen = self._trial()
        vectors = self.view.sampled_outputs(self._network, rows)
        index = Index.build(vectors, "exact")
        probes = user_vectors(queries, vectors, self.taste)
        return ndcg(index.search(probes, vectors, K, Allowed(seen)), truth, K)

    def rehearsal(self) -> Rehearsal:
        if self._rehearsal is None:
            taste = None if self.taste is None else self.taste.copy()
            self._rehearsal = Rehearsal(self.view.edges, self.view.adjacency, self.view.outputs(self._network), taste)
        return self._rehearsal

    def _popular_figure(self) -> float:
        rows, _, truth, seen = self._trial()
        return ndcg(top_by_value(self.view.adjacency.degrees(rows).astype(np.float32), K, Allowed(seen)), truth, K)

    def _trial(self) -> tuple[Ints, Bags, Bags, Bags]:
        """The items to rank, which are all or a large sample, and the questions as places among those."""
        items = len(self.view.inputs)
        sample = generator(self._settings.random_state, "rivals").choice(items, min(items, _VALIDATION_ITEMS), False)
        rows, joined = Bags.joined(self._questions()).reindexed(sample)
        queries, truth, seen = (joined.take(part) for part in np.arange(len(joined)).reshape(3, -1))
        return rows, queries, truth, seen

    def _questions(self) -> tuple[Bags, Bags, Bags]:
        """Queries, right answers and what is ruled out.

        Any vector finds itself, even untrained. So the answers are those that are new to a user, if there are enough.
        """
        some = np.arange(min(len(self.holdout.users), _VALIDATION_USERS))
        truth = self.holdout.truth.take(some)
        items = self._histories_of(self.view, self.holdout.users[some]).items
        fresh = truth.where(~truth.within(items))
        truth = fresh if np.count_nonzero(fresh.sizes) >= min(_ENOUGH_FRESH, len(some)) else truth
        asked = np.flatnonzero(truth.sizes)
        truth, items = truth.take(asked), items.where(~items.within(truth)).take(asked)
        queries = items.where(items.ages < self._settings.history)
        return queries if self.view.edges.time is None else by_recency(queries), truth, items.where(items.ages < 1000)

    def _histories_for(self, view: View, key: int) -> Histories:
        if self._cohorts == 1:
            return self._histories
        return self._histories_of(view, cohort(view.adjacency, len(view.inputs), key))

    def _histories_of(self, view: View, users: Ints) -> Histories:
        return Histories.of(view.edges, view.adjacency, users, self._events, latest=False)

    def _release(self) -> None:
        if self._settings.ranker:
            self.rehearsal()
        self._train_on(self._whole)

    def _train_on(self, view: View) -> None:
        self.view, self._histories = view, self._histories_of(view, self._cohort)
        self._hard = HardNegatives(view.adjacency, len(view.inputs), view.settings.random_state)


def _users_to_hold_out(settings: Settings, items: int) -> int:
    limits = [_RANKER_USERS * settings.ranker, _MOST_SEARCHED // items]
    if settings.max_steps:
        limits.append(settings.max_steps * settings.batch_size // _EXAMPLES_PER_USER)
    return max(_VALIDATION_USERS, min(limits))
