import numpy as np

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.sampling.negatives import HardNegatives, SharedNegatives


def test_shared_negatives_are_distinct_and_their_corrections_are_unbiased():
    weights = np.array([500, 100, 8, 4, 4, 2, 2, 1, 1, 0])
    negatives, random, stands_for = SharedNegatives(weights, 4, 0), np.random.default_rng(0), np.zeros(10)
    for _ in range(4000):
        rows, corrections = negatives.draw(random)
        assert len(set(rows)) == 4
        stands_for[rows] += np.exp(corrections) / 4000
    assert np.allclose(stands_for, weights > 0, atol=0.15)


def test_a_small_catalogue_is_drawn_whole():
    rows, corrections = SharedNegatives(np.array([3, 1, 9]), 500, 0).draw(np.random.default_rng(0))
    assert sorted(rows) == [0, 1, 2]
    assert np.allclose(corrections, 0, atol=1e-6)


def test_hard_negatives_come_from_the_window_of_personalised_pagerank():
    # Items on a ring, and users who each have 21 in a row: the nearer two items, the more related.
    items = 500
    user, step = np.divmod(np.arange(items * 21), 21)
    edges = Edges((user + items).astype(np.int32), ((user + step) % items).astype(np.int32))
    hard = HardNegatives(Adjacency.build(edges, 2 * items), items, 0)
    queries = np.arange(100, 400)
    distances = abs(hard.draw(queries, 4, np.random.default_rng(0)) - queries[:, None])
    assert hard.window == (20, 50)
    assert 10 <= np.median(distances) <= 25
    assert distances.min() > 0 and distances.max() < 100
