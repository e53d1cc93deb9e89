import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hopsage

PRESETS = ["default", "paper"]


def table(users, items, **columns):
    return pd.DataFrame({"user_id": users, "item_id": items, **columns})


def lists_of(model):
    return model.recommend().groupby("user_id")["item_id"].agg(set).to_dict()


def assert_sound(model, vectors):
    for of in "items", "users":
        np.testing.assert_allclose(np.linalg.norm(vectors(model, of), axis=1), 1, atol=1e-4, equal_nan=False)
    assert np.isfinite(model.recommend()["score"]).all()
    assert np.isfinite(model.similar_items()["score"]).all()


@pytest.mark.parametrize("via", ["frame", "csv"])
@pytest.mark.parametrize(
    "ids",
    [[5, -3, 0], [2**63 - 1, 2**63 - 2, 1], ["007", "7", "07"], ["NA", "null", "nan"], ["é", "a, b", "靴"]],
    ids=str,
)
def test_ids_come_back_as_they_went_in_though_users_and_items_share_them(fit, tmp_path, via, ids):
    a, b, c = ids
    source = table([a, a, b, b], [a, b, b, c])
    if via == "csv":
        source.to_csv(source := tmp_path / "rows.csv", index=False)
    fit(source).save(tmp_path / "model")
    model = hopsage.load(tmp_path / "model")
    assert lists_of(model) == {a: {c}, b: {a}}
    assert model.embeddings()["item_id"].tolist() == ids
    assert set(model.similar_items([a])["item_id"]) == {b, c}


def test_an_id_exported_as_a_float_matches_the_integer(fit):
    model = fit(table([1.0, 1.0, 2.0], [10.0, 11.0, 10.0]), pd.DataFrame({"item_id": ["10", "11", "12"]}))
    assert lists_of(model) == {1: {12}, 2: {11, 12}}
    assert model.recommend().dtypes[:2].tolist() == [np.int64, np.int64]


@pytest.mark.parametrize("form", ["polars", "arrow", "parquet", "csv.gz", "jsonl", "graph"])
def test_every_form_of_a_table_gives_the_same_model(fit, interactions, tmp_path, form):
    source = tmp_path / f"rows.{form}"
    match form:
        case "polars":
            source = pl.from_pandas(interactions)
        case "arrow":
            source = pa.table(interactions)
        case "graph":
            source = hopsage.Graph.from_interactions(interactions)
        case "parquet":
            interactions.to_parquet(source)
        case "csv.gz":
            interactions.to_csv(source, index=False)
        case "jsonl":
            interactions.to_json(source, orient="records", lines=True)
    assert fit(source).recommend().equals(fit().recommend())


def test_columns_may_be_named_to_the_model_or_to_fit(fit, interactions):
    renamed, names = interactions.set_axis(["who", "what"], axis=1), {"user_col": "who", "item_col": "what"}
    late = hopsage.Recommender(hidden=16, max_steps=5, verbose=False).fit(renamed, **names)
    assert late.recommend().equals(fit().recommend())
    assert fit(renamed, **names).recommend().equals(late.recommend())


def test_a_rating_is_a_weight_only_when_the_user_says_so(fit, interactions):
    rated = interactions.assign(rating=1 + interactions.index % 5)
    assert fit(rated).recommend().equals(fit().recommend())
    weighted = fit(rated, weight_col="rating").recommend()
    assert weighted.equals(fit(rated.rename(columns={"rating": "weight"})).recommend())
    assert not weighted.equals(fit().recommend())


def test_repeats_add_to_the_weight(fit, interactions, vectors):
    rows = table([1000] * 4 + [1001] * 2 + [1002] * 2, [0, 1, 0, 0, 0, 1, 0, 1], weight=[1, 1, 1, 1, 3, 1, 1, 1])
    users = vectors(fit(pd.concat([interactions.assign(weight=1), rows])), "users")
    np.testing.assert_allclose(users.loc[1000], users.loc[1001], atol=1e-6)
    assert np.abs(users.loc[1000] - users.loc[1002]).max() > 0.01


def test_fit_reports_its_columns_and_skipped_rows(fit, capsys):
    rows = table(
        ["a", "a", "b", "b", None, "a", "b", "b", "c"],
        [1, 2, 2, 3, 1, None, 1, 1, 1],
        weight=[1, 1, 1, 1, 1, 1, 0, -2, None],
        note="x",
    )
    model = fit(rows, pd.DataFrame({"item_id": [1, 2], "price": [1.5, 2.5], "blank": None}), verbose=True)
    out, report = capsys.readouterr()
    assert out == ""
    for line in [
        "4 interactions: user_id as user, item_id as item, weight as weight",
        "unused: note",
        "name it with --time-col",
        "skipped 1 row: no user id",
        "skipped 1 row: no item id",
        "skipped 1 row: no weight",
        "skipped 2 rows: weight of zero or less",
        "without features: 1",
        "price (number)",
        "blank (all empty)",
    ]:
        assert line in report
    assert lists_of(model) == {"a": {3}, "b": {1}}


def test_a_quiet_fit_prints_nothing_and_leaves_its_tables_alone(fit, interactions, items, capfd):
    rows, catalogue = interactions.copy(), items.copy()
    fit(rows, catalogue)
    assert capfd.readouterr() == ("", "")
    assert rows.equals(interactions)
    assert catalogue.equals(items)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    ("rows", "lists"),
    [
        (table([1, 1], [1, 2]), {}),
        (table([1, 1, 2, 2], [1, 2, 2, 3]), {1: {3}, 2: {1}}),
        (table([1, 1, 1, 2, 3], [1, 2, 3, 1, 2]), {2: {2, 3}, 3: {1, 3}}),
        (table([1, 1, 2], [1, 2, 3]), {1: {3}, 2: {1, 2}}),
        (table([1, 1, 2, 2], [1, 2, 2, 3], time="2024-05-01"), {1: {3}, 2: {1}}),
        (table([1, 1, 1, 2, 2], [1, 1, 2, 2, 3], weight=[3e38, 3e38, 1e-40, 1, 1]), {1: {3}, 2: {1}}),
    ],
    ids=["one user", "two users", "a user with every item", "an island", "one instant", "extreme weights"],
)
def test_tiny_tables_train(fit, vectors, preset, rows, lists):
    model = fit(rows, preset=preset, max_steps=30)
    assert lists_of(model) == lists
    assert_sound(model, vectors)


def test_a_table_too_small_for_validation_still_stops(fit):
    assert lists_of(fit(table([1, 1, 2], [1, 2, 1]), max_steps=None, epochs=2)) == {2: {2}}


AWKWARD = {
    "all null": None,
    "all zero": 0.0,
    "constant": "same",
    "huge": np.arange(120) * 1e306,
    "one outlier": [1e12] + [1.0, 2.0] * 59 + [3.0],
    "all infinite": np.inf,
    "some infinite": [np.inf, -np.inf, np.nan, 1.0, 2.0] * 24,
    "infinite vectors": [[np.inf, 1e300, item] for item in range(120)],
    "zero vectors": [[0.0, 0.0]] * 120,
    "mostly null text": [None] * 118 + ["A red kettle", "A long blue scarf"],
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_features_put_no_nan_in_a_result(fit, vectors, preset, kind):
    assert_sound(fit(items=pd.DataFrame({"item_id": range(120), "x": AWKWARD[kind]}), preset=preset), vectors)
