"""Spark against the local pass, on a graph with a hub that touches a tenth of all nodes.

Blocks are a third of the hub's size, so that it is pooled in pieces.

python benchmarks/spark.py [NODES] [MASTER]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import hopsage

DEGREE, WIDTH = 10, 64


def main(nodes: int = 300_000, master: str = "local[*]") -> None:
    random, spokes = np.random.default_rng(0), np.arange(1, nodes, 10)
    source, target = random.integers(nodes, size=(2, nodes * DEGREE // 2))
    features = random.standard_normal((nodes, WIDTH), np.float32)
    graph = hopsage.Graph.from_arrays(np.r_[source, 0 * spokes], np.r_[target, spokes], features)
    settings = {"hidden": WIDTH, "fanouts": (10, 10), "aggregator": "importance", "precision": "fp32"}
    model = hopsage.NodeEmbedder(**settings, max_steps=1, verbose=False).fit(graph)

    with tempfile.TemporaryDirectory() as scratch:
        model.save(saved := Path(scratch, "model"))
        started = time.perf_counter()
        local = np.stack(model.refresh().embeddings()["vector"])
        between = time.perf_counter()
        hopsage.embed_on_spark(saved, output := Path(scratch, "vectors"), master, block_size=nodes // 30)
        seconds = time.perf_counter() - between
        found = np.stack(pq.read_table(output)["vector"].to_numpy())
    print(f"{nodes:,} nodes, {len(graph.edges):,} edges, two layers of width {WIDTH}, on {master}")
    print(f"Spark: {seconds:.1f} s, {seconds / (between - started):.1f} times the local pass")
    print(f"largest difference: {np.abs(found - local).max():.1e}, and at the hub {np.abs(found - local)[0].max():.1e}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
