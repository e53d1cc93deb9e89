"""Learning labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from hopsage.arrays import Array
from hopsage.inference.view import View
from hopsage.nn.inputs import Inputs
from hopsage.nn.network import Network
from hopsage.ranking.labels import Labels, probabilities
from hopsage.sampling.block import Block
from hopsage.sampling.keys import generator, subkey
from hopsage.sampling.neighborhoods import sources_of
from hopsage.training.optimizer import adam_for
from hopsage.training.schedule import epoch_steps

_VALIDATION_NODES = 5000
_PATIENT_STEPS = 80


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    blocks: list[Block]
    answers: Array


class Classifying:
    release_validation: Callable[[], None] | None = None

    def __init__(self, view: View, network: Network, labels: Labels) -> None:
        self._view, self._network, self._labels, self.measure = view, network, labels, labels.measure
        self._valid = generator(view.settings.random_state, "validation").permutation(labels.valid)[:_VALIDATION_NODES]
        self.epoch_steps = epoch_steps(len(labels.train), view.settings, least=10)
        self.patience = max(2, _PATIENT_STEPS // self.epoch_steps)
        self.optimizer = adam_for(network, view.settings)

    def batches(self, epoch: int) -> Iterator[Batch]:
        view, train = self._view, self._labels.train
        settings, size = view.settings, min(view.settings.batch_size, len(train))
        id_dropout = settings.id_dropout * (self._network.encoder is not None)
        for turn in count():
            key = subkey(settings.random_state, epoch, turn)
            random, neighborhoods = generator(key), view.sampled(key)
            for rows in random.permutation(train)[: len(train) // size * size].reshape(-1, size):
                blocks = neighborhoods.blocks(rows, reindex_all=not self._network.reads_table)
                inputs = view.inputs.take(sources_of(blocks, rows)).dropped(id_dropout, settings.token_dropout, random)
                yield Batch(inputs, blocks, self._labels.answers[rows])

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        scores, answers = self._network.train()(batch.inputs, batch.blocks).float(), torch.from_numpy(batch.answers)
        if self._labels.several:
            known = answers >= 0
            return binary_cross_entropy_with_logits(scores[known], answers[known].float()), len(answers)
        return cross_entropy(scores, answers), len(answers)

    def validate(self) -> float | None:
        if not len(self._valid):
            return None
        parts = np.array_split(self._valid, -(-len(self._valid) // self._view.settings.batch_size))
        scores = np.concatenate([self._view.sampled_outputs(self._network, rows) for rows in parts])
        return self._labels.quality(probabilities(scores, self._labels.several), self._valid)
