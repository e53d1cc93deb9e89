"""A training step in DGL or PyG, on a network of the same shape as hopsage's with `preset="paper"`.

The library samples, with replacement, and pools. A hop is what one layer reads: its `rows` come first among its
sources, and `pool(h, how)` gives a vector for each of them.
"""

from collections import namedtuple
from functools import partial
from itertools import chain, repeat

import numpy as np
import torch
from sides.questions import read_graph
from sides.timing import typical
from torch import nn
from torch.nn.functional import cross_entropy, normalize, softplus

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
NEGATIVES, WALK, WALKS, MOVES = 20, 5, 50, 2
Hop = namedtuple("Hop", "rows fanout pool")


def both_ways(source, target):
    return torch.from_numpy(np.stack([np.r_[source, target], np.r_[target, source]])).long()


class Dgl:
    def __init__(self, edges, weights, shape):
        import dgl

        self.dgl, self.graph, self.fanouts = dgl, dgl.graph(tuple(edges), num_nodes=shape["nodes"]), shape["fanouts"]
        self.graph.edata["chance"] = weights
        self.graph.create_formats_()
        self.walkers = [dgl.sampling.RandomWalkNeighborSampler(self.graph, MOVES, 0, WALKS, n) for n in self.fanouts]

    def can(self, **_):
        return True

    def sample(self, rows, sampler, hidden_edges=None):
        """The rows whose features are read, and the hops, outermost first."""
        if sampler == "walk":
            blocks = []
            for walker in self.walkers:
                blocks.insert(0, self.dgl.to_block(walker(rows), rows))
                rows = blocks[0].srcdata[self.dgl.NID]
        else:
            chance = "chance" if sampler == "weighted" else None
            draws = self.dgl.dataloading.NeighborSampler(self.fanouts[::-1], prob=chance, replace=True)
            rows, _, blocks = draws.sample_blocks(self.graph, rows, hidden_edges)
        pairs = zip(blocks, self.fanouts[::-1], strict=True)
        return rows, [Hop(block.num_dst_nodes(), fanout, partial(self.pool, block)) for block, fanout in pairs]

    def pool(self, block, h, how):
        ops = self.dgl.ops
        if callable(how):
            block.srcdata["h"] = h
            block.update_all(self.dgl.function.copy_u("h", "m"), lambda nodes: {"out": how(nodes.mailbox["m"])})
            return block.dstdata["out"]
        if "weights" in block.edata:
            visits = block.edata["weights"].float()
            return ops.u_mul_e_sum(block, h, ops.e_div_v(block, visits, ops.copy_e_sum(block, visits)).to(h.dtype))
        return getattr(ops, f"copy_u_{how}")(block, h)

    def walk(self, rows):
        return self.dgl.sampling.random_walk(self.graph, rows, length=WALK)[0]


class Pyg:
    """It samples a node's neighbours once for all layers, which is a little less work."""

    def __init__(self, edges, weights, shape):
        from torch_geometric.data import Data
        from torch_geometric.sampler import NeighborSampler

        data, self.fanouts = Data(edge_index=edges, chance=weights, num_nodes=shape["nodes"]), shape["fanouts"]
        self.samplers = {
            name: NeighborSampler(data, self.fanouts, replace=True, weight_attr=chance)
            for name, chance in {"uniform": None, "weighted": "chance"}.items()
        }

    def can(self, kind, sampler, **_):
        return kind == "classifier" and sampler in self.samplers

    def sample(self, rows, sampler, _=None):
        from torch_geometric.sampler import NodeSamplerInput

        out = self.samplers[sampler].sample_from_nodes(NodeSamplerInput(None, rows))
        ends = zip(np.cumsum(out.num_sampled_nodes), np.cumsum(out.num_sampled_edges), self.fanouts, strict=False)
        hops = [
            Hop(n, fanout, partial(self.pool, out.row[:edges], out.col[:edges], int(n))) for n, edges, fanout in ends
        ]
        return out.node, hops[::-1]

    def pool(self, sources, owners, rows, h, how):
        from torch_geometric.utils import scatter, to_dense_batch

        if callable(how):
            return how(to_dense_batch(h.index_select(0, sources), owners, batch_size=rows)[0])
        return scatter(h.index_select(0, sources), owners, dim_size=rows, reduce=how)


class Layer(nn.Module):
    def __init__(self, inputs, outputs, aggregator):
        super().__init__()
        projects, self.aggregator = aggregator in ("max-pool", "mean-pool", "importance"), aggregator
        self.message = nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU()) if projects else nn.Identity()
        self.lstm = nn.LSTM(inputs, outputs // 2, batch_first=True) if aggregator == "lstm" else None
        pooled = {"gcn": 0, "mean": inputs, "lstm": outputs // 2}.get(aggregator, outputs)
        self.linear = nn.Linear(inputs + pooled, outputs)

    def forward(self, h, hop):
        own = h[: hop.rows]
        if self.aggregator == "gcn":
            return self.linear((own + hop.pool(h, "sum")) / (hop.fanout + 1))
        how = {"max-pool": "max", "lstm": lambda lists: self.lstm(lists)[1][0][0]}.get(self.aggregator, "mean")
        return self.linear(torch.cat([own, hop.pool(self.message(h), how)], 1))


def steps(data, variants, peer, precision, to_beat):
    shape, source, target, *arrays = read_graph(data, "source", "target", "weights", "features", "tags", "labels")
    (weights, x, tags, y), edges, dtype = map(torch.from_numpy, arrays), both_ways(source, target), DTYPES[precision]
    library, x = {"dgl": Dgl, "pyg": Pyg}[peer](edges, weights.repeat(2), shape), x.to(dtype)

    def deal(count):
        return chain.from_iterable(torch.randperm(count).split(shape["batch"])[:-1] for _ in repeat(0))

    def trainer(kind, aggregator, sampler, features, hidden):
        bags = nn.EmbeddingBag(shape["tags"], hidden, mode="sum") if features == "tags" else None
        layers = [Layer(inputs, hidden, aggregator) for inputs in (hidden if bags else x.shape[1], hidden)]
        head, batches = nn.Linear(hidden, shape["classes"]), deal(len(source if kind == "link-predictor" else x))
        optimiser = torch.optim.Adam(nn.ModuleList([bags, *layers, head]).parameters())

        def vectors(rows, hidden_edges=None):
            rows, hops = library.sample(rows, sampler, hidden_edges)
            h = bags(tags[rows]) if bags else x[rows]
            for layer, hop in zip(layers, hops, strict=True):
                h = normalize(layer(h.to(dtype), hop).relu())
            return h

        def loss(batch):
            if kind == "classifier":
                return cross_entropy(head(vectors(batch)), y[batch])
            near = library.walk(batch) if kind == "embedder" else edges[:, batch].T
            rows, places = torch.cat([near.ravel(), torch.randint(len(x), [NEGATIVES])]).unique(return_inverse=True)
            h = vectors(rows, None if kind == "embedder" else torch.cat([batch, batch + len(source)]))[places]
            (own, others), far = h[:-NEGATIVES].view(*near.shape, -1).tensor_split([1], 1), h[-NEGATIVES:]
            return softplus(-5 * (own * others).sum(2)).mean() + softplus(5 * own[:, 0] @ far.T).sum(1).mean()

        def step():
            with torch.autocast("cpu", enabled=precision == "bf16"):
                value = loss(next(batches))
            optimiser.zero_grad()
            value.backward()
            optimiser.step()

        return step

    possible = {name: variant for name, variant in variants.items() if library.can(**variant)}
    return {name: typical(trainer(**variant), least=3, to_beat=to_beat[name]) for name, variant in possible.items()}
