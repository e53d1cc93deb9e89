"""Learning labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from hopsage.arrays import Array
from hopsage.inference.layerwise import outputs_of
from hopsage.inference.view import View
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.ranking.labels import Labels, probabilities
from hopsage.sampling.block import Block
from hopsage.sampling.keys import generator, subkey
from hopsage.training.optimizer import adam_for
from hopsage.training.schedule import epoch_steps
from hopsage.training.team import team

_VALIDATION_NODES = 5000
_PATIENT_STEPS = 100
_UNLABELLED = 1024


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    whole: Inputs
    """The inputs before dropout."""
    blocks: list[Block]
    answers: Array
    """For the first rows. Any others are drawn from the whole graph, and their labels are not read."""


class Classifying:
    release_validation: Callable[[], None] | None = None

    def __init__(self, view: View, network: Network, labels: Labels) -> None:
        self.view, self._network, self._labels, self.measure = view, network, labels, labels.measure
        random = generator(view.settings.random_state, "validation")
        self._valid, self._common_weight = labels.thinned(labels.valid, random, _VALIDATION_NODES)
        self._valid = self._valid[: _VALIDATION_NODES * (1 if labels.rare is None else 4)]
        self.epoch_steps = epoch_steps(len(labels.thinned(labels.train, random)[0]), view.settings, least=10)
        self.patience = max(2, _PATIENT_STEPS // self.epoch_steps)
        self._unlabelled = _UNLABELLED if view.settings.consistency else 0
        self.optimizer = adam_for(network, view.settings)

    def batches(self, epoch: int) -> Iterator[Batch]:
        view, settings = self.view, self.view.settings
        id_dropout = settings.id_dropout * (self._network.encoder is not None)
        for turn in team().turns():
            key = subkey(settings.random_state, epoch, turn)
            random, neighborhoods = generator(key), view.sampled(key)
            train = self._labels.thinned(self._labels.train, random)[0]
            size = min(settings.batch_size, len(train))
            for rows in train[: len(train) // size * size].reshape(-1, size):
                answers = self._labels.answers[rows]
                rows = np.concatenate([rows, random.integers(len(view.inputs), size=self._unlabelled)])
                inputs, blocks = view.batch(self._network, neighborhoods, rows)
                yield Batch(inputs.dropped(id_dropout, settings.token_dropout, random), inputs, blocks, answers)

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        scores, several = self._network.train()(batch.inputs, batch.blocks).float(), self._labels.several
        answers = torch.from_numpy(batch.answers).to(scores.device)
        scores, unlabelled = scores.tensor_split([len(answers)]) if self._unlabelled else (scores, None)
        if several:
            known = answers >= 0
            total = binary_cross_entropy_with_logits(scores[known], answers[known].float(), reduction="sum")
            loss = total / len(answers)
        else:
            loss = cross_entropy(scores, answers)
        if unlabelled is not None:
            # Under dropout, any node should get a bolder form of the answer that it gets without.
            bolder = probabilities(2 * outputs_of(self._network, batch.whole, batch.blocks)[len(answers) :], several)
            chances = unlabelled.sigmoid() if several else unlabelled.softmax(1)
            gap = chances - torch.from_numpy(bolder).to(scores.device)
            loss = loss + self.view.settings.consistency * gap.square().sum(1).mean()
        return loss, len(answers)

    def validate(self) -> float | None:
        labels = self._labels
        if not len(self._valid) or (labels.rare is not None and self.measure == "accuracy"):
            return None
        chances = probabilities(self.view.sampled_outputs(self._network, self._valid), labels.several)
        return labels.quality(chances, self._valid, self.measure, self._common_weight)
