"""Labels by row, and how good predictions of them are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopsage.arrays import Array, Floats, Ints
from hopsage.kernels.threads import spread
from hopsage.ranking.logistic import fit_logistic, logistic
from hopsage.ranking.metrics import auc, average_precision
from hopsage.sampling.block import Bags

_RARE = 0.1
_TILE = 1 << 13
_COMMON_PER_RARE, _FEWEST_COMMON = 15, 2000


@dataclass(frozen=True)
class Labels:
    answers: Array
    """[nodes] of class numbers, or [nodes, classes] of 0 and 1 when a node may have several. -1 is not known."""
    classes: int
    train: Ints
    valid: Ints

    @property
    def several(self) -> bool:
        return self.answers.ndim == 2

    @cached_property
    def rare(self) -> int | None:
        """Of two classes, the one with under a tenth of the training labels, if there is one."""
        if self.several or self.classes != 2:
            return None
        counts = np.bincount(self.answers[self.train], minlength=2)
        return int(counts.argmin()) if counts.min() < _RARE * counts.sum() else None

    @property
    def positive(self) -> int:
        """Of two classes, the one that a threshold is about."""
        return 1 if self.rare is None else self.rare

    @property
    def measure(self) -> str:
        if self.several:
            return "micro-F1"
        if not self.classes == 2 == len(np.unique(self.answers[self.valid])):
            return "accuracy"
        return "AUC" if self.rare is None else "average precision"

    def quality(self, chances: Array, rows: Ints, measure: str | None = None, common_weight: float = 1) -> float:
        """For chances [rows, classes]. Each row of a common class may stand for several."""
        answers, measure = self.answers[rows], measure or self.measure
        if measure == "micro-F1":
            said, true = (chances >= 0.5) & (answers >= 0), answers == 1
            return float(2 * (said & true).sum() / max(said.sum() + true.sum(), 1))
        if measure == "accuracy":
            return float(np.mean(chances.argmax(1) == answers))
        ranked = chances[:, self.positive], answers == self.positive
        return auc(*ranked) if measure == "AUC" else average_precision(*ranked, common_weight)

    def thinned(self, rows: Ints, random: np.random.Generator, fewest: int = _FEWEST_COMMON) -> tuple[Ints, float]:
        """Shuffled, with only as many of a common class as a rare one needs; and how many each of those stands for."""
        if self.rare is None:
            return random.permutation(rows), 1
        rare = rows[self.answers[rows] == self.rare]
        common = rows[self.answers[rows] != self.rare]
        kept = random.choice(common, min(len(common), max(_COMMON_PER_RARE * len(rare), fewest)), replace=False)
        return random.permutation(np.r_[rare, kept]), max(len(common), 1) / max(len(kept), 1)

    def calibration(self, valid_scores: Floats) -> Array:
        """A shift and a scale for the log-odds of a rare class, which training saw too often (Platt, 1999)."""
        prior = np.array([-np.log(self.thinned(self.train, np.random.default_rng(0))[1]), 1])
        odds = valid_scores[:, self.positive] - valid_scores[:, 1 - self.positive]
        found = np.stack([np.ones_like(odds), odds], 1)
        positive = self.answers[self.valid] == self.positive
        return fit_logistic(found, positive, prior, np.array([0.5, 5])) if positive.any() else prior

    def neighbor_vote(self, near: Bags) -> Floats:
        """The baseline: each class's share among the training nodes near a row, and one vote for all of them."""
        voters = np.zeros(len(self.answers), np.bool_)
        voters[self.train] = True
        near = near.where(voters[near.places])
        answers = self.answers[near.places]
        votes = np.zeros((len(near), self.classes), np.float32)
        if self.several:
            np.add.at(votes, near.owners, answers == 1)
            votes += (self.answers[self.train] == 1).mean(0)
        else:
            np.add.at(votes, (near.owners, answers), 1)
            votes += np.bincount(self.answers[self.train], minlength=self.classes) / len(self.train)
        votes /= 1 + near.sizes[:, None]
        return votes


def calibrated(scores: Floats, positive: int, calibration: Array) -> Array:
    """The chances of two classes."""
    odds = calibration[0] + calibration[1] * (scores[:, positive] - scores[:, 1 - positive])
    return logistic(odds[:, None] * np.where(np.arange(2) == positive, 1, -1))


def probabilities(scores: Floats, several: bool) -> Floats:
    """Softmax over the classes, or the logistic function of each when a node may have several."""
    if several:
        return np.asarray(0.5 + 0.5 * np.tanh(scores / 2), np.float32)
    chances = np.empty_like(scores)

    def softmax(lo: int, hi: int) -> None:
        own, powers = scores[lo:hi], chances[lo:hi]
        highest = own[np.arange(hi - lo), own.argmax(1)]  # on short rows, `max` takes twice as long
        np.exp(np.subtract(own, highest[:, None], out=powers), out=powers)
        powers /= powers.sum(1, keepdims=True)

    spread(softmax, len(scores), tile=_TILE)
    return chances
