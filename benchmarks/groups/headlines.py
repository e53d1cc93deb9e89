"""PinSage and GraphSAGE on the peers' own graphs, each row followed by the machine's limit for it."""

import json
from itertools import product
from statistics import geometric_mean

from groups import limits
from groups.bench import line, measure, row
from groups.inputs import peers_graph

GRAPHS = ("sparse", "reddit", "products")


def graphs(bench, names):
    for name in names:
        folder = peers_graph(bench, name)
        yield name, folder, json.loads((folder / "shape.json").read_text())


def fastest(runs, cost):
    """Set-ups, best first. All race on the first graph, and the slow ones are dropped before the large graphs."""
    return sorted(runs, key=lambda setup: runs[setup][cost])


def pinsage(bench):
    ((name, folder, shape),) = graphs(bench, ["pins"])
    runs = {one: measure(bench.python("dgl"), bench.peers / "pinsage.py", folder, one) for one in bench.precisions}
    ours = bench.side("hopsage", "training.pinsage", data=folder)
    for work, key, peer_key in (
        ("PinSage walks, neighbourhoods a second", "walk_items_per_s", "walk_items_per_s"),
        ("PinSage training, pairs a second over an epoch", "epoch_pairs_per_s", "train_pairs_per_s"),
        ("PinSage training, pairs a second over all of `fit`", "fit_pairs_per_s", "train_pairs_per_s"),
    ):
        best = fastest(runs, peer_key)[-1]
        row(work, "Python", name, ours[key], runs[best][peer_key], f"dgl {best}", more_is_better=True)
    precision = bench.precisions[0]
    limits.share(bench, "PinSage walks of 1 item", name, 1 / ours["walk_items_per_s"], "fp32", **limits.walks(200, 3))
    needs = limits.pinsage_step(shape, ours["rows"], precision)
    limits.share(bench, "PinSage step", name, 512 / ours["epoch_pairs_per_s"], precision, **needs)


def sage(bench):
    ratios = {precision: [] for precision in bench.precisions}
    setups = list(product(("dgl", "graphbolt", "pyg"), bench.precisions))
    for name, folder, shape in graphs(bench, GRAPHS):
        runs = {(one, p): measure(bench.python(one), bench.peers / "sage.py", one, folder, p) for one, p in setups}
        ranked = fastest(runs, "ms_per_step")
        rivals = {ours: [setup for setup in ranked if ours == "bf16" or "fp32" in setup][:2] for ours in ratios}
        setups = list(dict.fromkeys(*two for two in rivals.values()))
        for precision, (best, _) in rivals.items():
            ours, work = bench.side("hopsage", "training.sage", data=folder, precision=precision), _step(precision)
            figures = {key: (ours[key], runs[best][key], " ".join(best)) for key in runs[best]}
            ratios[precision].append(row(f"{work}, ms", "Python", name, *figures["ms_per_step"]))
            row(f"{work}, peak GiB", "Python", name, *figures["peak_gib"])
            needs = limits.sage_step(shape, ours["rows"], precision)
            limits.share(bench, work, name, ours["ms_per_step"] / 1000, precision, **needs)
    for precision, found in ratios.items():
        _mean(_step(precision), found)


def inference(bench):
    ratios, auto = [], bench.precisions[0]
    setups, work = list(product(("dgl", "pyg"), bench.precisions)), "GraphSAGE labels for every node"
    for name, folder, shape in graphs(bench, GRAPHS):
        job = "peer_inference.inference"
        runs = {(one, p): bench.side(one, job, peer=one, data=folder, precision=p) for one, p in setups}
        setups = [best := fastest(runs, "seconds")[0]]
        ours = bench.side("hopsage", "training.inference", data=folder)["seconds"]
        ratios.append(row(f"{work}, s", "Python", name, ours, runs[best]["seconds"], " ".join(best)))
        limits.share(bench, work, name, ours, auto, **limits.inference(shape, auto))
    _mean(work, ratios)


def _step(precision):
    return "GraphSAGE step" if precision == "bf16" else f"GraphSAGE step with {precision} on both sides"


def _mean(work, ratios):
    line(work, "Python", "geometric mean", "", "", "", f"{geometric_mean(ratios):.3g}")
