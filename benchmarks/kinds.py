"""The cost of a training step with types, edge features and times, beside the plain step: kinds.py

Every variant has the same nodes, features and edges, and draws with replacement, so all sample the same number of
edges at the first hop. Deeper hops differ, so the time is divided by the edges that a step really samples.
"""

import time

import numpy as np
import pyarrow as pa

import hopsage
from hopsage.sampling.neighborhoods import Neighborhoods

NODES, EDGES, WIDTH, STEPS, ROUNDS = 300_000, 3_000_000, 64, 25, 3
RECIPES = {
    "paper": {"preset": "paper", "hidden": 256, "fanouts": (10, 10), "batch_size": 1024},
    "default": {"hidden": 256, "fanouts": (15, 10), "batch_size": 1024, "replacement": True, "sampler": "uniform"},
}


def graphs():
    random, third = np.random.default_rng(0), NODES // 3
    features = pa.FixedSizeListArray.from_arrays(random.standard_normal(NODES * WIDTH, np.float32), WIDTH)
    nodes = pa.table({"node_id": np.arange(NODES), "x": features, "y": random.integers(10, size=NODES)})
    relation, ends = np.arange(EDGES) % 3, (third * random.random((2, EDGES)) ** 2).astype(np.int64)
    edges = pa.table({"source": ends[0] + third * relation, "target": ends[1] + third * ((relation + 1) % 3)})
    labelled = nodes.set_column(2, "y", pa.array(nodes["y"].to_numpy(), mask=np.arange(NODES) >= third))
    types = {
        name: (labelled if name == "a" else nodes.drop_columns("y"))[at * third :][:third]
        for at, name in enumerate("abc")
    }

    def by_relation(edges, kinds):
        return {(kinds[at], f"r{at}", kinds[(at + 1) % 3]): edges.filter(relation == at) for at in range(3)}

    yield "plain", hopsage.Graph.from_tables(edges, labelled)
    yield "3 relations", hopsage.Graph.from_tables(by_relation(edges, "aaa"), {"a": labelled})
    yield "3 types, 3 relations", hopsage.Graph.from_tables(by_relation(edges, "abc"), types)
    priced = edges.append_column("amount", pa.array(random.lognormal(size=EDGES)))
    yield "an amount on each edge", hopsage.Graph.from_tables(priced, labelled)
    timed = edges.append_column("time", pa.array(random.integers(10**9, 2 * 10**9, EDGES)))
    yield (
        "times",
        hopsage.Graph.from_tables(timed, labelled.append_column("time", pa.array(random.integers(1.5e9, 2e9, NODES)))),
    )


def measure(graph, settings):
    """Milliseconds and sampled edges in a step."""
    stamps, sampled, blocks = [], [], Neighborhoods.blocks

    def counted(*arguments, **options):
        found = blocks(*arguments, **options)
        sampled.append(sum(len(block.neighbors.places) for block in found))
        return found

    def note(progress):
        stamps.append(time.perf_counter())
        if progress.step == STEPS:
            raise StopIteration

    Neighborhoods.blocks = counted
    try:
        hopsage.NodeClassifier(max_steps=10 * STEPS, verbose=False, **settings).fit(graph, "y", callback=note)
    except StopIteration:
        return 1000 * np.median(np.diff(stamps[5:])), np.median(sampled)
    finally:
        Neighborhoods.blocks = blocks


if __name__ == "__main__":
    variants = dict(graphs())
    for recipe, settings in RECIPES.items():
        rounds = [[measure(graph, settings) for graph in variants.values()] for _ in range(ROUNDS)]
        costs, edges = np.min(rounds, 0).T
        for name, cost, count in zip(variants, costs, edges, strict=True):
            ratio = cost / count / (costs[0] / edges[0])
            print(f"{recipe:8} {name:24} {cost:6.1f} ms  {count:8,.0f} edges  {ratio:.2f} of plain")
