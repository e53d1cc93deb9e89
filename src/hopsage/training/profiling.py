"""Learning what users' features say about the items that they want, against item vectors that stay as they are."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hopsage.arrays import Floats, Ints
from hopsage.nn.gather import Gather
from hopsage.nn.inputs import Inputs
from hopsage.nn.ops import pool
from hopsage.ranking.profile import Profile
from hopsage.sampling.block import Bags
from hopsage.training.optimizer import Adam

_BATCH, _RATE = 512, 0.03
_CHECK_EVERY, _PATIENCE, _MOST_STEPS = 10, 5, 1000
_FEWEST, _MOST_HELD = 20, 4096


def fit_profile(
    users: Inputs, vocabulary: int, wanted: Bags, vectors: Floats, random: np.random.Generator
) -> Profile | None:
    """None if it tells held-out users' items from other users' no better than chance.

    A user's rivals are the items of the batch's other users. So popularity cancels, and is added when serving.
    """
    active, width = random.permutation(np.flatnonzero(wanted.sizes)), vectors.shape[1]
    if len(active) < _FEWEST:
        return None
    held, taught = np.split(active, [min(len(active) // 5, _MOST_HELD)])
    shapes = (users.table.shape[1], width), (max(vocabulary, 1), width), (width,), (width, width)
    weights = [torch.tensor(random.normal(0, 0.01, shape), dtype=torch.float32, requires_grad=True) for shape in shapes]
    numbers, tokens, bias, mixer = weights
    optimizer = Adam(zip(weights, (max(len(numbers), 16) ** -0.5 * 4, 1, 1, 1 / width), strict=True))

    def draw(among: Ints) -> tuple[Ints, Ints]:
        some = random.choice(among, _BATCH)
        return some, wanted.places[random.integers(wanted.offsets[some], wanted.offsets[some + 1])]

    def loss(some: Ints, items: Ints) -> Tensor:
        taken = users.take(some)
        summed = pool([Gather(tokens, taken.tokens, sparse=True)], torch.float32) + users.table[some] @ numbers
        tastes = summed + (summed + bias).relu() @ mixer
        return cross_entropy(tastes @ torch.from_numpy(vectors[items]).T, torch.arange(_BATCH))

    exams = [draw(held) for _ in range(8)]
    best = math.log(_BATCH) - 0.002
    best_step = 0
    kept = None
    for step in range(1, _MOST_STEPS + 1):
        optimizer.step(loss(*draw(taught)), _RATE)
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                figure = sum(loss(*exam).item() for exam in exams) / len(exams)
            if figure < best:
                best, best_step, kept = figure - 0.001, step, optimizer.snapshot()
            if step >= best_step + _PATIENCE * _CHECK_EVERY:
                break
    return None if kept is None else Profile(*kept)
