import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.sampling.events import Events
from hopsage.sampling.examples import Examples
from hopsage.sampling.histories import Histories
from hopsage.sampling.holdout import Holdout

ITEMS, USERS = 30, 4
events = st.lists(
    st.tuples(st.integers(0, USERS - 1), st.integers(0, ITEMS - 1), st.integers(0, 9)), min_size=1, max_size=120
)


def graph_of(rows, timed=True):
    user, item, time = np.array(rows).T
    edges = Edges((user + ITEMS).astype(np.int32), item.astype(np.int32), time.copy() if timed else None)
    return edges, Adjacency.build(edges, ITEMS + USERS)


def histories_of(rows, latest=False, timed=True):
    return Histories.of(*graph_of(rows, timed), ITEMS + np.arange(USERS), Events(), latest=latest)


def split(bags):
    return [part.tolist() for part in np.split(bags.places, bags.offsets[1:-1])][: len(bags)]


@given(events, st.booleans())
def test_repeats_merge_into_one_damped_weight_at_their_first_or_latest_time(rows, latest):
    found = histories_of(rows, latest).items
    for user, (items, weights) in enumerate(
        zip(split(found), np.split(found.weights, found.offsets[1:-1]), strict=True)
    ):
        own = [item for who, item, _ in sorted(rows, key=lambda row: row[2]) if who == user]
        assert items == (list(dict.fromkeys(own[::-1]))[::-1] if latest else list(dict.fromkeys(own)))
        assert np.allclose(weights, [np.log2(1 + own.count(item)) for item in items])


@given(events, st.integers(0, 99))
def test_targets_are_never_in_their_query_and_never_before_it(rows, key):
    examples = Examples.draw(histories_of(rows), 0.5, 4, key)
    first_time = {(user, item): time for user, item, time in sorted(rows, key=lambda row: -row[2])}
    for user, query, targets in zip(
        examples.users, split(examples.queries(99)), split(examples.targets()), strict=True
    ):
        assert query and 1 <= len(targets) <= 4 and not set(query) & set(targets)
        assert max(first_time[user, item] for item in query) <= min(first_time[user, item] for item in targets)


@given(events, st.integers(0, 99))
def test_holding_out_a_pair_takes_all_its_repeats(rows, key):
    held = Holdout.of(*graph_of(rows), Events(), ITEMS, USERS, True, key)
    pairs = {(user - ITEMS, item) for user, items in zip(held.users, split(held.truth), strict=True) for item in items}
    assert sorted(held.hidden) == [edge for edge, (user, item, _) in enumerate(rows) if (user, item) in pairs]


@given(events, st.integers(0, 99))
def test_with_repeats_all_that_follows_a_cut_is_held_out_and_nothing_before_it(rows, key):
    edges, adjacency = graph_of(rows)
    held = Holdout.of(edges, adjacency, Events(repeats=True), ITEMS, USERS, False, key)
    hidden, kept = edges.take(held.hidden), edges.without(held.hidden)
    assert set(hidden.source) == set(held.users)
    for user, items in zip(held.users, split(held.truth), strict=True):
        assert sorted(items) == sorted(set(hidden.target[hidden.source == user]))
        assert kept.time[kept.source == user].max() <= hidden.time[hidden.source == user].min()


@pytest.mark.parametrize("cohort", [6000, 2000])
def test_an_item_that_stands_for_a_new_one_loses_all_its_edges(monkeypatch, cohort):
    monkeypatch.setattr("hopsage.sampling.histories.COHORT_ENTRIES", cohort)
    user, item = np.random.default_rng(0).integers([[500], [400]], size=(2, 6000), dtype=np.int32)
    edges = Edges(user + 400, item)
    held = Holdout.of(edges, Adjacency.build(edges, 900), Events(), 400, 99, True, 0)
    assert held.new.sum() >= 19 and len(held.cohort) == 500 * cohort // 6000
    assert set(edges.source[held.hidden]) >= {*held.users, *held.cohort[held.new_items.sizes > 0]}
    assert not held.new[edges.without(held.hidden).target].any()


def pairs_over_many_rounds(histories):
    rounds = [Examples.draw(histories, 1, 1, key) for key in range(60)]
    return {pair for e in rounds for pair in zip(e.queries(1).places, e.targets().places, strict=True)}


def test_pairs_follow_one_another_in_time_and_are_any_two_within_a_basket():
    rows = [(0, 5, 0), (0, 6, 1), (0, 7, 2), (0, 8, 2)]
    assert pairs_over_many_rounds(histories_of(rows)) == {(5, 6), (6, 7), (6, 8), (7, 8), (8, 7)}
    assert len(pairs_over_many_rounds(histories_of(rows, timed=False))) == 4 * 3
