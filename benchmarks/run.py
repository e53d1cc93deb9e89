"""Time hopsage beside DGL and PyG on the same work, and print the ratios.

    python benchmarks/run.py PEERS WORK [--only pinsage,sage,inference]

PEERS is the folder of peer scripts (setup, graphs.py, pinsage.py, sage.py). WORK is a folder for the peers'
environments and the generated graphs, which are made on first use. Each measurement runs alone, in its own process.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).parent
GRAPHS = ("products", "reddit", "sparse")


class Bench:
    def __init__(self, peers, work):
        self.peers, self.work = peers, work
        subprocess.run(["bash", peers / "setup", work], check=True, stdout=sys.stderr)

    def graph(self, name):
        folder = self.work / name
        if not (folder / "shape.json").exists():
            subprocess.run([sys.executable, self.peers / "graphs.py", name, folder], check=True)
        return folder

    def best_peer(self, libraries, script, graph, cost):
        """The name and figures of the set-up with the least cost. One that runs twice as long as it is cut off."""
        best, limit, folder = None, None, self.graph(graph)
        for precision, library in product(("bf16", "fp32"), libraries):
            python, start = self.work / ("pyg" if library == "pyg" else "dgl") / "bin" / "python", time.perf_counter()
            with suppress(subprocess.TimeoutExpired):
                figures = measure(python, script, library, folder, precision, timeout=limit)
                if best is None or figures[cost] < best[1][cost]:
                    best, limit = (f"{library} {precision}", figures), 2 * (time.perf_counter() - start)
        return best

    def ours(self, job, graph):
        return measure(sys.executable, HERE / "ours.py", job, self.graph(graph))


def measure(*command, timeout=None):
    done = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, timeout=timeout
    )
    return json.loads(done.stdout.splitlines()[-1])


def row(work, ours, theirs, peer, ratio):
    print(f"| {work} | {ours:,.5g} | {theirs:,.5g} | {peer} | {ratio:.2f} |", flush=True)
    return ratio


def pinsage(bench):
    script, graph = bench.peers / "pinsage.py", bench.graph("pins")
    runs = {p: measure(bench.work / "dgl" / "bin" / "python", script, graph, p) for p in ("fp32", "bf16")}
    ours = bench.ours("pinsage", "pins")
    for work, key, peer_key in (
        ("pins: walk neighbourhoods a second", "walk_items_per_s", "walk_items_per_s"),
        ("pins: pairs a second, over an epoch", "epoch_pairs_per_s", "train_pairs_per_s"),
        ("pins: pairs a second, over all of `fit`", "fit_pairs_per_s", "train_pairs_per_s"),
    ):
        best = max(runs, key=lambda precision: runs[precision][peer_key])
        row(work, ours[key], runs[best][peer_key], f"dgl {best}", ours[key] / runs[best][peer_key])


def sage(bench):
    ratios = []
    for graph in GRAPHS:
        best, theirs = bench.best_peer(("dgl", "graphbolt", "pyg"), bench.peers / "sage.py", graph, "ms_per_step")
        ours = bench.ours("sage", graph)
        step, peak = theirs["ms_per_step"], theirs["peak_gib"]
        ratios.append(row(f"{graph}: ms a training step", ours["ms_per_step"], step, best, step / ours["ms_per_step"]))
        row(f"{graph}: peak GiB in training", ours["peak_gib"], peak, best, peak / ours["peak_gib"])
    print(f"| training step, geometric mean | | | | {geometric_mean(ratios):.2f} |")


def inference(bench):
    for graph in GRAPHS:
        best, theirs = bench.best_peer(("dgl", "pyg"), HERE / "peer_inference.py", graph, "seconds")
        ours = bench.ours("inference", graph)["seconds"]
        row(f"{graph}: seconds to label every node", ours, theirs["seconds"], best, theirs["seconds"] / ours)


def main():
    jobs = {job.__name__: job for job in (pinsage, sage, inference)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", default=",".join(jobs))
    options = parser.parse_args()
    bench = Bench(options.peers, options.work)
    print("| work | hopsage | best peer | which | times better |\n|---|---|---|---|---|")
    for name in options.only.split(","):
        jobs[name](bench)


if __name__ == "__main__":
    main()
