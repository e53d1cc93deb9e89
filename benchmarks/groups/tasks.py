"""Time to a good answer on the real tasks, from files on disk to a trained model."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import quality
from groups import inputs, library
from groups.bench import measure, row

WIDTH = 256
"""Of the best ALS in the peers' grid, and of hopsage's default."""


def task(bench, name):
    return bench.peers.parent / "data" / name


def pages(bench):
    """Both are whole processes. The peer's script also scores its answers, which takes it a moment."""
    folder, python = task(bench, "pages"), bench.python("pyg")
    training, questions = next(quality.jobs(folder))
    train = partial(quality.run, bench.peers.parent / "score.py", folder, seed=0)
    train([*training, "--epochs", 1], {})  # compiles the kernels
    ours = train(training, questions)
    with TemporaryDirectory() as scratch:  # without the files for links, the script does labels alone
        for name in ("nodes.parquet", "edges.parquet", "answers.parquet"):
            (Path(scratch) / name).symlink_to(folder / name)
        start = perf_counter()
        (theirs,) = measure(python, bench.peers / "graph.py", scratch).values()
        seconds = perf_counter() - start
    where, accuracies = ("command line", "pages"), (ours["labels accuracy"], theirs["labels"]["accuracy"])
    row("default classifier: training, s", *where, ours["training seconds"], seconds, "PyG")
    row("default classifier: accuracy", *where, *accuracies, "PyG", more_is_better=True)


def gowalla(bench):
    folder = task(bench, "gowalla")
    with TemporaryDirectory() as scratch:
        lists = Path(scratch) / "lists.parquet"
        ndcg = partial(measure, sys.executable, bench.peers.parent / "score.py", folder, "for-you", lists)
        theirs = bench.side("implicit", "baselines.tuned", data=folder, width=WIDTH, lists=lists) | ndcg()
        ours = bench.side("hopsage", "training.within", data=folder, seconds=theirs["seconds"], lists=lists) | ndcg()
    work, where = f"recommender cut to {ours['steps']:,} steps", ("Python", "gowalla")
    row(f"{work}: training, s", *where, ours["seconds"], theirs["seconds"], "implicit ALS")
    row(f"{work}: NDCG@20", *where, ours["ndcg@20"], theirs["ndcg@20"], "implicit ALS", more_is_better=True)


def top(bench):
    folder = task(bench, "gowalla")
    models = {one: inputs.model_of(bench, one, "recommender", folder, WIDTH) for one in ("hopsage", "implicit")}
    library.compare(bench, "recommender", folder, models, "gowalla", only="recommend, all users")
