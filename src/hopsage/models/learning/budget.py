"""The memory that training will need, from its settings and the graph's degrees."""

import numpy as np

from hopsage.adjacency.lists import Adjacency
from hopsage.memory import require_memory
from hopsage.nn.network import Shape
from hopsage.settings import Settings

_PICK, _VALUE = 36, 6
"""Bytes for a sampled edge, in the batches in flight; and for a layer's output, with its input and gradient."""


def check_budget(shape: Shape, settings: Settings, adjacency: Adjacency, timed: bool) -> None:
    hidden, nodes, entries = settings.hidden, shape.nodes, adjacency.links.base.neighbors
    tables = shape.tokens + shape.numbers + nodes * shape.needs_ids(settings) + 2 * hidden * len(settings.fanouts)
    require_memory(12 * tables * hidden, "The network", "Lower hidden, or do without id vectors.")

    met = adjacency.degrees(entries[:: 1 + len(entries) // 1000]) if len(entries) else np.zeros(1)
    examples = min(settings.batch_size, nodes if shape.classes else len(entries))
    rows, size = float(min(examples + settings.negatives * (not shape.classes), nodes)), 0.0
    most = rows * nodes if timed else nodes
    pick = _PICK + 12 * hidden * (settings.aggregator == "lstm")
    for fanout in settings.fanouts:
        own = settings.sampler in ("uniform", "weighted") and not settings.replacement and not shape.deep_head
        picks = rows * (
            np.minimum(met, fanout).mean() if own else fanout if settings.replacement else min(fanout, nodes)
        )
        picks = min(picks, len(entries)) if own and not timed else picks
        size, rows = size + picks * pick + rows * hidden * _VALUE, min(rows + picks, most)
    require_memory(size, "A training step", "Lower fanouts, batch_size or hidden.")
