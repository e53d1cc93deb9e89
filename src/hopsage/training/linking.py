"""Learning node vectors with no labels: a node should rank the nodes near it above all others."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from hopsage.arrays import Floats, Ints, distinct_lines
from hopsage.errors import HopsageError
from hopsage.inference.view import View
from hopsage.nn.network import Network
from hopsage.ranking.links import LinkTrial, affinities
from hopsage.ranking.metrics import auc
from hopsage.sampling.block import Bags
from hopsage.sampling.keys import generator, subkey
from hopsage.sampling.pairs import Pairs, walk_from
from hopsage.sampling.samplers import Draws
from hopsage.sampling.scope import Scope
from hopsage.training.optimizer import adam_for
from hopsage.training.ranking_batch import Batch, Round
from hopsage.training.ranking_loss import ranking_loss
from hopsage.training.schedule import epoch_steps, share_of_epoch
from hopsage.training.team import team

_VALIDATION_SHARE, _VALIDATION_PAIRS = 0.1, 5000
_ROUND_SHARE = 0.2
_WALK = 5
Tastes = dict[int, Floats]
"""By relation, a matrix that sources go through, so that a link need not mean the same from both ends."""


class _Unsupervised:
    """Validation holds out some links, and asks whether they score above pairs that are not linked."""

    measure, patience = "link AUC", 3
    release_validation: Callable[[], None] | None = None

    def __init__(
        self,
        view: View,
        network: Network,
        scope: Scope,
        relation: int | None,
        tastes: Tastes,
        symmetric: Container[int],
        earlier: bool,
    ) -> None:
        """Going on from `earlier` training leaves nothing unseen to validate on."""
        self._tastes = {
            number: nn.Parameter(torch.tensor(taste).to(network.device)) for number, taste in tastes.items()
        }
        self._symmetric = symmetric
        self._network, self._settings, self.scope = network, view.settings, scope
        pairs = Pairs.of(view.edges, relation)
        random = generator(view.settings.random_state, "validation")
        if not len(pairs.linking):
            raise HopsageError("No edge joins two different nodes, so there is nothing to learn from. Check the edges.")
        hidden, asked = pairs.held_out(
            min(int(len(pairs.linking) * _VALIDATION_SHARE), _VALIDATION_PAIRS) * (not earlier), random
        )
        self.trial = LinkTrial.of(view.adjacency, scope, pairs.links(asked), random)
        self.view = view.without(hidden)
        degrees = self.view.adjacency.degrees(np.arange(len(view.inputs)))
        linked = np.bincount(np.r_[self.view.edges.source, self.view.edges.target], minlength=len(degrees)) > 0
        appeal = np.where(linked, (degrees + 1) ** 0.75, 0)  # or training would learn that held-out nodes are bad ones
        self._appeals = [appeal * scope.members(node_type) for node_type in range(len(scope.starts) - 1)]
        self.optimizer = adam_for(network, view.settings, self._tastes.values())

    def taste(self, relation: int) -> Floats | None:
        return self._tastes[relation].detach().cpu().numpy() if relation in self._tastes else None

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        return ranking_loss(self._network, self._tastes.get(batch.relation), batch, self._settings), len(batch.weights)

    def trial_cosines(self, outputs: Callable[[Network, Ints], Floats]) -> Floats:
        trial = self.trial
        rows, ends = Bags.each(np.concatenate([trial.source, trial.target])).reindexed()
        vectors = outputs(self._network, rows)
        found = np.empty(len(trial.source), np.float32)
        for relation in np.unique(trial.relation).tolist():
            source, target = ends.places.reshape(2, -1)[:, own := trial.relation == relation]
            found[own] = affinities(
                vectors, self.taste(relation), source, target, symmetric=relation in self._symmetric
            )
        return found

    def validate(self) -> float | None:
        return auc(self.trial_cosines(self.view.sampled_outputs), self.trial.linked) if self.trial else None


class Embedding(_Unsupervised):
    """GraphSAGE's unsupervised task: the targets are the nodes on a short walk from the query."""

    def __init__(self, view: View, network: Network, scope: Scope, earlier: Tastes | None = None) -> None:
        super().__init__(view, network, scope, None, {}, (), earlier is not None)
        self._starts = np.flatnonzero(self.view.adjacency.degrees(np.arange(len(view.inputs))))
        self.epoch_steps = epoch_steps(
            len(self._starts) * (50 / _WALK if view.settings.preset == "paper" else 1), view.settings, least=10
        )

    def batches(self, epoch: int) -> Iterator[Batch]:
        for turn in team().turns():
            key = subkey(self._settings.random_state, epoch, turn)
            this = Round(self.view, self._appeals, _WALK, key)
            for place, chosen in enumerate(this.deal(len(self._starts))):
                rows = self._starts[chosen]
                met = walk_from(self.view.adjacency, rows, _WALK, subkey(key, place))
                node_type = 0
                if len(self._appeals) > 1 and len(met.places):  # a batch shares its negatives, so it asks for one type
                    types = self.scope.types_of(met.places)
                    met = met.where(types == (node_type := int(this.random.choice(types))))
                # A walk that met no other node pairs its start with itself, at next to no weight, to fill its place.
                own = met.led_by(rows, np.full(len(rows), 1e-6))
                targets = own.where((own.ranks > 0) | np.repeat(met.sizes == 0, own.sizes))
                yield this.batch(Bags.each(rows), targets, own, node_type=node_type)


class Linking(_Unsupervised):
    """Each round hides a share of the links, in both directions, and predicts them from the rest."""

    def __init__(
        self,
        view: View,
        network: Network,
        scope: Scope,
        symmetric: Sequence[bool],
        only: int | None,
        earlier: Tastes | None = None,
    ) -> None:
        """It learns one relation, or all. A `symmetric` one is undirected, and joins nodes of one type."""
        tasted = [number for number, both in enumerate(symmetric) if not both or len(symmetric) > 1]
        tastes = earlier or dict.fromkeys(tasted, np.eye(view.settings.hidden, dtype=np.float32))
        super().__init__(view, network, scope, only, tastes, np.flatnonzero(symmetric).tolist(), earlier is not None)
        self._only, self._pairs = only, Pairs.of(self.view.edges, only)
        links = len(self._pairs.linking) * (1 + all(symmetric))
        self.epoch_steps = epoch_steps(links / self._pairs.share * _ROUND_SHARE, view.settings, least=10)
        self._hidden = max(1, int(len(self._pairs.linking) * min(_ROUND_SHARE, share_of_epoch(links, view.settings))))

    def batches(self, epoch: int) -> Iterator[Batch]:
        for turn in team().turns():
            key = subkey(self._settings.random_state, epoch, turn)
            pairs = self._pairs if self._pairs.share == 1 else Pairs.of(self.view.edges, self._only, key)
            hidden = pairs.draw(min(self._hidden, len(pairs.linking)), generator(key))
            this = Round(self.view.hiding(hidden), self._appeals, 1, key)
            relations, *ends = pairs.links(hidden)
            deals = []
            for relation in np.unique(relations).tolist():
                links = np.stack(ends, 1)[relations == relation]
                links = distinct_lines(np.r_[links, links[:, ::-1]]) if relation in self._symmetric else links
                deals += [(relation, links[chosen]) for chosen in this.deal(len(links))]
            for relation, links in (deals[at] for at in this.random.permutation(len(deals))):
                yield replace(self._batch(this, links[:, 0].copy(), links[:, 1].copy(), key), relation=relation)

    def _batch(self, this: Round, source: Ints, target: Ints, key: int) -> Batch:
        ones, node_type = np.ones(len(source)), int(self.scope.types_of(target[:1])[0])
        related = Draws(replace=False)(self.view.adjacency, source, 100, key).led_by(source, ones).led_by(target, ones)
        return this.batch(Bags.each(source), Bags.each(target), related, node_type=node_type)
