"""From Parquet files to answers, at a tenth of the size and in full: scale.py WORK [--share 0.1]

In full there are 200 million interactions, 10 million users, and 10 million items with 64 features. WORK keeps the
generated files, and needs 45 GB while a run lasts. Each stage has a process of its own. Memory is its peak that is not
file cache (Linux). A tiny run goes first, so that compiling is not timed.
"""

import argparse
import os
import re
import shutil
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ITEMS, PER_ITEM, FEATURES, CLUSTERS = 10_000_000, 20, 64, 1000
TINY, QUERIES, K = 5000, 200, 20


def generated(work, items):
    """A log in time order. Four in five of a user's items are from one cluster, which the features tell of too."""
    folder, random = work / f"tables-{items}", np.random.default_rng(0)
    centres = random.standard_normal((CLUSTERS, FEATURES), np.float32)

    def skewed(count, size, power):
        """By a power law, with the popular ones scattered so that they share no pages."""
        return (count * random.random(size) ** power).astype(np.int64) * 1_000_003 % count

    def interactions(rows):
        users = skewed(items, len(rows), 1.5)
        clusters = np.where(random.random(len(rows)) < 0.8, users, random.integers(CLUSTERS, size=len(rows))) % CLUSTERS
        chosen = skewed(items // CLUSTERS, len(rows), 3) * CLUSTERS + clusters
        return {"user_id": users, "item_id": chosen, "time": (1_700_000_000_000 + 100 * rows).astype("datetime64[ms]")}

    def catalogue(rows):
        features = centres[rows % CLUSTERS] + random.standard_normal((len(rows), FEATURES), np.float32)
        return {"item_id": rows, "features": pa.FixedSizeListArray.from_arrays(features.ravel(), FEATURES)}

    def write(path, count, size, columns):
        parts = (pa.table(columns(np.arange(start, min(start + size, count)))) for start in range(0, count, size))
        first = next(parts)
        with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
            writer.write_table(first)
            for part in parts:
                writer.write_table(part)

    if not folder.exists():
        (unfinished := folder.with_suffix(".unfinished")).mkdir(parents=True, exist_ok=True)
        write(unfinished / "interactions.parquet", items * PER_ITEM, 1_000_000, interactions)
        write(unfinished / "items.parquet", items, 50_000, catalogue)
        unfinished.rename(folder)
    return folder


def command(*words):
    from hopsage.cli.app import app

    app([*map(str, words)], standalone_mode=False)


def warm_up(work, fit):
    """Imports and the loading of kernels would flatter the ratios."""
    import hopsage

    tables = generated(work, TINY)
    graph = hopsage.Graph.from_interactions(tables / "interactions.parquet", tables / "items.parquet")
    if fit:
        hopsage.Recommender(hidden=64, max_steps=1, ranker=False, verbose=False).fit(graph).refresh()


def prepare(tables, run, items, settings):
    warm_up(run.parent, fit=False)
    started = time.perf_counter()
    command("prepare", tables / "interactions.parquet", "--items", tables / "items.parquet", "-o", run / "graph")
    return {"ns per edge prepared": 1e9 * (time.perf_counter() - started) / (items * PER_ITEM)}


def train(tables, run, items, settings):
    """A step's time is from the median fifth of the steps. Another also embeds all items, for the blend's lessons."""
    import hopsage

    moments = []
    model = hopsage.Recommender(hidden=64, id_vectors=False, index="exact", verbose=False, **settings)
    model.fit(hopsage.Graph.open(run / "graph"), callback=lambda _: moments.append(time.perf_counter()))
    model.save(run / "model")
    print(f"  {model.trained.report[-1]}", file=sys.stderr)
    marks = np.linspace(0, len(moments) - 1, 6).astype(int)
    return {"ms per step": 1e3 * np.median(np.diff(np.array(moments)[marks]) / np.diff(marks))}


def embed(tables, run, items, settings):
    """Every vector afresh from the graph and the features, and the index over them."""
    import hopsage

    warm_up(run.parent, fit=True)
    shutil.rmtree(run / "graph")
    model = hopsage.load(run / "model")
    started = time.perf_counter()
    model.refresh()
    return {"µs per item embedded": 1e6 * (time.perf_counter() - started) / items}


def export(tables, run, items, settings):
    command("embed", run / "model", "-o", run / "vectors.parquet")
    assert pq.read_metadata(run / "vectors.parquet").num_rows == items
    (run / "vectors.parquet").unlink()
    return {}


def answer(tables, run, items, settings):
    import hopsage

    model, asked = hopsage.load(run / "model"), np.arange(QUERIES) * (items // QUERIES + 1) % items
    model.recommend(asked[:1])
    started = time.perf_counter()
    lists = model.recommend(asked, K)
    seconds = time.perf_counter() - started
    hits = np.mean(lists["item_id"] % CLUSTERS == lists["user_id"] % CLUSTERS)
    return {"ms per list": 1e3 * seconds / QUERIES, "% listed from the user's cluster": 100 * hits}


def measured(stage, threshold, *given):
    from hopsage import spill

    spill.THRESHOLD = int(spill.THRESHOLD * threshold)
    peaks, done = [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            status = Path("/proc/self/status").read_text()
            peaks.append(sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status))))

    threading.Thread(target=watch, daemon=True).start()
    started, figures = time.perf_counter(), stage(*given)
    done.set()
    name = stage.__name__
    return figures | {f"{name}, seconds": time.perf_counter() - started, f"{name}, GiB": max(peaks) / 2**20}


def run_all(work, items, settings, threshold):
    tables, run, figures = generated(work, items), work / "run", {}
    print(f"{items * PER_ITEM:,} interactions, {items:,} items", file=sys.stderr)
    shutil.rmtree(run, ignore_errors=True)
    for stage in (prepare, train, embed, export, answer):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            found = pool.submit(measured, stage, threshold, tables, run, items, settings).result()
        print("  " + "; ".join(f"{name}: {figure:.2f}" for name, figure in found.items()), file=sys.stderr)
        figures |= found
    shutil.rmtree(run)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--share", type=float, default=1, help="scales both sizes, and what counts as a large array")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--no-ranker", action="store_true", help="skips the blend's lessons and their embedding pass")
    args = parser.parse_args()
    os.environ["HOPSAGE_SCRATCH"] = str(args.work / "scratch")
    settings = {"max_steps": args.steps, "ranker": not args.no_ranker}
    full = round(ITEMS * args.share / CLUSTERS / 10) * CLUSTERS * 10
    run_all(args.work, TINY, {"max_steps": 10}, 1)
    small, large = (run_all(args.work, items, settings, args.share) for items in (full // 10, full))
    print(f"{'interactions':34}{full // 10 * PER_ITEM:>13,}{full * PER_ITEM:>13,}{'ratio':>8}")
    for name in sorted(small, key=lambda name: name.partition(",")[2]):
        print(f"{name:34}{small[name]:13.2f}{large[name]:13.2f}{large[name] / small[name]:8.2f}")


if __name__ == "__main__":
    main()
