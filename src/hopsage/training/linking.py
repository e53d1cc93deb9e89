"""Learning node vectors with no labels: a node should rank the nodes near it above all others."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.arrays import Floats
from hopsage.errors import HopsageError
from hopsage.inference.view import View
from hopsage.nn.network import Network
from hopsage.ranking.links import LinkTrial, cosines
from hopsage.ranking.metrics import auc
from hopsage.sampling.block import Bags
from hopsage.sampling.keys import generator, subkey
from hopsage.sampling.pairs import Pairs, walk_from
from hopsage.sampling.samplers import Draws
from hopsage.training.optimizer import adam_for
from hopsage.training.ranking_batch import Batch, Round
from hopsage.training.ranking_loss import ranking_loss
from hopsage.training.schedule import epoch_steps, share_of_epoch

_VALIDATION_SHARE, _VALIDATION_PAIRS = 0.1, 5000
_ROUND_SHARE = 0.2
_WALK = 5


class _Unsupervised:
    """Validation holds out some links, and asks whether they score above pairs that are not linked."""

    measure, patience = "link AUC", 3
    release_validation: Callable[[], None] | None = None

    def __init__(self, view: View, network: Network, taste: nn.Parameter | None) -> None:
        self._network, self._settings, self._taste = network, view.settings, taste
        pairs, random = Pairs.of(view.edges), generator(view.settings.random_state, "validation")
        if not len(pairs.linking):
            raise HopsageError("No edge joins two different nodes, so there is nothing to learn from. Check the edges.")
        held_out = pairs.draw(min(int(len(pairs.linking) * _VALIDATION_SHARE), _VALIDATION_PAIRS), random)
        self.trial = LinkTrial.of(view.adjacency, *pairs.ends(held_out, directed=True), random)
        self.view = view.without(held_out)
        self._appeal = (self.view.adjacency.degrees(view.inputs.ids) + 1) ** 0.75
        self.optimizer = adam_for(network, view.settings, taste)

    @property
    def taste(self) -> Floats | None:
        return None if self._taste is None else self._taste.detach().numpy()

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        return ranking_loss(self._network, self._taste, batch, self._settings), len(batch.weights)

    def validate(self) -> float | None:
        if not self.trial:
            return None
        rows, ends = Bags.each(np.concatenate([self.trial.source, self.trial.target])).reindexed()
        vectors = self.view.sampled_outputs(self._network, rows)
        return auc(cosines(vectors, self.taste, *ends.places.reshape(2, -1)), self.trial.linked)


class Embedding(_Unsupervised):
    """GraphSAGE's unsupervised task: the targets are the nodes on a short walk from the query."""

    def __init__(self, view: View, network: Network) -> None:
        super().__init__(view, network, None)
        self._starts = np.flatnonzero(self.view.adjacency.degrees(view.inputs.ids))
        self.epoch_steps = epoch_steps(
            len(self._starts) * (50 / _WALK if view.settings.preset == "paper" else 1), view.settings, least=10
        )

    def batches(self, epoch: int) -> Iterator[Batch]:
        for turn in count():
            key = subkey(self._settings.random_state, epoch, turn)
            this = Round(self.view, self._appeal, _WALK, key)
            for place, chosen in enumerate(this.deal(len(self._starts))):
                rows = self._starts[chosen]
                met = walk_from(self.view.adjacency, rows, _WALK, subkey(key, place))
                # A walk that met no other node pairs its start with itself, at next to no weight, to fill its place.
                own = met.led_by(rows, np.full(len(rows), 1e-6))
                targets = own.where((own.ranks > 0) | np.repeat(met.sizes == 0, own.sizes))
                yield this.batch(Bags.each(rows), targets, own)


class Linking(_Unsupervised):
    """Each round hides a share of the links, in both directions, and predicts them from the rest."""

    def __init__(self, view: View, network: Network) -> None:
        super().__init__(
            view, network, nn.Parameter(torch.eye(view.settings.hidden)) if view.adjacency.directed else None
        )
        self._pairs = Pairs.of(self.view.edges)
        links = len(self._pairs.linking) * (1 if view.adjacency.directed else 2)
        self.epoch_steps = epoch_steps(links * _ROUND_SHARE, view.settings, least=10)
        self._hidden = max(1, int(len(self._pairs.linking) * min(_ROUND_SHARE, share_of_epoch(links, view.settings))))

    def batches(self, epoch: int) -> Iterator[Batch]:
        adjacency = self.view.adjacency
        for turn in count():
            key = subkey(self._settings.random_state, epoch, turn)
            hidden = self._pairs.draw(self._hidden, generator(key))
            source, target = self._pairs.ends(hidden, adjacency.directed)
            this = Round(self.view.without(hidden), self._appeal, 1, key)
            for chosen in this.deal(len(source)):
                rows, ones = source[chosen], np.ones(len(chosen))
                related = (
                    Draws(replace=False)(adjacency, rows, 100, key).led_by(rows, ones).led_by(target[chosen], ones)
                )
                yield this.batch(Bags.each(rows), Bags.each(target[chosen]), related)
