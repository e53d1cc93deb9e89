import numpy as np
import pytest

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.errors import HopsageError
from hopsage.kernels.threads import using_threads
from hopsage.sampling.neighborhoods import Neighborhoods
from hopsage.sampling.samplers import Draws, Walks

ROWS = 12


@pytest.fixture(scope="module")
def edges():
    random = np.random.default_rng(0)
    source, target = random.integers(ROWS - 1, size=(2, 40), dtype=np.int32)  # the last row has no edges
    return Edges(source, target, weight=random.uniform(0.2, 5, 40).astype(np.float32))


def transitions(edges, weighted):
    matrix = np.zeros((ROWS, ROWS))
    np.add.at(matrix, (edges.source, edges.target), edges.weight if weighted else 1)
    matrix += matrix.T - np.diag(matrix.diagonal())
    return matrix / matrix.sum(1, keepdims=True).clip(1e-9)


def shares(bags):
    matrix = np.zeros((len(bags), ROWS))
    np.add.at(matrix, (bags.owners, bags.places), bags.weights)
    return matrix


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_draws_follow_the_edges(edges, weighted, replace):
    adjacency = Adjacency.build(edges, ROWS)
    drawn = [shares(Draws(weighted, replace)(adjacency, np.arange(ROWS), 5, key)) for key in range(3000)]
    assert np.allclose(np.mean(drawn, 0), transitions(edges, weighted), atol=0.015)


@pytest.mark.parametrize("fanout", [1, 7, 29, 30, 31])
def test_without_replacement_no_neighbour_comes_twice(fanout):
    star = Adjacency.build(Edges(np.zeros(30, np.int32), np.arange(1, 31, dtype=np.int32)), 31)
    for key in range(50):
        assert len(set(Draws(replace=False)(star, [0], fanout, key).places) - {0}) == min(fanout, 30)


@pytest.mark.parametrize("weighted", [False, True])
def test_complete_neighbourhoods_are_the_rows_of_the_transition_matrix(edges, weighted):
    complete = Neighborhoods(Adjacency.build(edges, ROWS), Draws(weighted), [2]).complete()
    assert np.allclose(shares(complete.neighbors(np.arange(ROWS), 0)), transitions(edges, weighted), atol=1e-6)


@pytest.mark.parametrize("rows", [[-1], [ROWS], [0.5], [[0]]])
@pytest.mark.parametrize("sampler", [Draws(), Walks()])
def test_rows_outside_the_graph_are_refused(edges, sampler, rows):
    with pytest.raises(HopsageError, match="from 0 to 11"):
        Neighborhoods(Adjacency.build(edges, ROWS), sampler, [2]).blocks(rows)


@pytest.mark.parametrize("restart", [0, 0.5])
def test_walk_importance_is_the_share_of_expected_visits(edges, restart):
    step = transitions(edges, weighted=True)
    at = visits = step
    for _ in range(2):
        at = (restart * np.eye(ROWS) + (1 - restart) * at) @ step
        visits = visits + at
    np.fill_diagonal(visits, 0)
    found = Walks(10_000, 3, restart)(Adjacency.build(edges, ROWS), np.arange(ROWS), ROWS, 1)
    assert np.allclose(shares(found), visits / visits.sum(1, keepdims=True).clip(1e-9), atol=0.015)


def test_walks_keep_the_most_visited_first(edges):
    adjacency, walks = Adjacency.build(edges, ROWS), Walks(300, 2)
    (near, visits), (top, _) = (walks.visits(adjacency, np.arange(ROWS), size, 1) for size in (ROWS, 3))
    assert (np.diff(visits) <= 0).all()
    assert np.array_equal(near[:, :3], top)


def test_a_walk_starts_again_from_a_dead_end():
    chain = Adjacency.build(Edges(np.array([0, 1], np.int32), np.array([1, 2], np.int32)), 3, directed=True)
    found = Walks(10, 4)(chain, np.arange(3), 5, 1)
    assert (found.sizes.tolist(), found.places.tolist(), found.weights.tolist()) == (
        [2, 1, 0],
        [1, 2, 2],
        [0.5, 0.5, 1],
    )


@pytest.mark.parametrize("sampler", [Draws(), Draws(weighted=True), Walks(5000, 3, 0.2)])
def test_a_sample_depends_on_the_key_and_not_on_batch_or_threads(edges, sampler):
    adjacency, rows = Adjacency.build(edges, ROWS), np.array([7, 2])
    whole = Neighborhoods(adjacency, sampler, [4], key=5).neighbors(np.arange(ROWS), 0)
    with using_threads(1):
        part = Neighborhoods(adjacency, sampler, [4], key=5).neighbors(rows, 0)
    other = Neighborhoods(adjacency, sampler, [4], key=6).neighbors(np.arange(ROWS), 0)
    assert np.array_equal(shares(part), shares(whole)[rows])
    assert not np.array_equal(shares(other), shares(whole))
