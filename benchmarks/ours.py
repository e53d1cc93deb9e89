"""Time one job through hopsage's public interface: ours.py pinsage|sage|inference GRAPH_DIR"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import hopsage

WARM_UP, STEPS = 10, 50


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def pinsage(shape, user, item, x, _):
    interactions = pa.table({"user_id": user, "item_id": item})
    items = pa.table({"item_id": np.arange(len(x)), "x": pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})
    graph, random = hopsage.Graph.from_interactions(interactions, items), np.random.default_rng(0)
    batches = random.permutation(len(x))[: 10 * 4096].reshape(10, -1)
    walks = [timed(lambda ids=ids: graph.important_neighbors(ids, walks=200, length=3, top=50)) for ids in batches]

    settings = {"preset": "paper", "hidden": 256, "fanouts": [10, 10], "walks": 50, "walk_length": 2, "restart": 0}
    settings |= {"batch_size": 512, "negatives": 500, "hard_negatives": 0, "verbose": False}
    hopsage.Recommender(max_steps=2, **settings).fit(interactions[:100_000], items[:100_000])  # compiles the kernels
    steps, model = [], hopsage.Recommender(epochs=1, **settings)
    seconds = timed(lambda: model.fit(graph, callback=lambda now: steps.append((time.perf_counter(), now.examples))))
    # The walk cache fills during the epoch, so its cost is inside both figures.
    return {
        "walk_items_per_s": 4096 / np.median(walks[1:]),
        "epoch_pairs_per_s": sum(pairs for _, pairs in steps[1:]) / (steps[-1][0] - steps[0][0]),
        "fit_pairs_per_s": sum(pairs for _, pairs in steps) / seconds,
    }


def classifier(shape, steps):
    return hopsage.NodeClassifier(
        preset="paper", hidden=256, batch_size=1024, fanouts=shape["fanouts"], max_steps=steps, verbose=False
    )


def sage(shape, source, target, x, y):
    stamps, peaks = [], []

    def note(_):
        stamps.append(time.perf_counter())
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)

    classifier(shape, WARM_UP + STEPS).fit(hopsage.Graph.from_arrays(source, target, features=x), y, callback=note)
    return {"ms_per_step": 1000 * np.median(np.diff(stamps[WARM_UP:])), "peak_gib": peaks[-1]}


def inference(shape, source, target, x, y):
    """On a graph object that the model has not seen, so that nothing stored is used. Scaling features is included."""
    model = classifier(shape, 1).fit(hopsage.Graph.from_arrays(source, target, features=x), y)
    other = hopsage.Graph.from_arrays(source, target, features=x)
    return {"seconds": timed(lambda: model.predict(graph=other))}


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    arrays = (np.load(folder / f"{name}.npy") for name in ("source", "target", "features", "labels"))
    print(json.dumps(globals()[sys.argv[1]](json.loads((folder / "shape.json").read_text()), *arrays)))
