from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage import HopsageError
from hopsage.models.living.carrying import carry_over

NEW = range(100, 120)


@pytest.fixture(scope="module")
def saved(fit, items, tmp_path_factory):
    path = tmp_path_factory.mktemp("updating") / "model"
    fit(items=items[:100].assign(stock=1), metadata="stock", max_steps=40).save(path)
    return path


@pytest.fixture
def model(saved):
    return hopsage.load(saved)


@pytest.mark.parametrize("method", ["blend", "embedding", "content"])
def test_new_items_are_recommended_from_their_features(model, items, method):
    model.update(items=items[100:])
    for lists in model.recommend(k=3, among=NEW, method=method), model.similar_items(NEW, k=3, method=method):
        assert (lists.iloc[:, 0] % 4 == lists["item_id"] % 4).mean() > 0.8


def test_adding_items_changes_nothing_else(model, items, vectors):
    ask = lambda: [model.recommend(among=range(100), method=method) for method in ("blend", "embedding", "walk")]  # noqa: E731
    before, lists = vectors(model), ask()
    model.update(items=items)
    assert vectors(model)[:100].equals(before)
    assert all(new.equals(old) for new, old in zip(ask(), lists, strict=True))


def test_an_item_gets_the_vector_that_it_would_have_had_in_training(fit, items, vectors):
    model = fit(items=items, precision="fp32").update(items=items[100:].assign(item_id=range(200, 220)))
    np.testing.assert_allclose(vectors(model).loc[200:], vectors(model).loc[NEW], atol=1e-5)


def test_some_columns_of_known_items_can_change(model, vectors):
    before = vectors(model)
    model.update(items=pd.DataFrame({"item_id": [3, 4], "Stock": [0, 0]}))
    assert vectors(model).equals(before)
    model.update(items=pd.DataFrame({"item_id": [4, 8], "department": ["music", "wool"]}))
    assert before.index[(vectors(model) != before).any(axis=1)].tolist() == [4]
    assert model.recommend_for([], where={"stock": 0, "department": "music", "price": 4.5})["item_id"].tolist() == [4]


def test_an_updated_model_is_saved_whole(model, items, tmp_path):
    model.update(items=items[100:].assign(item_id=[f"new{n}" for n in NEW])).save(tmp_path / "model")
    assert hopsage.load(tmp_path / "model").recommend(k=120).equals(model.recommend(k=120))
    assert model.similar_items(["new100", 7], k=1)["query_item_id"].tolist() == ["new100", "7"]


def every_kind(ids):
    ids = np.array(ids)
    return pd.DataFrame(
        {
            "item_id": ids,
            "price": ids % 7 + 0.5,
            "brand_id": ids % 5,
            "sale": ids % 2 == 0,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(ids * 9, "D"),
            "tags": [[f"a{n % 3}", f"b{n % 4}"] for n in ids],
            "vector": [[n % 3 / 2, n % 5 / 4, 0.5] for n in ids.tolist()],
        }
    )


@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "csv")])
def test_new_items_may_come_in_another_format(fit, vectors, tmp_path, formats):
    for name, table in ("old", every_kind(range(100))), ("new", every_kind(range(2)).assign(item_id=[100, 101])):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        table.to_parquet(tmp_path / f"{name}.parquet")
    same, mixed = (fit(items=tmp_path / f"old.{formats[0]}").update(items=tmp_path / f"new.{end}") for end in formats)
    assert vectors(mixed).equals(vectors(same))
    assert 101 in mixed.recommend_for([], k=200, where={"tags": "b1", "price": 1.5, "brand_id": 1})["item_id"].tolist()


@pytest.mark.parametrize(
    ("table", "words"),
    [({"item_id": [500], "colour": ["red"]}, "colour.*department"), ({"item_id": [500], "price": ["dear"]}, "price")],
)
def test_a_bad_table_is_refused_and_changes_nothing(model, table, words):
    with pytest.raises(HopsageError, match=words):
        model.update(items=pd.DataFrame(table))
    assert len(model.embeddings()) == 100


def test_items_alone_give_a_model_that_lists_by_content(items, tmp_path):
    hopsage.Recommender(verbose=False).fit(items=items[:100].drop(columns="tags")).save(tmp_path / "model")
    model = hopsage.load(tmp_path / "model").update(items=items[100:])
    for method in None, "embedding":
        lists = model.similar_items(k=5, method=method)
        assert set(lists["source"]) == {method or "content"}
        assert (lists["query_item_id"] % 4 == lists["item_id"] % 4).all()
    assert set(model.recommend_for([1, 5], k=9)["item_id"] % 4) == {1}
    assert model.recommend(["anyone"], k=2)["source"].tolist() == ["popular"] * 2
    assert model.recommend().empty
    assert model.embeddings("users").empty


def test_items_alone_take_the_times_and_weights_of_their_first_interactions(items, tmp_path):
    rows = pd.DataFrame({"user_id": 1, "item_id": [1, 2, 4], "when": [30, 20, 10], "stars": [100, 200, 900]})
    model = hopsage.Recommender(verbose=False).fit(items=items).update(items=items[:1])
    model.update(rows, time_col="when", weight_col="stars").save(tmp_path / "model")
    more = [{"user_id": 2, "item_id": 2, "when": 5}]
    model, loaded = model.update(more), hopsage.load(tmp_path / "model").update(more)
    assert (loaded.graph.edges.time // 10**6).tolist() == [30, 20, 10, 5]
    assert loaded.graph.edges.weight.tolist() == [100, 200, 900, 200]
    for method in "content", "blend", "walk":
        assert loaded.recommend(method=method).equals(model.recommend(method=method))
    assert loaded.recommend([1], k=1)["item_id"][0] % 4 == 0


def test_times_that_a_model_has_no_place_for_are_reported(model, capsys):
    model.update([{"user_id": 1, "item_id": 2, "timestamp": "2024-01-01"}], verbose=True)
    assert "the earlier ones had none: 'timestamp'" in capsys.readouterr().err


def test_a_dict_is_read_as_it_would_be_alone_whatever_the_others_name(items):
    dates = pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(items.index, "D")
    table = items.assign(added=dates, shelf_life=pd.to_timedelta(items.index, "D"))
    model = hopsage.Recommender(verbose=False, metadata=["added", "shelf_life"]).fit(items=table)
    given = {"price": "1.234,5", "added": dates[9].to_pydatetime(), "shelf_life": timedelta(3)}
    before = model.graph.subjects.columns
    after = model.update(items=[{"item_id": 0, **given}, {"item_id": 1}], decimal=",").graph.subjects.columns
    assert after.schema == before.schema and after[1:].equals(before[1:])
    assert after.select([*given]).to_pylist()[0] == given | {"price": 1234.5}


def test_a_successor_takes_over_a_column_whose_name_ends_like_a_pretrained_one(items):
    name = "price (base model)"
    old, new = (hopsage.Recommender(verbose=False).fit(items=items.rename(columns={"price": name})) for _ in "ab")
    carry_over(new, old.update(items=[{"item_id": 0, name: 77.0}]))
    assert new.graph.subjects.columns[name][0].as_py() == 77


def test_items_with_nothing_to_go_by_are_refused():
    with pytest.raises(HopsageError, match="image_model"):
        hopsage.Recommender().fit(items=pd.DataFrame({"item_id": [1, 2], "photo": ["1.jpg", "2.jpg"]}))


def test_a_model_with_no_features_takes_new_ids_and_says_that_it_knows_nothing_of_them(fit, capsys):
    model = fit().update(items=pd.DataFrame({"item_id": [500, 3]}), verbose=True)
    assert "no features" in capsys.readouterr().err
    assert np.isfinite(model.recommend([0], among=[500])["score"]).tolist() == [True]


@pytest.mark.parametrize("join", [list, "|".join, ";".join, ",".join], ids=["list", "bar", "semicolon", "comma"])
def test_one_changed_list_of_tags_moves_one_item(fit, vectors, join):
    table = every_kind(range(100))[["item_id", "tags"]]
    before = vectors(model := fit(items=table))
    cells = [join(["a1", "b1"]), join(["a0", "b3"])]
    model.update(items=pd.DataFrame({"item_id": [1, 2], "tags": cells}))
    assert before.index[(vectors(model) != before).any(axis=1)].tolist() == [2]


@pytest.mark.parametrize("day", [450, "450"])
def test_a_small_number_is_not_taken_for_seconds(day):
    model = hopsage.Recommender().fit(items=every_kind(range(100)))
    with pytest.raises(HopsageError, match="'450' is not a date"):
        model.update(items=pd.DataFrame({"item_id": [100], "day": [day]}))


@pytest.mark.parametrize("method", ["blend", "embedding", "walk", "content", "popular"])
def test_a_removed_item_is_in_no_list(model, method):
    model.remove(items=[0, 4]).update(interactions=[{"user_id": 4, "item_id": 0}])
    asked = {"k": 100, "method": method}
    for lists in (
        model.recommend([0, 4, "stranger"], include_seen=True, **asked),
        model.recommend_for([0, 8], among=[0, 4, 12], **asked),
        model.similar_items([8], where={"department": "wool"}, max_per=("price", 9), **asked),
        model.explain(4, 8).dropna(subset="item_id"),
    ):
        assert len(lists) and not {0, 4} & set(lists["item_id"])


def test_a_new_interaction_counts_at_once_and_popularity_follows(model, interactions):
    rows = pd.DataFrame({"user_id": ["ann", "ann", "ann", 0], "item_id": [1, 5, 5, 5]})
    lists = model.update(rows).remove(users=[1]).recommend(["ann"], k=5)
    assert set(lists["item_id"] % 4) == {1} and not {1, 5} & set(lists["item_id"])
    expected = pd.concat([interactions.query("user_id != 1"), rows]).drop_duplicates()["item_id"].value_counts()
    assert model.catalogue.known.users_of.tolist() == expected.sort_index().tolist()


def test_a_removed_user_leaves_every_stored_file(fit, interactions, tmp_path):
    secret = pd.DataFrame({"user_id": "secret-shopper", "item_id": [1, 5], "time": 1_234_567_891})
    users = pd.DataFrame({"user_id": ["secret-shopper", "0", "1"], "town": ["Secretville", "Ur", "Ur"]})
    model = hopsage.Recommender(hidden=8, max_steps=2, verbose=False)
    model.fit(pd.concat([interactions.assign(time=10**9), secret]), users=users).save(tmp_path)

    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    traces = [b"secret-shopper", b"Secretville", np.int64(1_234_567_891 * 10**6).tobytes()]
    assert all(trace in stored() for trace in traces)
    hopsage.load(tmp_path).remove(users="secret-shopper").save(tmp_path)
    assert not any(trace in stored() for trace in traces)
    assert set(hopsage.load(tmp_path).recommend(["secret-shopper"])["source"]) == {"popular"}


def test_after_many_updates_lists_are_as_good_as_after_a_refresh(fit, interactions):
    rows = interactions.sample(frac=1, random_state=0)
    model = fit(rows[:1200], max_steps=40)
    for start in range(1200, 2000, 100):
        model.update(rows[start : start + 100])
    updated, refreshed = (len(one().recommend(k=10).merge(rows[2000:])) for one in (lambda: model, model.refresh))
    assert updated > 0.95 * refreshed > 100


@pytest.mark.parametrize("index", ["exact", "approximate", "lsh"])
def test_each_index_is_saved_and_follows_changes(fit, items, index, tmp_path):
    fit(items=items[:100], index=index).update(items=items[100:]).remove(items=[3]).save(tmp_path)
    model = hopsage.load(tmp_path)
    assert model.catalogue.known.index.kind == index
    assert set(model.similar_items([0], k=200, method="embedding")["item_id"]) == set(range(120)) - {0, 3}


def test_training_some_more_on_old_tables_brings_back_no_one(model, interactions, items, tmp_path):
    model.remove(items=[1], users=[5]).save(tmp_path)
    model = hopsage.load(tmp_path).partial_fit(interactions, items[:100], max_steps=1)
    assert 5 not in set(model.embeddings("users")["user_id"]) and 1 not in set(model.embeddings()["item_id"])


def test_a_model_that_has_lost_all_its_users_still_answers(model, tmp_path):
    model.remove(users=range(300)).refresh().save(tmp_path)
    assert len(hopsage.load(tmp_path).recommend([1], k=3)) == 3
    with pytest.raises(HopsageError, match="nothing to learn"):
        model.partial_fit()


def test_an_empty_table_is_no_change_and_a_column_named_in_vain_is_refused(model, interactions):
    assert "2,400 edges" in repr(model.update(interactions[:0], []))
    with pytest.raises(HopsageError, match="no event column"):
        model.update(interactions.assign(what="view"), event_col="what")


def test_dates_are_read_in_the_order_that_training_was_told(fit, interactions, tmp_path):
    fit(interactions.assign(time="01/02/2024"), date_order="dmy").save(tmp_path)
    graph = hopsage.load(tmp_path).update([{"user_id": 1, "item_id": 1, "time": "03/04/2024"}]).graph
    assert pd.Timestamp(graph.edges.time[-1], unit="us") == pd.Timestamp("2024-04-03")


def test_day_numbers_are_dates_for_a_model_that_has_dates(fit, interactions):
    model = fit(interactions.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(interactions.index % 97, "D")))
    model.update([{"user_id": 1, "item_id": 110, "time": 45405}])
    assert model.graph.edges.time[-1].astype("datetime64[us]") == np.datetime64("2024-04-23")
