"""Time layer-wise inference over all neighbours in DGL or PyG.

The network is that of the training benchmark. Each layer runs over every node, in batches from the library's own
full-neighbour loader, which is how both libraries' examples do it.
"""

import time
from itertools import pairwise

import torch
from sides.peer_steps import DTYPES, both_ways
from sides.questions import read_graph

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
def inference(peer, data, precision):
    shape, source, target, x = read_graph(data, "source", "target", "features")
    edges, x, dtype = both_ways(source, target), torch.from_numpy(x), DTYPES[precision]
    make, loader, apply = globals()[f"with_{peer}"](edges, len(x))
    sizes = [shape["features"], *[HIDDEN] * (len(shape["fanouts"]) - 1), shape["classes"]]
    layers, h = [make(a, b).to(dtype) for a, b in pairwise(sizes)], x.to(dtype)
    start = time.perf_counter()
    for layer in layers:
        finish = (lambda out: out) if layer is layers[-1] else lambda out: torch.nn.functional.normalize(out.relu())
        h = torch.cat([finish(apply(layer, h, batch)) for batch in loader])
    h.argmax(1)
    return {"seconds": time.perf_counter() - start}
