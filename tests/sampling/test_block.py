import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hopsage.sampling.block import Bags, Block


def bags_of(lists):
    places = np.array([place for bag in lists for place in bag], np.int64)
    return Bags.sized(np.array([len(bag) for bag in lists], np.int64), places, np.arange(len(places), dtype=np.float32))


def as_matrix(bags, rows):
    matrix = np.zeros((len(bags), rows))
    np.add.at(matrix, (bags.owners, bags.places), bags.weights)
    return matrix


small = st.lists(st.lists(st.integers(0, 11), max_size=6), min_size=1, max_size=8)
any_row = st.integers(0, 20) | st.integers(2**33, 2**33 + 20)


@given(small)
def test_transposing_bags_transposes_their_matrix(lists):
    bags = bags_of(lists)
    assert np.array_equal(as_matrix(bags.transposed(12), len(lists)), as_matrix(bags, 12).T)


@given(small, st.data())
def test_taking_bags_takes_rows_of_their_matrix(lists, data):
    bags, chosen = bags_of(lists), np.array(data.draw(st.lists(st.integers(0, len(lists) - 1))), np.int64)
    assert np.array_equal(as_matrix(bags.take(chosen), 12), as_matrix(bags, 12)[chosen])


@given(st.lists(any_row, min_size=1, max_size=6), st.data())
def test_a_reindexed_block_reads_each_row_once_and_neighbours_first(rows, data):
    neighbors = bags_of([data.draw(st.lists(any_row, max_size=5)) for _ in rows])
    block = Block(np.array(rows), Bags.each(np.array(rows)), neighbors, neighbors.sizes, 2**34).reindexed()
    assert block.sources.tolist() == list(dict.fromkeys([*neighbors.places, *rows]))
    assert np.array_equal(block.sources[block.neighbors.places], neighbors.places)
    assert block.sources[block.own.places].tolist() == rows
