"""Time building a graph from a CSV file with text ids, beside pandas and SciPy: ingest.py WORK [--rows 20000000]

WORK is a folder for the generated file, which is made on first use. Each run has a process of its own, and starts
with a small file, so that imports and compiling are not timed. Memory is the peak that is not file cache (Linux).
"""

import argparse
import re
import threading
import time
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.write import write_table

Run = namedtuple("Run", "wall cpu memory counts")


def generated(work, rows):
    """Rows in random order, with a user for every 10 and an item for every 100. Some of both are far more active."""
    path, random = work / f"interactions-{rows}.csv", np.random.default_rng(0)

    def ids(prefix, count, size, skew):
        numbers = (count * random.random(size) ** skew).astype(np.int64) * 2654435761 % 2**32
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")

    if not path.exists():
        sizes = np.diff([*range(0, rows, 1_000_000), rows])
        parts = ({"user_id": ids("u", rows // 10, n, 2), "item_id": ids("sku", rows // 100, n, 3)} for n in sizes)
        write_table(map(pa.table, parts), path)
    return path


def ours(path):
    import hopsage

    graph = hopsage.Graph.from_interactions(path)
    return len(graph.nodes["user"]), len(graph.nodes["item"]), len(graph.edges)


def peer(path):
    from sides.matrix import read_matrix

    *_, matrix = read_matrix(path)
    return *matrix.shape, int(matrix.data.sum(dtype=np.float64))


def measured(build, small, path):
    build(small)
    peak, done = [0], threading.Event()

    def watch():
        while Path("/proc/self/status").exists() and not done.wait(0.005):
            peak.append(int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]))

    threading.Thread(target=watch, daemon=True).start()
    wall, cpu = time.perf_counter(), time.process_time()
    counts = build(path)
    done.set()
    return Run(time.perf_counter() - wall, time.process_time() - cpu, max(peak) / 2**20, counts)


def compared(small, path, repeats):
    """Our fastest run, and the peer's."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        best = [min(pool.submit(measured, one, small, path).result() for _ in range(repeats)) for one in (ours, peer)]
    assert best[0].counts == best[1].counts, "The two graphs differ."
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    best = compared(*(generated(args.work, rows) for rows in (10_000, args.rows)), args.repeats)
    for name, (wall, cpu, memory, (users, items, rows)) in zip(("hopsage", "pandas and SciPy"), best, strict=True):
        print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU, {memory:.2f} GiB ({rows:,} rows, {users:,} x {items:,})")
    print(f"hopsage is {best[1].wall / best[0].wall:.2f}x as fast")


if __name__ == "__main__":
    main()
