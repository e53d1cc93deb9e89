"""Your own PyTorch loop on hopsage's sampler and layers, on a generated graph of four communities."""

import numpy as np
import torch

import hopsage
from hopsage.parts import Convolution, Draws, Neighborhoods, tuned

# Edges mostly stay within a community. A node's own features hint at it only faintly.
random, nodes = np.random.default_rng(0), 4000
community = np.arange(nodes) % 4
source = random.integers(nodes, size=40_000)
target = (source + 4 * random.integers(nodes, size=len(source)) + (random.random(len(source)) < 0.1)) % nodes
x = torch.from_numpy(np.eye(16)[community] + 2 * random.standard_normal((nodes, 16))).float()
y = torch.from_numpy(community)
graph = hopsage.Graph.from_arrays(source, target)

torch.manual_seed(0)
layers = torch.nn.ModuleList([Convolution(16, 64, "mean"), Convolution(64, 64, "max-pool")])
head = torch.nn.Linear(64, 4)
optimizer = torch.optim.Adam([*layers.parameters(), *head.parameters()], lr=0.01)


def scores(neighborhoods, rows):
    blocks = neighborhoods.blocks(rows)
    h = x[blocks[0].sources]
    for layer, block in zip(layers, blocks, strict=True):
        h = layer(h, block)
    return head(h)


with tuned():
    for step in range(100):
        rows = random.integers(3000, size=256)
        sampled = Neighborhoods(graph.adjacency, Draws(), fanouts=[10, 10], key=step)
        loss = torch.nn.functional.cross_entropy(scores(sampled, rows), y[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    with torch.no_grad():
        rows = np.arange(3000, nodes)
        accuracy = (scores(sampled.complete(), rows).argmax(1) == y[rows]).float().mean()
print(f"accuracy on unseen labels: {accuracy:.3f}")
