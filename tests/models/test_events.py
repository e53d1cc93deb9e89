"""Kinds of events, reorders and users' features, on the shop of the food-delivery example."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hopsage
from hopsage import HopsageError
from hopsage.adjacency.edges import Edges
from hopsage.sampling.events import Events

generate = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "food_delivery.py"))["generate"]
SMALL = {"hidden": 16, "max_steps": 60, "batch_size": 256, "verbose": False}


@pytest.fixture(scope="module")
def shop():
    events, _, users = generate(500)
    early = events["time"] < events["time"].quantile(0.8)
    return events[early], events[~early & (events["event"] == "order")], users


@pytest.fixture(scope="module")
def model(shop):
    return hopsage.Recommender(event_col="event", **SMALL).fit(shop[0], users=shop[2])


def hits(lists, later):
    return len(lists.merge(later[["user_id", "item_id"]].drop_duplicates()))


@given(st.lists(st.integers(0, 2), min_size=1, max_size=300), st.floats(1.01, 20), st.floats(1.01, 20))
def test_no_number_of_lighter_events_outweighs_one_heavier(kinds, cart, order):
    weights = np.float32([1, cart, cart * order]) / np.float32(cart * order)
    edges = Edges(np.zeros(len(kinds), np.int32), np.ones(len(kinds), np.int32), kind=np.int16(kinds))
    total = Events(weights=weights).damped(edges).strength.sum()
    assert weights[max(kinds)] <= total * 1.0001 and (max(kinds) == 2 or total < weights[max(kinds) + 1] + 3e-4)


def test_using_kinds_beats_ignoring_them(model, shop):
    events, later, _ = shop
    later = later.merge(events.query("event == 'order'")[["user_id", "item_id"]], how="left_anti")
    blind = hopsage.Recommender(**SMALL).fit(events)
    for method in "blend", "embedding", "walk":
        assert hits(model.recommend(method=method), later) > 1.3 * hits(blind.recommend(method=method), later)


def test_only_the_kinds_that_count_as_seen_are_left_out(model, shop):
    events = shop[0]
    assert set(model.recommend(k=600).merge(events)["event"]) == {"view", "cart"}
    strict = hopsage.Recommender(target_event="Order", seen_events="cart,order", **SMALL | {"max_steps": 2}).fit(events)
    assert set(strict.recommend(k=600).merge(events)["event"]) == {"view"}


def test_repeats_predicts_reorders(shop):
    orders, later = shop[0].query("event == 'order'"), shop[1]
    model = hopsage.Recommender(repeats=True, **SMALL).fit(orders)
    assert hits(model.recommend(k=3), later) > 1.5 * hits(model.recommend(k=3, include_seen=False), later)
    assert model.recommend(include_seen=False).merge(orders).empty


def test_a_user_with_no_history_is_served_by_their_features(model):
    users = pd.DataFrame({"user_id": [*range(1000, 1012), 2000], "district": [*(f"d{n}" for n in range(12)), None]})
    lists = hopsage.Recommender.restored(model.trained.copied()).update(users=users).recommend(users["user_id"], k=5)
    described = lists[lists["user_id"] < 2000]
    assert (described["item_id"] % 12 == described["user_id"] - 1000).mean() > 0.8
    assert lists["source"].tolist() == ["profile"] * 60 + ["popular"] * 5


def test_user_columns_that_tell_nothing_are_not_used(shop, capsys):
    users = shop[2].assign(district=np.random.default_rng(0).permutation(shop[2]["district"]), user_id=range(1, 501))
    model = hopsage.Recommender(event_col="event", ranker=False, **SMALL).fit(shop[0], users=users)
    assert set(model.recommend([500])["source"]) == {"popular"}
    assert "say nothing" in capsys.readouterr().err


def test_new_events_are_damped_as_if_they_had_been_there(model, shop):
    copy, rows = hopsage.Recommender.restored(model.trained.copied()), shop[0][:40]
    edges = copy.update(rows).update(rows[:9].assign(event="ORDER")).graph.edges
    again = model.trained.ranker.known.events.damped(edges)
    np.testing.assert_allclose(edges.strength, again.strength, atol=1e-6)
    for table, words in (rows.assign(event="refund"), "no event 'refund'"), (rows.drop(columns="event"), "its kind"):
        with pytest.raises(HopsageError, match=words):
            copy.update(table)


def test_an_evaluation_asks_for_targets_reorders_and_newcomers(shop):
    events = shop[0].drop(columns="time")
    table = hopsage.evaluate(events, users=shop[2], event_col="event", repeats=True, **SMALL).table
    ndcg = table.query("measure == 'NDCG' and items == 'all'").set_index(["task", "method"])["value"]
    assert ndcg["for you", "blend"] > ndcg["for you", "own history"] > ndcg["for you", "popular"]
    assert ndcg["new users", "profile"] > 2 * ndcg["new users", "popular"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"event_weights": {"view": 1, "order": 5}}, "no weight for 'cart'"),
        ({"target_event": "purchase"}, "'purchase', but the kinds"),
        ({"event_weights": "view=1,cart=2,order=0", "target_event": "order"}, "above 0"),
        ({"event_weights": {"view": -1}}, "event_weights"),
    ],
)
def test_kinds_that_are_described_wrongly_are_refused(shop, settings, words):
    with pytest.raises(HopsageError, match=words):
        hopsage.Recommender(**settings).fit(shop[0])
