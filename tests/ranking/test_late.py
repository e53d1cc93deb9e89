import numpy as np
import pytest

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.ranking.content import Content
from hopsage.ranking.late import convolved, convolved_rows, lenders_of, neighborhoods_for
from hopsage.ranking.queries import unit
from hopsage.sampling.block import Bags
from hopsage.settings import Settings


def test_an_item_takes_from_those_that_share_its_users_and_its_features():
    # One user has 0 and 1, and another 2. Items 0, 2 and the unsold 3 share a tag.
    adjacency = Adjacency.build(Edges(np.int32([4, 4, 5]), np.int32([0, 1, 2])), 6)
    content = Content.scaled(np.zeros((4, 0), np.float32), Bags.each(np.array([0, 1, 0, 0])), 2)
    expected = np.float32([[1, 0.6, 0.725, 0], [0.6, 1, 0, 0], [0.725, 0, 1, 0], [1, 0, 1, 1]])
    np.testing.assert_allclose(
        convolved(np.eye(4, dtype=np.float32), adjacency, content, Settings()), unit(expected), atol=1e-6
    )


@pytest.mark.parametrize("fanouts", [(), (5,), (4, 3)])
def test_a_few_rows_get_the_vectors_of_a_whole_pass(fanouts):
    random, settings = np.random.default_rng(0), Settings(fanouts=fanouts)
    user, item = random.integers([[80], [90]], size=(2, 300), dtype=np.int32)
    adjacency, rows = Adjacency.build(Edges(user + 100, item), 180), np.array([97, 3, 40])
    content = Content.scaled(random.standard_normal((100, 4), np.float32), Bags.nothing(100), 0)
    vectors = unit(random.standard_normal((100, 8), np.float32))
    lenders = lenders_of(adjacency.degrees(np.arange(100)))
    some = convolved_rows(rows, vectors.__getitem__, neighborhoods_for(adjacency, content, lenders, settings))
    np.testing.assert_allclose(some, convolved(vectors, adjacency, content, settings)[rows], atol=1e-6)
