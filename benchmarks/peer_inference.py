"""Time layer-wise inference over all neighbours in a peer: peer_inference.py dgl|pyg GRAPH_DIR fp32|bf16

The network is that of the training benchmark. Each layer runs over every node, in batches from the library's own
full-neighbour loader, which is how both libraries' examples do it.
"""

import json
import os
import sys
import time
from itertools import pairwise
from pathlib import Path

os.environ["DGLBACKEND"] = "pytorch"

import numpy as np
import torch

BATCH, HIDDEN = 4096, 256


def with_dgl(edges, nodes):
    import dgl

    graph, sampler = (
        dgl.graph(tuple(edges), num_nodes=nodes).formats("csc"),
        dgl.dataloading.MultiLayerFullNeighborSampler(1),
    )
    loader = dgl.dataloading.DataLoader(graph, torch.arange(nodes), sampler, batch_size=BATCH)
    return (lambda a, b: dgl.nn.SAGEConv(a, b, "mean")), loader, lambda layer, h, batch: layer(batch[2][0], h[batch[0]])


def with_pyg(edges, nodes):
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader
    from torch_geometric.nn import SAGEConv

    def apply(layer, h, batch):
        near = h[batch.n_id]
        return layer((near, near[: batch.batch_size]), batch.edge_index)

    return SAGEConv, NeighborLoader(Data(edge_index=edges, num_nodes=nodes), [-1], batch_size=BATCH), apply


@torch.no_grad()
def main(peer, folder, precision):
    folder, dtype = Path(folder), torch.bfloat16 if precision == "bf16" else torch.float32
    shape = json.loads((folder / "shape.json").read_text())
    source, target, x = (torch.from_numpy(np.load(folder / f"{name}.npy")) for name in ("source", "target", "features"))
    edges = torch.stack([torch.cat([source, target]), torch.cat([target, source])]).long()
    make, loader, apply = globals()[f"with_{peer}"](edges, len(x))
    sizes = [shape["features"], *[HIDDEN] * (len(shape["fanouts"]) - 1), shape["classes"]]
    layers, h = [make(a, b).to(dtype) for a, b in pairwise(sizes)], x.to(dtype)
    start = time.perf_counter()
    for layer in layers:
        finish = (lambda out: out) if layer is layers[-1] else lambda out: torch.nn.functional.normalize(out.relu())
        h = torch.cat([finish(apply(layer, h, batch)) for batch in loader])
    h.argmax(1)
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
