import numpy as np
import pandas as pd
import pytest

from hopsage import HopsageError


def test_the_signals_add_up_to_the_score_in_the_list(model):
    for row in model.recommend([3, 4], k=100).iloc[[0, 50, 199]].itertuples():
        why = model.explain(row.user_id, row.item_id).groupby("kind")
        assert why.get_group("score")["value"].item() == pytest.approx(row.score, abs=1e-4)
        assert why.get_group("signal")["contribution"].sum() == pytest.approx(row.score, abs=1e-4)


def test_a_history_items_contribution_is_the_fall_without_it(model, interactions):
    history, best = interactions.query("user_id == 3")["item_id"].tolist(), model.recommend([3], k=1).iloc[0]
    why = model.explain(3, best["item_id"]).query("kind == 'history'")
    assert sorted(why["item_id"]) == sorted(history)
    assert why["contribution"].is_monotonic_decreasing
    for row in why.itertuples():
        without = model.recommend_for([item for item in history if item != row.item_id], among=[best["item_id"]])
        assert row.contribution == pytest.approx(best["score"] - without["score"].item(), abs=1e-4)


def test_the_item_that_leads_to_a_recommendation_comes_first(fit, interactions):
    mixed = pd.DataFrame({"user_id": 1000, "item_id": [1, 5, 0, 9, 13]})
    why = fit(pd.concat([interactions, mixed]), max_steps=40).explain(1000, 4)
    assert why.query("kind == 'history'")["item_id"].iloc[0] == 0
    neighbors = why.query("kind == 'neighbor'")
    assert np.mean(neighbors["item_id"] % 4 == 0) > 0.8
    assert neighbors["value"].is_monotonic_decreasing


def test_an_unknown_user_is_explained_by_popularity_and_an_unknown_item_is_named(model):
    best = model.recommend([999], k=1).iloc[0]
    assert model.explain(999, best["item_id"])[["name", "value"]].to_numpy().tolist() == [["popular", best["score"]]]
    with pytest.raises(HopsageError, match="777"):
        model.explain(0, 777)
    with pytest.raises(HopsageError, match="one user"):
        model.explain([0, 1], 7)
