import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.ranking import signals as module
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.queries import unit
from hopsage.ranking.signals import SIGNALS, Evidence
from hopsage.sampling.block import Bags
from hopsage.sampling.events import Events
from hopsage.search.allowed import Allowed, Eligible

ITEMS = 25


def knowledge(user, item, time=None):
    random = np.random.default_rng(0)
    edges = Edges(np.int32(user) + ITEMS, np.int32(item), time)
    tokens = Bags.sized(
        np.full(ITEMS, 2), random.integers([0, 4], [4, 8], (ITEMS, 2)).ravel(), random.random(2 * ITEMS, np.float32)
    )
    content = Content.scaled(random.standard_normal((ITEMS, 3), np.float32), tokens, 8)
    vectors, taste = unit(random.standard_normal((ITEMS, 6), np.float32)), random.standard_normal((6, 6), np.float32)
    return Knowledge.of(edges, Adjacency.build(edges, ITEMS + max(user) + 1), Events(), vectors, taste, content)


def signals_of(known, queries):
    everything = np.tile(np.arange(ITEMS), (len(queries), 1))
    found = Evidence.of(known, queries).gather(everything, 0, Allowed.anything(len(queries)).rules())[1]
    return pd.DataFrame(found[-1], columns=[signal.name for signal in SIGNALS])


@given(st.integers(0, 99))
def test_signals_match_plain_matrices_whatever_else_is_in_the_batch(seed):
    user, item = np.random.default_rng(seed).integers([[12], [ITEMS]], size=(2, 90))
    known, history = knowledge(user, item), np.unique(item[:4])
    queries = known.of_visitor(history)
    batch = type(queries)(items := Bags.joined([Bags.each(item[-3:]), queries.items]), np.zeros(4, np.int64), items)
    found, having = signals_of(known, batch), np.zeros((max(user) + 1, ITEMS))
    having[user, item] = 1

    move = (having / having.sum(0).clip(1)).T @ (having / having.sum(1, keepdims=True).clip(1))
    content = np.hstack([known.content.dense, np.zeros((ITEMS, 8))])
    content[known.content.tokens.owners, 3 + known.content.tokens.places] = known.content.tokens.weights
    query, near = known.vectors[history].sum(0) @ known.taste, known.vectors @ known.vectors[history].T
    for name, expected in {
        "walk": np.log1p(move[history].mean(0) / 1e-5),
        "shared users": np.log1p(((having / np.sqrt(having.sum(0).clip(1))).T @ having)[history].mean(0) / 1e-3),
        "embedding": known.vectors @ query / np.linalg.norm(query),
        "nearness to the history": near.mean(1),
        "nearness to the closest recent item": near.max(1),
        "content": np.arcsinh(30 * content @ content[history].mean(0)),
        "popularity": np.log1p(having.sum(0)),
    }.items():
        np.testing.assert_allclose(found[name], expected, atol=1e-4, err_msg=name)


def test_order_and_time_show_in_the_signals():
    # Everyone has 0, 1, 2, 3 in that order. The first users also have 4, and the last 5.
    rows = [(user, item, 10 * user + item) for user in range(200) for item in (0, 1, 2, 3)]
    rows += [(user, 4 + (user > 100), 10 * user + 9) for user in (*range(20), *range(180, 200))]
    known = knowledge(*np.array(rows).T.copy())
    found = signals_of(known, known.of_visitor(np.array([1])))
    assert found["comes next"][2] > found["comes next"][3] > 1e-6 > found["comes next"][0]
    assert found["comes before"][0] > 1e-6 > found["comes before"][2]
    assert found["trend, long"][5] > 1 > abs(found["trend, long"][0]) > -1 > found["trend, long"][4]


def test_a_query_reads_no_more_of_the_graph_than_its_budget(monkeypatch):
    monkeypatch.setattr(module, "_BUDGETS", (3, 2, 100, 4))
    rows = [(user, item) for user in range(4) for item in (*range(1 + 5 * user, 6 + 5 * user), 0)]
    known = knowledge(*np.array(rows).T.copy())
    found = signals_of(known, known.of_visitor(np.array([0])))
    assert np.flatnonzero(found["walk"]).tolist() == [0, 8, 9, 10, 13, 14, 15]


@pytest.mark.parametrize("walked", [3, 30])
def test_walked_candidates_are_the_most_reached_that_are_allowed_and_not_given(walked):
    known = knowledge(*np.random.default_rng(0).integers([[30], [ITEMS]], size=(2, 150)))
    queries, eligible = known.of_visitor(np.array([2, 7])), np.arange(ITEMS) % 5 > 0
    items, _ = Evidence.of(known, queries).gather(
        np.array([[1, -1]]), walked, Allowed(queries.items, Eligible(eligible)).rules()
    )
    found = np.expm1(signals_of(known, queries)).drop([1, 2, 7, *range(0, ITEMS, 5)])
    reach = (found["walk"] + found["walk, by recency"] + found["comes later"])[found["walk"] > 0]
    assert set(items[0, 2:]) - {-1} == set(reach.nlargest(walked).index)


def test_rows_that_share_a_slot_keep_their_own_trails(monkeypatch):
    """With small budgets the tables are smaller than the graph. These users all have the same low bits."""
    rows = [(1024 * user, item) for user in range(5) for item in (0, 1 + user, 7 + user % 2)]
    known = knowledge(*np.array(rows).T.copy())
    roomy = signals_of(known, known.of_visitor(np.array([0, 7])))
    monkeypatch.setattr(module, "_BUDGETS", (12, 5, 15, 3))
    assert signals_of(known, known.of_visitor(np.array([0, 7]))).equals(roomy) and (roomy["walk"] > 0).sum() == 8
