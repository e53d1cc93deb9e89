"""Keeping further training from moving a model's vectors out of their space."""

from dataclasses import replace

import numpy as np

from hopsage.arrays import Floats, Ints, State
from hopsage.models.answering.induction import outputs_on
from hopsage.models.living.lineage import Lineage
from hopsage.models.stored.trained import Trained

_CLOSE = 0.9
_SHARES = (1, 0.8, 0.6, 0.45, 0.3, 0.15, 0.05)


def anchored(trained: Trained, earlier: list[State], rows: Ints) -> Trained:
    """Go only so far from the `earlier` networks that the vectors of `rows` keep a mean cosine of 0.9 with theirs.

    A classifier is for its labels, so it goes the whole way, and its vectors get a new space if they need one.
    """

    def vectors(networks: list[State]) -> Floats:
        return outputs_on(replace(trained, networks=networks, built={}), trained.graph, rows, vectors=True)

    before = vectors(earlier)
    for share in _SHARES:
        networks = [_between(old, new, share) for old, new in zip(earlier, trained.networks, strict=True)]
        if np.vecdot(before, after := vectors(networks)).mean() >= _CLOSE:
            break
        if trained.shape["classes"]:
            return replace(trained, lineage=replace(trained.lineage, space=Lineage.of({"": after}).space, born=0))
    return replace(trained, networks=networks)


def _between(old: State, new: State, share: float) -> State:
    start = old["weights"]
    return new | {
        "weights": {name: start[name] + np.float32(share) * (end - start[name]) for name, end in new["weights"].items()}
    }
