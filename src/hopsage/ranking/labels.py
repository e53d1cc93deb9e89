"""Labels by row, and how good predictions of them are."""

from dataclasses import dataclass

import numpy as np

from hopsage.adjacency.lists import Adjacency
from hopsage.arrays import Array, Floats, Ints
from hopsage.ranking.metrics import auc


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

    @property
    def measure(self) -> str:
        """With two classes, one is often rare, and accuracy then says little."""
        if self.several:
            return "micro-F1"
        return "AUC" if self.classes == 2 == len(np.unique(self.answers[self.valid])) else "accuracy"

    def quality(self, chances: Floats, rows: Ints) -> float:
        """The measure, for chances [rows, classes]."""
        answers = self.answers[rows]
        if self.several:
            said, true = (chances >= 0.5) & (answers >= 0), answers == 1
            return float(2 * (said & true).sum() / max(said.sum() + true.sum(), 1))
        return (
            auc(chances[:, 1], answers == 1) if self.measure == "AUC" else float(np.mean(chances.argmax(1) == answers))
        )

    def neighbor_vote(self, adjacency: Adjacency, rows: Ints) -> Floats:
        """The baseline: each class's share among a row's training neighbours, with one vote for the overall shares."""
        voters = np.zeros(len(self.answers), np.bool_)
        voters[self.train] = True
        offsets, neighbors, _ = adjacency.read(rows)
        owners = np.repeat(np.arange(len(rows)), np.diff(offsets))[voters[neighbors]]
        answers, votes = self.answers[neighbors[voters[neighbors]]], np.zeros((len(rows), self.classes), np.float32)
        if self.several:
            np.add.at(votes, owners, answers == 1)
            votes += (self.answers[self.train] == 1).mean(0)
        else:
            np.add.at(votes, (owners, answers), 1)
            votes += np.bincount(self.answers[self.train], minlength=self.classes) / len(self.train)
        votes /= 1 + np.bincount(owners, minlength=len(rows))[:, None]
        return votes


def probabilities(scores: Floats, several: bool) -> Floats:
    """Softmax over the classes, or the logistic function of each when a node may have several."""
    if several:
        return np.asarray(0.5 + 0.5 * np.tanh(scores / 2), np.float32)
    powers: Floats = scores - scores.max(1, keepdims=True)
    np.exp(powers, out=powers)
    powers /= powers.sum(1, keepdims=True)
    return powers
