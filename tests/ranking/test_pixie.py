import numpy as np
import pytest

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.ranking import pixie as module
from hopsage.ranking.pixie import MOVES, allocate, pixie
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed


def graph_of(baskets, items, weights=None):
    users = np.repeat(items + np.arange(len(baskets)), [len(basket) for basket in baskets]).astype(np.int32)
    edges = Edges(users, np.concatenate(baskets).astype(np.int32), weight=weights)
    return Adjacency.build(edges, items + len(baskets)), edges


def scores(adjacency, items, query, weights=None):
    weights = np.ones(len(query), np.float32) if weights is None else np.float32(weights)
    queries = Bags(np.array([0, len(query)]), np.array(query), weights)
    found = pixie(adjacency, adjacency.degrees(np.arange(items)).max(), queries, items, Allowed.anything(1), 0)
    return np.bincount(found.places, found.weights, items)


@pytest.mark.parametrize("weighted", [False, True])
def test_visits_follow_personalised_pagerank(weighted):
    random = np.random.default_rng(0)
    baskets = [random.choice(20, 4, replace=False) for _ in range(30)]
    adjacency, edges = graph_of(baskets, 20, random.uniform(1, 9, 120).astype(np.float32) if weighted else None)
    matrix = np.zeros((30, 20))
    matrix[edges.source - 20, edges.target] = edges.weight if weighted else 1
    move = (matrix / matrix.sum(0)).T @ (matrix / matrix.sum(1, keepdims=True))
    expected = module._RESTART * move[3] @ np.linalg.inv(np.eye(20) - (1 - module._RESTART) * move)
    np.testing.assert_allclose(scores(adjacency, 20, [3]) / MOVES, expected, atol=0.012)


def test_an_item_reached_from_two_query_items_beats_one_reached_as_often_from_one():
    adjacency, _ = graph_of([[0, 2], [0, 3], [0, 3], [1, 2], [1, 4], [1, 4]], 5)
    found = scores(adjacency, 5, [0, 1])
    assert found[2] == pytest.approx(2 * found[3], rel=0.2)


def test_moves_are_shared_by_weight_and_less_than_in_proportion_to_degree():
    queries = Bags(np.array([0, 3, 6]), np.arange(6), np.float32([1, 1, 1, 3, 1, 1]))
    moves = allocate(queries, np.array([1, 10, 100, 10, 10, 0]), 100)
    claims = np.array([1, 10, 100]) * (1 + np.log(100) - np.log([1, 10, 100]))
    np.testing.assert_allclose(moves, [*(MOVES * claims / claims.sum()), 0.75 * MOVES, 0.25 * MOVES, 0], atol=1)


def test_walks_stop_early_once_enough_items_have_enough_visits():
    many, few = (scores(graph_of([range(count)], count)[0], count, [0]) for count in (100, 10))
    assert few.sum() == pytest.approx(MOVES)
    assert many.sum() < MOVES / 4
    assert np.sum(many.round() >= module._STABLE[1]) >= module._STABLE[0]
