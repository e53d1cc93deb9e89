from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from hopsage import Graph, HopsageError, NodeEmbedder
from hopsage.parts import Draws

# Node 2 has a self-loop, 4 is a dead end, and 5 is isolated.
SOURCE, TARGET, WEIGHT = np.array([[0, 0, 1, 2, 3, 3], [1, 2, 2, 2, 0, 4], [1, 3, 2, 5, 4, 6]])
X = np.random.default_rng(0).standard_normal((6, 3)).astype(np.float32)


def from_tables(source, target, weight, directed):
    edges = pd.DataFrame({"source": source, "target": target, "weight": weight})
    return Graph.from_tables(edges, pd.DataFrame({"node_id": range(6), "features": list(X)}), directed=directed)


def from_arrays(source, target, weight, directed):
    return Graph.from_arrays(source.tolist(), target.astype(np.uint8), X, weights=weight, directed=directed)


def from_scipy(source, target, weight, directed):
    return Graph.from_scipy(sp.csr_array((weight, (source, target)), (6, 6)), sp.csr_matrix(X), directed=directed)


def from_networkx(source, target, weight, directed):
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from((node, {"features": row}) for node, row in enumerate(X))
    graph.add_weighted_edges_from(zip(source, target, weight, strict=True))
    return Graph.from_networkx(graph)


def from_pyg(source, target, weight, directed):
    edge_index, x = torch.tensor(np.stack([source, target])), torch.tensor(X, requires_grad=True)
    data = SimpleNamespace(edge_index=edge_index, x=x, edge_weight=torch.tensor(weight), num_nodes=6)
    return Graph.from_pyg(data, directed=directed)


CONSTRUCTORS = [from_tables, from_arrays, from_scipy, from_networkx, from_pyg]


def shares(graph):
    """[nodes, nodes]: each neighbour's share of a node's weight."""
    bags, out = Draws(weighted=True, replace=False)(graph.adjacency, graph.rows(range(6)), 99, 0), np.zeros((6, 6))
    np.add.at(out, (bags.owners, bags.places), bags.weights)
    return out


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("build", CONSTRUCTORS)
def test_every_constructor_gives_the_same_graph(train, build, directed):
    graph, dense = build(SOURCE, TARGET, WEIGHT, directed), np.zeros((6, 6))
    dense[SOURCE, TARGET] = WEIGHT
    dense = dense if directed else np.maximum(dense, dense.T)
    assert repr(graph) == "Graph(6 nodes, 6 edges)"
    np.testing.assert_allclose(shares(graph), dense / dense.sum(1, keepdims=True).clip(1), atol=1e-6)
    model = train(NodeEmbedder, from_arrays(SOURCE, TARGET, WEIGHT, directed))
    found, wanted = (np.stack(model.embeddings(graph=one)["vector"]) for one in (graph, None))
    np.testing.assert_allclose(found, wanted, atol=0.02)


@pytest.mark.parametrize("build", CONSTRUCTORS)
def test_edges_listed_from_both_ends_count_once(build):
    proper = SOURCE != TARGET
    both = np.r_[SOURCE, TARGET[proper]], np.r_[TARGET, SOURCE[proper]], np.r_[WEIGHT, WEIGHT[proper]]
    assert repr(build(*both, False)) == "Graph(6 nodes, 6 edges)"
    assert repr(build(*both, True)) == "Graph(6 nodes, 11 edges)"
    np.testing.assert_allclose(shares(build(*both, False)), shares(build(SOURCE, TARGET, WEIGHT, False)), atol=1e-6)


def test_a_list_of_pairs_is_an_edge_table():
    assert Graph.from_tables([("b", "a"), ("a", "c")]).rows(["a", "b", "c"]).tolist() == [1, 0, 2]


def test_networkx_nodes_of_other_types_go_by_their_text():
    found = Graph.from_networkx(nx.grid_2d_graph(2, 2)).important_neighbors(["(0, 0)"], length=1)
    assert set(found["neighbor_id"]) == {"(0, 1)", "(1, 0)"}


def test_edges_of_no_weight_are_skipped_and_counted():
    graph = Graph.from_arrays([0, 1, 2], [1, 2, 3], weights=[0, -1, 1])
    assert len(graph.edges) == 1
    assert "  skipped 2 rows: weight of zero or less" in graph.notes


def test_walks_follow_direction_and_weight_and_stop_at_dead_ends():
    found = from_arrays(SOURCE, TARGET, WEIGHT, True).important_neighbors([3, 4, 5], walks=20_000, length=1)
    assert found[["query_id", "neighbor_id"]].to_numpy().tolist() == [[3, 4], [3, 0]]
    np.testing.assert_allclose(found["importance"], [0.6, 0.4], atol=0.02)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Graph.from_arrays([], []), "no nodes"),
        (lambda: Graph.from_arrays([0, 1], [1]), "one length"),
        (lambda: Graph.from_arrays(["a"], ["b"]), "from_tables"),
        (lambda: Graph.from_arrays([0], [-1]), "node -1"),
        (lambda: Graph.from_arrays([0], [6], X), "node 6"),
        (lambda: Graph.from_arrays([0], [20_000_000]), "from_tables"),
        (lambda: Graph.from_arrays([0], [1], X, nodes=7), "one row for each of the 7"),
        (lambda: Graph.from_arrays([0], [1], weights=[np.nan]), "finite"),
        (lambda: Graph.from_arrays([0], [1], directed="no"), "directed"),
        (lambda: Graph.from_scipy(sp.eye(2, 3)), "square"),
        (lambda: Graph.from_networkx({0: [1]}), "NetworkX"),
        (lambda: Graph.from_pyg(SimpleNamespace(edge_index=torch.ones(3, 2).long())), "two rows"),
    ],
)
def test_a_mistake_is_explained(build, words):
    with pytest.raises(HopsageError, match=words):
        build()
