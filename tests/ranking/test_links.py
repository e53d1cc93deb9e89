import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage import Graph
from hopsage.ranking.links import shared_by
from hopsage.ranking.metrics import auc
from hopsage.sampling.pairs import Pairs

edge_lists = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=30)


@given(edge_lists)
def test_shared_neighbours_count_once_each_and_less_the_busier_they_are(edges):
    adjacency = Graph.from_arrays(*np.array(edges).T, nodes=8).adjacency
    near = [{b if a == node else a for a, b in edges if node in (a, b)} for node in range(8)]
    degrees, (source, target) = adjacency.degrees(np.arange(8)).clip(2), np.divmod(np.arange(64), 8)
    for a, b, found in zip(source, target, shared_by(adjacency, source, target), strict=True):
        between = degrees[list(near[a] & near[b] - {a, b})]
        assert found == pytest.approx([int(b in near[a]), (1 / np.log(between)).sum(), (1 / between).sum()], abs=1e-5)


@given(edge_lists, st.integers(0, 99))
def test_a_drawn_pair_takes_its_reverse_and_its_repeats(edges, seed):
    pairs = Pairs.of(Graph.from_arrays(*np.array(edges).T, directed=True).edges)
    count = (len(pairs.linking) + 1) // 2
    drawn = pairs.draw(count, np.random.default_rng(seed))
    chosen = {frozenset(edges[row]) for row in drawn}
    assert len(chosen) == count and all(len(pair) == 2 for pair in chosen)
    assert drawn.tolist() == [row for row, edge in enumerate(edges) if frozenset(edge) in chosen]


def test_auc_counts_a_tie_as_half():
    assert auc(np.array([3, 2, 2, 1]), np.array([True, True, False, False])) == 3.5 / 4
