"""Time hopsage beside DGL and PyG on the same work, and print the ratios.

    python benchmarks/run.py PEERS WORK [--only pinsage,sage,inference]

PEERS is the folder of peer scripts (setup, graphs.py, pinsage.py, sage.py). WORK is a folder for the peers'
environments and the generated graphs, which are made on first use. Each measurement runs alone, in its own process.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).parent
GRAPHS = ("products", "reddit", "sparse")
PRECISIONS = ("fp32", "bf16")


class Bench:
    def __init__(self, peers, work):
        self.peers, self.work = peers, work
        subprocess.run(["bash", peers / "setup", work], check=True, stdout=sys.stderr)

    def graph(self, name):
        folder = self.work / name
        if not (folder / "shape.json").exists():
            subprocess.run([sys.executable, self.peers / "graphs.py", name, folder], check=True)
        return folder

    def peer(self, library, script, *args):
        return measure(self.work / ("pyg" if library == "pyg" else "dgl") / "bin" / "python", script, *args)

    def ours(self, job, graph):
        return measure(sys.executable, HERE / "ours.py", job, self.graph(graph))


def measure(*command):
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def row(work, ours, theirs, peer, ratio):
    print(f"| {work} | {ours:,.5g} | {theirs:,.5g} | {peer} | {ratio:.2f} |", flush=True)
    return ratio


def pinsage(bench):
    runs = {p: bench.peer("dgl", bench.peers / "pinsage.py", bench.graph("pins"), p) for p in PRECISIONS}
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
        runs = {
            f"{library} {p}": bench.peer(library, bench.peers / "sage.py", library, bench.graph(graph), p)
            for library in ("dgl", "graphbolt", "pyg")
            for p in PRECISIONS
        }
        best, ours = min(runs, key=lambda name: runs[name]["ms_per_step"]), bench.ours("sage", graph)
        step, peak = runs[best]["ms_per_step"], runs[best]["peak_gib"]
        ratios.append(row(f"{graph}: ms a training step", ours["ms_per_step"], step, best, step / ours["ms_per_step"]))
        row(f"{graph}: peak GiB in training", ours["peak_gib"], peak, best, peak / ours["peak_gib"])
    print(f"| training step, geometric mean | | | | {geometric_mean(ratios):.2f} |")


def inference(bench):
    for graph in GRAPHS:
        runs = {
            f"{library} {p}": bench.peer(library, HERE / "peer_inference.py", library, bench.graph(graph), p)["seconds"]
            for library in ("dgl", "pyg")
            for p in PRECISIONS
        }
        best, ours = min(runs, key=runs.get), bench.ours("inference", graph)["seconds"]
        row(f"{graph}: seconds to label every node", ours, runs[best], best, runs[best] / ours)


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
