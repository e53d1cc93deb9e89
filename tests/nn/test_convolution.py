from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from hopsage import Graph, HopsageError
from hopsage.nn.aggregators import AGGREGATORS
from hopsage.parts import Convolution, Draws, Neighborhoods
from hopsage.sampling.block import Bags, Block

NODES, WIDTH = 30, 6


@pytest.fixture(scope="module")
def matrix():
    upper = np.triu(np.random.default_rng(0).random((NODES, NODES)) < 0.15, 1)
    upper[:, -1] = False  # an isolated node
    return torch.from_numpy(upper | upper.T).float()


@pytest.fixture(scope="module")
def block(matrix):
    graph = Graph.from_arrays(*matrix.triu().nonzero().T, nodes=NODES)
    return Neighborhoods(graph.adjacency, Draws(replace=False), [NODES]).block(np.arange(NODES), 0)


def by_equations(name, layer, matrix, h):
    degree = matrix.sum(1, keepdim=True)
    messages = h if layer.pooling.message is None else layer.pooling.message(h).relu()
    if name == "gcn":
        return normalize(layer.linear((matrix + torch.eye(NODES)) @ h / (degree + 1)).relu())
    if name in ("max", "max-pool"):
        pooled = torch.where(degree > 0, messages.where(matrix[..., None] > 0, -torch.inf).max(1).values, 0)
    else:
        pooled = matrix @ messages / (1 if name == "sum" else degree.clamp(min=1))
    return normalize(layer.linear(torch.cat([h, pooled], 1)).relu())


@pytest.mark.parametrize("name", sorted(AGGREGATORS.keys() - {"lstm"}))
def test_a_layer_gives_the_numbers_and_gradients_of_its_dense_matrix_form(name, matrix, block):
    torch.manual_seed(0)
    layer, h, direction = (
        Convolution(WIDTH, 8, name),
        torch.randn(NODES, WIDTH, requires_grad=True),
        torch.randn(NODES, 8),
    )
    results = layer(h, block), by_equations(name, layer, matrix, h)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(
        *(torch.autograd.grad((out * direction).sum(), [h, *layer.parameters()]) for out in results)
    )


def test_the_lstm_is_pytorchs_over_each_nodes_own_neighbours(matrix, block):
    # When all neighbours are alike their order cannot matter, and the state depends on their number alone.
    torch.manual_seed(0)
    layer, row = Convolution(WIDTH, 8, "lstm"), torch.randn(1, WIDTH, requires_grad=True)
    states = torch.cat([torch.zeros(1, 4), layer.pooling.pool.lstm(row.expand(NODES, -1))[0]])[matrix.sum(1).long()]
    expected = normalize(layer.linear(torch.cat([row.expand(NODES, -1), states], 1)).relu())
    for training in (False, True):
        out = layer.train(training)(row.expand(NODES, -1), block)
        torch.testing.assert_close(out, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(one[:, 0].sum(), [row, *layer.parameters()]) for one in (out, expected))
    )


def test_the_lstms_order_is_random_in_training_and_fixed_after(block):
    torch.manual_seed(0)
    layer, h = Convolution(WIDTH, 8, "lstm"), torch.randn(NODES, WIDTH)
    assert not torch.equal(layer(h, block), layer(h, block))
    assert torch.equal(layer.eval()(h, block), layer(h, block))


@pytest.mark.parametrize("name", sorted(AGGREGATORS))
def test_a_program_in_double_precision_gets_the_same_numbers(name, block):
    torch.manual_seed(0)
    layer, h = Convolution(WIDTH, 8, name).eval(), torch.randn(NODES, WIDTH, requires_grad=True)
    wide = replace(block, neighbors=replace(block.neighbors, weights=block.neighbors.weights.astype(np.float64)))
    expected = layer(h, block)
    out = deepcopy(layer).double()(h.double(), wide)
    torch.testing.assert_close(out, expected)
    torch.testing.assert_close(*(torch.autograd.grad(one[:, 0].sum(), h) for one in (out, expected)))


def test_a_dtype_that_kernels_cannot_read_is_refused():
    with pytest.raises(HopsageError, match=r"not torch\.float64"):
        Convolution(WIDTH, 8, dtype=torch.float64)


def test_an_input_of_the_wrong_shape_is_refused(block):
    with pytest.raises(HopsageError, match=r"\(30, 6\), not \(29, 6\)"):
        Convolution(WIDTH, 8)(torch.zeros(NODES - 1, WIDTH), block)


@pytest.mark.parametrize("name", sorted(AGGREGATORS))
def test_a_block_with_no_neighbours_at_all_trains(name):
    rows, h = np.arange(3), torch.randn(3, WIDTH, requires_grad=True)
    out = Convolution(WIDTH, 8, name, relu=False)(h, Block(rows, Bags.each(rows), Bags.nothing(3), 0 * rows, 3))
    assert torch.autograd.grad(out[:, 0].sum(), h)[0].abs().sum(1).all()
