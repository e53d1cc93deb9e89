"""Which labelled nodes to hold out, so that they stand for those that will be asked about."""

import numpy as np
import pyarrow as pa
lazy from pandas.util import hash_array

from hopsage.arrays import Array, Ints, Mask
from hopsage.models.graphs.nodes import NOW, Nodes

_SHARE, _MOST = 0.15, 5000
_LARGE_SHARE = 0.2


def held_out(nodes: Nodes, answers: Array, places: Ints, large: bool, key: int) -> tuple[Ints, Ints]:
    """The places that stay and those that go: whole graphs, or else the latest period, or else some of each class.

    A `large` part has no upper limit. A rare class needs that.
    """
    share = _LARGE_SHARE if large else min(_SHARE, _MOST / len(places))
    held = (
        _whole_graphs(_lots(nodes.graph_names.take(places), key), share)
        if nodes.graph_column
        else np.zeros(len(places), np.bool_)
    )
    if not held.any() and nodes.times is not None:
        held = _latest(nodes.times[places], share)
    if not held.any():
        places = places[np.argsort(_lots(nodes.ids.take(places), key))]
        held = _of_each_class(answers[places] if answers.ndim == 1 else np.zeros(len(places), np.int64), share)
    return np.sort(places[~held]), np.sort(places[held])


def _lots(ids: pa.Array, key: int) -> Array:
    """A random number that goes with the id, so that further training on a larger graph holds out the same ones."""
    return np.asarray(hash_array(hash_array(ids.to_numpy(zero_copy_only=False)) ^ np.uint64(key)))


def _whole_graphs(graphs: Array, share: float) -> Mask:
    distinct = np.unique(graphs)
    return np.isin(graphs, distinct[: min(max(1, round(share * len(distinct))), len(distinct) - 1)])


def _latest(times: Ints, share: float) -> Mask:
    """Nodes of one time stay together. Those with none are not judged by their time, so they stay out."""
    known = times[times != NOW]
    if not len(later := known[known > known.min(initial=NOW)]):
        return np.zeros(len(times), np.bool_)
    return np.asarray((times >= max(np.quantile(known, 1 - share, method="higher"), later.min())) & (times != NOW))


def _of_each_class(classes: Array, share: float) -> Mask:
    """The same share of each, and never a class's only member."""
    order = np.argsort(classes, kind="stable")
    period = round(1 / share)
    held = np.empty(len(classes), np.bool_)
    ranks = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    held[order] = ranks < (np.bincount(classes)[classes[order]] + period - 4) // period
    return held
