from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage import HopsageError
from hopsage.adjacency.edges import Edges, row_type
from hopsage.adjacency.lists import Adjacency
from hopsage.sampling.events import Events
from hopsage.sampling.pairs import Pairs
from hopsage.sampling.samplers import Draws, Walks

ROWS = 9
edge_rows = st.lists(
    st.tuples(st.integers(0, ROWS - 1), st.integers(0, ROWS - 1), st.integers(0, 4), st.integers(1, 5)), max_size=40
)


def edges_of(rows):
    source, target, time, weight = np.array(rows, np.int64).reshape(-1, 4).T
    return Edges(source.astype(np.int32), target.astype(np.int32), time.copy(), weight.astype(np.float32))


def lists_of(adjacency):
    offsets, neighbors, edges = adjacency.read(np.arange(ROWS))
    return [list(zip(neighbors[a:b], edges[a:b], strict=True)) for a, b in pairwise(offsets)]


def plain_lists(rows, directed, alive):
    lists = [[] for _ in range(ROWS)]
    for edge in sorted(alive, key=lambda edge: (rows[edge][2], edge)):
        source, target, *_ = rows[edge]
        lists[source].append((target, edge))
        if not directed and source != target:
            lists[target].append((source, edge))
    return lists


@given(edge_rows, st.booleans())
def test_lists_are_in_time_order_then_file_order(rows, directed):
    assert lists_of(Adjacency.build(edges_of(rows), ROWS, directed)) == plain_lists(rows, directed, range(len(rows)))


@pytest.mark.parametrize("rows", [4096, 8192, 20_001])
def test_lists_of_many_buckets_hold_every_edge_from_both_ends(rows):
    source = np.random.default_rng(0).integers(rows, size=30_000, dtype=np.int32)
    ends = np.stack([source, (source + 1 + source % 5000 % (rows - 1)) % rows], 1)
    offsets, neighbors, edges = Adjacency.build(Edges(*ends.T.copy()), rows).read(np.arange(rows))
    order = np.argsort(ends.ravel(), kind="stable")
    assert np.array_equal(np.diff(offsets), np.bincount(ends.ravel(), minlength=rows))
    assert np.array_equal(neighbors, ends[:, ::-1].ravel()[order]) and np.array_equal(edges, order // 2)


@given(edge_rows, st.booleans(), st.data())
def test_appended_and_removed_edges_give_the_graph_built_afresh(rows, directed, data):
    edges = edges_of(rows)
    first, second = sorted(data.draw(st.integers(0, len(rows))) for _ in range(2))
    removed = np.array([edge for edge in range(second) if data.draw(st.booleans())], np.int64)
    base = Adjacency.build(edges.take(np.arange(first)), ROWS, directed)
    before = lists_of(base)

    changed = base.changed(edges, np.arange(first, second), removed[:0])
    changed = changed.changed(edges, np.arange(second, len(rows)), removed)

    expected = plain_lists(rows, directed, set(range(len(rows))) - set(removed))
    assert lists_of(changed) == expected
    assert changed.degrees(np.arange(ROWS)).tolist() == list(map(len, expected))
    assert lists_of(base) == before
    fresh = Adjacency.build(edges.without(removed), ROWS, directed)
    for sampler in (Draws(weighted=True), Draws(replace=False), Walks(20, 2)):
        assert np.array_equal(*(sampler(graph, np.arange(ROWS), 4, 1).places for graph in (changed, fresh)))


@given(edge_rows, st.booleans(), st.data())
def test_a_copy_without_some_edges_is_the_graph_built_afresh_under_the_old_numbers(rows, directed, data):
    edges, hidden = edges_of(rows), np.flatnonzero([data.draw(st.booleans()) for _ in rows])
    copy = Adjacency.build(edges, ROWS, directed).without(edges, hidden)
    assert lists_of(copy) == plain_lists(rows, directed, set(range(len(rows))) - set(hidden))
    fresh = Adjacency.build(edges.without(hidden), ROWS, directed)
    assert np.array_equal(copy.links.base.cumulative, fresh.links.base.cumulative)


def test_pairs_stay_apart_up_to_the_most_rows_and_more_rows_are_refused():
    ends = np.array([0, 1, 2**31 - 1, 2**31, 2**31 + 1, 3 * 10**9, 2**32 - 1])
    source, target = (ends[at] for at in np.triu_indices(len(ends), 1))
    edges = Edges(source, target, kind=np.zeros(len(source), np.int16))
    assert len(Pairs.of(edges).linking) == len(edges)
    assert Events().damped(edges).strength.tolist() == [1] * len(edges)
    with pytest.raises(HopsageError, match="the most is 4,294,967,296"):
        Adjacency.build(edges, 2**32 + 1)


def test_rows_widen_past_two_billion():
    assert np.iinfo(row_type(3_000_000_000)).max > 3_000_000_000
    assert row_type(1000) == np.int32
