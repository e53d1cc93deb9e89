import numpy as np
import pandas as pd
import pytest

import hopsage

METHODS = ["blend", "embedding", "Pixie", "item-kNN", "content", "popular"]


def figures(evaluation, task, items, measure):
    return evaluation.table.query("task == @task and items == @items and measure == @measure").set_index("method")[
        "value"
    ]


def test_every_method_gets_every_measure_with_an_interval(evaluation):
    table = evaluation.table
    assert list(table) == ["task", "items", "method", "measure", "value", "low", "high", "users"]
    assert list(table["method"].unique()) == METHODS
    assert list(table["items"].unique()) == ["all", "head", "middle", "tail", "new"]
    assert len(table) == 2 * 5 * len(METHODS) * 6
    assert table.eval("0 <= low <= value <= high <= 1").all()


def test_every_method_finds_a_planted_taste_that_popularity_misses(evaluation):
    found = figures(evaluation, "for you", "all", "scaled MRR")
    assert found["blend"] > 0.95
    assert found.drop("popular").min() > found["popular"]


def test_new_items_are_found_by_their_features_and_not_by_luck_among_ties(evaluation):
    found = figures(evaluation, "for you", "new", "NDCG")
    assert found[["blend", "embedding", "content"]].min() > 0.4
    assert found[["Pixie", "item-kNN", "popular"]].tolist() == [0, 0, 0]


def test_training_sees_nothing_from_after_the_cut(evaluation, shop):
    times = pd.read_csv(shop / "sales.csv")["time"]
    assert evaluation.model.graph.edges.time.max() / 1e6 < times.quantile(0.8)
    assert evaluation.model.trained.shape["nodes"] == 180


def test_item_knn_and_popularity_match_a_plain_computation(evaluation, shop):
    sales = pd.read_csv(shop / "sales.csv").sort_values("time", kind="stable")
    before = sales["time"] * 10**6 <= evaluation.model.graph.edges.time.max()
    had = pd.crosstab(sales["user_id"][before], sales["item_id"][before]).reindex(columns=range(200), fill_value=0)
    unit = (had / np.sqrt(had.sum().clip(1))).to_numpy()
    sales["query"] = sales.groupby("user_id")["item_id"].shift()
    cases = sales[~before].dropna().astype(int)
    for method, scores in ("item-kNN", unit.T @ unit), ("popular", np.tile(had.sum() * 1.0, (200, 1))):
        np.fill_diagonal(scores, -1)
        rows = scores[cases["query"]]
        cases["rank"] = (rows >= scores[cases["query"], cases["item_id"]][:, None] - 1e-6).sum(1)
        expected = (1 / cases["rank"]).groupby(cases["user_id"]).mean().mean()
        assert figures(evaluation, "related", "all", "MRR")[method] == pytest.approx(expected, rel=0.03)


def test_users_who_arrive_after_the_cut_are_tested_as_visitors(shop):
    sales = pd.read_csv(shop / "sales.csv").query("item_id < 180")
    found = hopsage.evaluate(sales.assign(time=1_600_000_000 + sales["user_id"]), hidden=16, max_steps=40)
    assert 55 < found.table["users"][0] < 65
    assert (
        figures(found, "for you", "all", "recall")["blend"] > 3 * figures(found, "for you", "all", "recall")["popular"]
    )


def test_on_random_data_no_method_beats_chance():
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"user_id": np.repeat(range(1500), 10), "item_id": random.integers(400, size=15_000)})
    evaluation = hopsage.evaluate(pd.concat([noise, noise]), hidden=16, max_steps=50, verbose=False)
    assert figures(evaluation, "for you", "all", "recall").max() < 1.4 * 20 / 392


def test_the_printed_table_has_each_method_and_measure(evaluation):
    text = str(evaluation)
    assert all(word in text for word in [*METHODS, "NDCG@10", "scaled MRR", "coverage@10", "tail", "new", "±"])


@pytest.mark.parametrize("name", ["report.csv", "absent/report.html"])
def test_a_report_is_refused_a_bad_name(evaluation, tmp_path, name):
    with pytest.raises(hopsage.HopsageError, match=r"report\."):
        evaluation.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_lists_judged_are_those_that_are_served(shop):
    sales = pd.read_csv(shop / "sales.csv")
    found = hopsage.evaluate(sales, k=5, hidden=8, max_steps=3)
    later = sales[sales["time"] * 10**6 > found.model.graph.edges.time.max()]
    hits = found.model.recommend(k=5).merge(later)["user_id"].nunique()
    assert figures(found, "for you", "all", "hit rate")["blend"] == pytest.approx(hits / later["user_id"].nunique())
