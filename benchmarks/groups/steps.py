"""A training step for each aggregator, sampler and kind of model, beside the same network in DGL and PyG."""

from itertools import product
from math import inf

from groups import inputs
from groups.bench import row

PLAIN = {"kind": "classifier", "aggregator": "mean", "sampler": "uniform", "features": "features", "hidden": 192}
VARIANTS = {
    "classifier, mean, uniform": {},
    **{f"aggregator {name}": {"aggregator": name} for name in ("gcn", "max-pool", "mean-pool", "lstm")},
    "aggregator importance, over walks": {"aggregator": "importance", "sampler": "walk"},
    **{f"sampler {name}": {"sampler": name} for name in ("weighted", "walk")},
    **{kind: {"kind": kind} for kind in ("embedder", "link-predictor")},
    "wide sparse tags": {"features": "tags"},
}
LIBRARIES = {"small": ("dgl", "pyg"), "large": ("dgl",)}
"""PyG copies a row for every edge, which only small batches can afford: see the headline rows."""


def steps(bench):
    variants = {name: PLAIN | changes for name, changes in VARIANTS.items()}
    for size in bench.sizes:
        given, best = {"data": inputs.graph(bench, size), "variants": variants}, dict.fromkeys(variants, (inf, ""))
        ours = bench.side("hopsage", "training.steps", **given)
        for peer, precision in product(LIBRARIES[size], bench.precisions):
            to_beat = {name: seconds for name, (seconds, _) in best.items()}
            found = bench.side(peer, "peer_steps.steps", **given, peer=peer, precision=precision, to_beat=to_beat)
            best |= {name: min(best[name], (seconds, f"{peer} {precision}")) for name, seconds in found.items()}
        for name, (theirs, peer) in best.items():
            row(
                f"step: {name}, ms",
                "Python",
                inputs.described("classifier", size),
                1e3 * ours[name],
                1e3 * theirs,
                peer,
            )
