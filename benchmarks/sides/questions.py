"""A folder of generated data, and the same random questions about it for every side."""

import json
from pathlib import Path

import numpy as np
import pandas as pd


def read_graph(data, *names):
    """The graph's shape, and then its arrays of these names."""
    return json.loads(Path(data, "shape.json").read_text()), *(np.load(Path(data, f"{name}.npy")) for name in names)


class Questions:
    """In a shop, sources are users and targets are items. In a graph, both are nodes."""

    def __init__(self, data):
        self.random = np.random.default_rng(13)
        if Path(data, "train.parquet").exists():
            frame = pd.read_parquet(Path(data, "train.parquet"))
            self.ids = {name: np.asarray(frame[name].unique()) for name in ("user_id", "item_id")}
        else:
            self.ids = dict.fromkeys(("source", "target"), np.arange(read_graph(data)[0]["nodes"]))

    def sources(self, count):
        return self._some(0, count)

    def targets(self, count):
        return self._some(1, count)

    def rows(self, count):
        """New links between known ids."""
        pairs = zip(self.sources(count), self.targets(count), strict=False)
        return [dict(zip(self.ids, pair, strict=True)) for pair in pairs]

    def _some(self, end, count):
        ids = list(self.ids.values())[end]
        return self.random.choice(ids, min(count, len(ids)), replace=False).tolist()
