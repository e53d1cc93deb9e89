"""Generated inputs, and the models that are trained on them. Each is made once, and kept under WORK."""

import json
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from groups.bench import run

SIZES = ("small", "large")
ROWS = {"small": 300_000, "large": 8_000_000}
SHOPS = {"small": (2_500, 7_000, 80_000), "large": (60_000, 25_000, 1_100_000)}
"""Items, users and interactions."""
GRAPHS = {
    "small": {"nodes": 18_000, "edges": 160_000, "features": 48, "tags": 3_000, "fanouts": [8, 6], "batch": 384},
    "large": {"nodes": 320_000, "edges": 4_500_000, "features": 96, "tags": 8_000, "fanouts": [12, 8], "batch": 768},
}
WIDTH, CLASSES, TAGS_A_NODE = 96, 23, 24
BASELINES = {"recommender": "implicit ALS", "classifier": "NumPy and SciPy", "link-predictor": "NumPy and SciPy"}


def kept(folder, make):
    """`make` fills a draft, so that a run which is cut short leaves no half of an input."""
    if not folder.exists():
        shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(folder)
    return folder


def skewed(random, count, size):
    """Every number below `count` comes up, and a few come up often."""
    ranks = np.r_[np.arange(count), (count * random.random(size - count) ** 2).astype(np.int64)]
    return random.permutation(count)[random.permutation(ranks)]


def peers_graph(bench, name):
    return kept(bench.work / name, lambda folder: run(sys.executable, bench.peers / "graphs.py", name, folder))


def graph(bench, size):
    def make(folder):
        shape, random = GRAPHS[size] | {"classes": CLASSES}, np.random.default_rng(11)
        nodes = shape["nodes"]
        low, high = np.sort([skewed(random, nodes, shape["edges"]) for _ in range(2)], axis=0)
        source, target = np.divmod(random.permutation(np.unique((low * nodes + high)[low < high])), nodes)
        arrays = {
            "source": source.astype(np.int32),
            "target": target.astype(np.int32),
            "weights": random.lognormal(size=len(source)).astype(np.float32),
            "features": random.standard_normal((nodes, shape["features"]), np.float32),
            "tags": skewed(random, shape["tags"], nodes * TAGS_A_NODE).reshape(nodes, -1),
            "labels": random.integers(CLASSES, size=nodes),
        }
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)
        (folder / "shape.json").write_text(json.dumps(shape))

    return kept(bench.work / f"graph-{size}", make)


def shop(bench, size):
    """Each user keeps mostly to one of 50 shelves, so that trained vectors have some shape."""

    def make(folder):
        (items, users, rows), random = SHOPS[size], np.random.default_rng(12)
        user, item = skewed(random, users, rows), skewed(random, items, rows)
        item = np.where(random.random(rows) < 0.8, item // 50 * 50 + user % 50, item)
        frame = pd.DataFrame({"user_id": "u-" + pd.Series(user).astype(str), "item_id": item.astype(str)})
        frame.assign(item_id="sku-" + frame.item_id).drop_duplicates().to_parquet(folder / "train.parquet")

    return kept(bench.work / f"shop-{size}", make)


def described(kind, size):
    return f"{SHOPS[size][0]:,} items" if kind == "recommender" else f"{GRAPHS[size]['nodes']:,} nodes"


def model_of(bench, library, kind, data, width):
    """hopsage's model of a folder of data, or its baseline's, which lives in implicit's environment."""
    job = "training.saved" if library == "hopsage" else "baselines.saved"
    folder = bench.work / "models" / f"{data.name}-{kind}-{library}"
    return kept(folder, lambda draft: bench.side(library, job, kind=kind, data=data, width=width, to=draft))


def data_for(bench, kind, size):
    return (shop if kind == "recommender" else graph)(bench, size)


def models(bench, kind, size):
    return {one: model_of(bench, one, kind, data_for(bench, kind, size), WIDTH) for one in ("hopsage", "implicit")}


@contextmanager
def copies(bench, kind, size):
    """Of both models, for work that writes to them."""
    with TemporaryDirectory(dir=bench.work) as scratch:
        yield {one: shutil.copytree(path, Path(scratch) / one) for one, path in models(bench, kind, size).items()}
