"""hopsage's side of training and inference, through its public interface."""

import resource
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow as pa
from sides.questions import read_graph
from sides.timing import ENOUGH, timed

import hopsage

MODELS = {
    "classifier": hopsage.NodeClassifier,
    "embedder": hopsage.NodeEmbedder,
    "link-predictor": hopsage.LinkPredictor,
}
PAPER = {"preset": "paper", "verbose": False}
WALKS = {"walks": 50, "walk_length": 2, "restart": 0}
ARRAYS = "source", "target", "features", "labels"
FEW_STEPS = 30


class Enough(Exception):
    """Ends `fit` before its pass over the whole graph."""


def fitted(kind, graph, labels, callback=None, **settings):
    return MODELS[kind](**PAPER | settings).fit(graph, *[labels] * (kind == "classifier"), callback=callback)


def step_seconds(*given, warm_up, least, **settings):
    stamps = []

    def note(_):
        stamps.append(perf_counter())
        if len(stamps) > warm_up + least and stamps[-1] - stamps[warm_up] > ENOUGH:
            raise Enough

    with suppress(Enough):
        fitted(*given, note, max_steps=1000, **settings)
    return np.median(np.diff(stamps[warm_up:]))


def rows_within(graph, ids, fanouts, walks=None, length=1):
    """How many distinct nodes a step reads at each hop. A draw with replacement is a walk of one edge."""
    counts = [len(ids := np.unique(ids))]
    for hop, fanout in enumerate(fanouts):
        near = graph.important_neighbors(ids, walks or fanout, length, fanout, random_state=hop)
        counts.append(len(ids := np.union1d(ids, near["neighbor_id"])))
    return counts


def pinsage(data):
    _, user, item, x, _ = read_graph(data, *ARRAYS)
    interactions = pa.table({"user_id": user, "item_id": item})
    items = pa.table({"item_id": np.arange(len(x)), "x": pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})
    graph, random = hopsage.Graph.from_interactions(interactions, items), np.random.default_rng(0)
    batches = random.permutation(len(x))[: 10 * 4096].reshape(10, -1)
    walks = [timed(lambda ids=ids: graph.important_neighbors(ids, walks=200, length=3, top=50)) for ids in batches]

    settings = PAPER | WALKS | {"hidden": 256, "fanouts": [10, 10], "batch_size": 512, "negatives": 500}
    settings |= {"hard_negatives": 0}
    hopsage.Recommender(max_steps=2, **settings).fit(interactions[:100_000], items[:100_000])  # compiles the kernels
    steps, model = [], hopsage.Recommender(epochs=1, **settings)
    seconds = timed(lambda: model.fit(graph, callback=lambda now: steps.append((perf_counter(), now.examples))))
    # The walk cache fills during the epoch, so its cost is inside both figures.
    return {
        "walk_items_per_s": batches.shape[1] / np.median(walks[1:]),
        "epoch_pairs_per_s": sum(pairs for _, pairs in steps[1:]) / (steps[-1][0] - steps[0][0]),
        "fit_pairs_per_s": sum(pairs for _, pairs in steps) / seconds,
        "rows": rows_within(graph, item[: 2 * 512 + 500], [10, 10], WALKS["walks"], WALKS["walk_length"]),
    }


def sage(data, precision):
    shape, source, target, x, y = read_graph(data, *ARRAYS)
    graph = hopsage.Graph.from_arrays(source, target, features=x)
    settings = {"hidden": 256, "batch_size": 1024, "fanouts": shape["fanouts"], "precision": precision}
    return {
        "ms_per_step": 1000 * step_seconds("classifier", graph, y, warm_up=10, least=40, **settings),
        "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "rows": rows_within(graph, np.arange(1024), shape["fanouts"]),
    }


def inference(data):
    """On a graph object that the model has not seen, so that nothing stored is used. Scaling features is included."""
    shape, source, target, x, y = read_graph(data, *ARRAYS)
    graph, other = (hopsage.Graph.from_arrays(source, target, features=x) for _ in range(2))
    model = fitted("classifier", graph, y, hidden=256, fanouts=shape["fanouts"], max_steps=1)
    return {"seconds": timed(lambda: model.predict(graph=other))}


def steps(data, variants):
    shape, source, target, x, y, weights, tags = read_graph(data, *ARRAYS, "weights", "tags")
    words = pa.array([f"tag{number}" for number in range(shape["tags"])]).take(tags.ravel())
    nodes = {
        "node_id": np.arange(len(x)),
        "tags": pa.ListArray.from_arrays(np.arange(len(x) + 1) * len(tags[0]), words),
    }
    plain, weighted = (hopsage.Graph.from_arrays(source, target, features=x, weights=one) for one in (None, weights))
    tagged = hopsage.Graph.from_tables(pa.table({"source": source, "target": target}), pa.table(nodes))

    def step(kind, features, **settings):
        graph = tagged if features == "tags" else weighted if settings["sampler"] == "weighted" else plain
        settings |= WALKS | {"fanouts": shape["fanouts"], "batch_size": shape["batch"]}
        return step_seconds(kind, graph, y, warm_up=4, least=6, **settings)

    return {name: step(**variant) for name, variant in variants.items()}


def saved(kind, data, width, to):
    """A model to time answers on. How long it trained hardly matters to that."""
    if kind == "recommender":
        model = hopsage.Recommender(hidden=width, max_steps=5 * FEW_STEPS).fit(Path(data, "train.parquet"))
    else:
        shape, source, target, x, y = read_graph(data, *ARRAYS)
        graph = hopsage.Graph.from_arrays(source, target, features=x)
        model = fitted(kind, graph, y, hidden=width, fanouts=shape["fanouts"], max_steps=FEW_STEPS)
    model.save(to)


def within(data, seconds, lists):
    """The default recommender, with the most steps that let all of `fit` end in time, or else very few."""
    file = Path(data, "train.parquet")
    hopsage.Recommender(max_steps=2).fit(pd.read_parquet(file)[:30_000])  # compiles the kernels
    for count in (80, 50, 30, 20, 10):
        model = hopsage.Recommender(max_steps=count)
        if (took := timed(partial(model.fit, file))) <= seconds:
            break
    model.recommend().to_parquet(lists)
    return {"seconds": took, "steps": count}
