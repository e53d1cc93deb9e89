import numpy as np
import pandas as pd
import pytest

from hopsage import HopsageError


def ids(lists):
    return lists["item_id"].tolist()


def assert_best(lists, scores, k):
    """`scores` is [queries, items], with -inf for items that may not appear."""
    asking = lists.iloc[:, 0]
    assert asking.tolist() == np.repeat(scores.index, k).tolist()
    assert lists["rank"].tolist() == list(range(1, k + 1)) * len(scores)
    assert not lists.duplicated([asking.name, "item_id"]).any()
    np.testing.assert_allclose(lists["score"], -np.sort(-scores.to_numpy())[:, :k].ravel(), atol=1e-5)
    own = scores.to_numpy()[scores.index.get_indexer(asking), scores.columns.get_indexer(lists["item_id"])]
    np.testing.assert_allclose(lists["score"], own, atol=1e-5)


@pytest.mark.parametrize("include_seen", [False, True])
def test_users_get_the_highest_dot_products(model, interactions, vectors, include_seen):
    scores = vectors(model, "users") @ vectors(model).T
    seen = pd.crosstab(interactions["user_id"], interactions["item_id"]).reindex_like(scores) > 0
    lists = model.recommend(k=30, method="embedding", include_seen=include_seen)
    assert list(lists) == ["user_id", "item_id", "score", "rank", "source"]
    assert set(lists["source"]) == {"embedding"}
    assert_best(lists, scores if include_seen else scores.mask(seen, -np.inf), 30)


def test_similar_items_are_the_highest_dot_products_but_the_item_itself(model, vectors):
    scores = (vectors(model) @ vectors(model).T).mask(np.eye(120, dtype=bool), -np.inf)
    lists = model.similar_items(method="embedding")
    assert list(lists) == ["query_item_id", "item_id", "score", "rank", "source"]
    assert_best(lists, scores, 20)


@pytest.mark.parametrize(("of", "column", "count"), [("items", "item_id", 120), ("users", "user_id", 300)])
def test_every_item_and_user_has_a_vector_of_length_one(model, of, column, count):
    table = model.embeddings(of)
    assert list(table) == [column, "vector"]
    assert sorted(table[column]) == list(range(count))
    assert np.stack(table["vector"]).shape == (count, 16)
    np.testing.assert_allclose(np.linalg.norm(np.stack(table["vector"]), axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("method", ["blend", "embedding", "walk", "content"])
def test_lists_come_in_the_order_asked_and_do_not_depend_on_the_batch(model, method):
    everyone, few = (model.recommend(users, k=5, method=method).set_index("user_id") for users in (None, [9, 2, 250]))
    pd.testing.assert_frame_equal(few, everyone.loc[[9, 2, 250]], atol=1e-5)


@pytest.mark.parametrize("asked", [3, "3", 3.0, [3, 3], np.array([3]), pd.Series([3], index=[9]), {3}], ids=repr)
def test_one_id_may_be_asked_for_in_any_form(model, asked):
    assert model.recommend(asked).equals(model.recommend([3]))
    assert model.similar_items(asked).equals(model.similar_items([3]))


def test_asking_for_nobody_gives_no_rows(model):
    assert model.recommend([]).dtypes.equals(model.recommend([0]).dtypes)
    assert len(model.recommend([])) == len(model.similar_items([])) == 0


def test_a_visitor_gets_the_list_of_a_user_with_the_same_history(model, interactions):
    visitor = model.recommend_for(interactions.query("user_id == 5")["item_id"])
    pd.testing.assert_frame_equal(visitor, model.recommend([5]).drop(columns="user_id"), atol=1e-5)


def test_a_visitor_is_shown_their_own_items_only_on_request(model):
    assert set(ids(model.recommend_for([1, 5, 5], k=500))) == set(range(120)) - {1, 5}
    assert set(ids(model.recommend_for([1, 5, 5], k=500, include_seen=True))) == set(range(120))


def test_strangers_get_popular_items(model, interactions):
    counts = interactions["item_id"].value_counts()
    mixed = model.recommend([999, 0], k=10)
    assert mixed["user_id"].tolist() == [999] * 10 + [0] * 10
    assert "popular" not in set(mixed["source"][10:])
    for lists in mixed[:10], model.recommend_for([], k=10), model.recommend_for([999], k=10, unknown="skip"):
        assert set(lists["source"]) == {"popular"}
        assert counts[lists["item_id"]].tolist() == counts[:10].tolist()
        np.testing.assert_allclose(lists["score"], counts[:10] / 300, rtol=1e-6)


def test_popular_lists_leave_out_seen_items_too(model, interactions):
    unseen = interactions["item_id"].value_counts().drop(interactions.query("user_id == 0")["item_id"])
    lists = model.recommend([0], k=50, method="popular")
    assert unseen[lists["item_id"]].tolist() == unseen[:50].tolist()


@pytest.mark.parametrize(
    "ask",
    [
        lambda model, items, **how: model.similar_items(items, **how),
        lambda model, items, **how: model.recommend_for(items, **how),
        lambda model, items, **how: model.recommend([0], among=items, **how),
        lambda model, items, **how: model.recommend([0], exclude=items, **how),
    ],
    ids=["similar", "history", "among", "exclude"],
)
def test_an_unknown_item_is_named_or_skipped(model, ask):
    with pytest.raises(HopsageError, match=r"Unknown item .?777.*skip"):
        ask(model, [1, 777, 2])
    assert ask(model, [1, 777, 2], unknown="skip").equals(ask(model, [1, 2]))


METHODS = ["blend", "embedding", "walk", "content", "popular"]
FILTERS = [
    ({"among": [101, 7, 7, "30"]}, {7, 30, 101}),
    ({"among": []}, set()),
    ({"exclude": range(3, 120)}, {0, 1, 2}),
    ({"where": {"department": "garden"}}, set(range(2, 120, 4))),
    ({"where": {"department": ["garden", "wool"]}}, set(range(0, 120, 2))),
    ({"where": {"department": "toys"}}, set()),
    ({"where": {"price": 3.5}}, set(range(3, 120, 10))),
    ({"where": {"tags": "brand2"}}, set(range(2, 120, 5))),
    ({"where": {"tags": "size0", "department": "wool"}}, set(range(0, 120, 12))),
    ({"where": {"department": "wool"}, "among": range(20), "exclude": 8}, {0, 4, 12, 16}),
]


@pytest.mark.parametrize(("options", "eligible"), FILTERS, ids=[str(options) for options, _ in FILTERS])
@pytest.mark.parametrize(
    ("call", "asked"), [("recommend", [2]), ("recommend", [999]), ("recommend_for", [0, 7]), ("similar_items", [2])]
)
@pytest.mark.parametrize("method", METHODS)
def test_a_filter_gives_the_best_k_of_the_eligible_items(model, call, asked, options, eligible, method):
    ask = getattr(model, call)
    everything = ids(ask(asked, k=120, method=method))
    assert (
        len(set(everything))
        == len(everything)
        == 120 - (call != "recommend") * len(asked) - 8 * (asked == [2]) * (call == "recommend")
    )
    wanted, lists = [item for item in everything if item in eligible][:12], ask(asked, k=12, method=method, **options)
    assert ids(lists) == wanted
    assert lists["rank"].tolist() == list(range(1, len(wanted) + 1))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_leaves_out_seen_items_and_names_itself(model, interactions, method):
    lists = model.recommend(k=5, method=method)
    assert lists.merge(interactions).empty
    assert not model.recommend(k=25, method=method, include_seen=True).merge(interactions).empty
    assert set(lists["source"]) == {method}
    assert lists.groupby("user_id")["score"].is_monotonic_decreasing.all()


def test_the_default_method_is_the_blend(model):
    for lists in model.recommend([0]), model.recommend_for([0]), model.similar_items([0]):
        assert set(lists["source"]) == {"blend"}


def test_where_walks_run_out_popular_items_follow(model):
    lists = model.similar_items([0], k=40, method="walk")
    assert lists["source"].tolist() == ["walk"] * 24 + ["popular"] * 16
    assert set(lists["item_id"][:24]) == set(range(4, 100, 4))


def test_the_content_method_needs_features(fit):
    with pytest.raises(HopsageError, match="needs item features"):
        fit().similar_items([0], method="content")


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (np.float32([9.99, 19.99, 5, 0.3]), 9.99),
        (["Smith, Jones", "Acme", "Smith", "Acme, Smith"], "Smith, Jones"),
        (["007", "7", "07", "8"], "007"),
        ([2**60 + n for n in range(4)], 2**60),
        ([True, False, False, None], True),
        (list(pd.date_range("2024-05-01", periods=4)), "2024-05-01"),
    ],
    ids=["float32", "text with commas", "padded code", "long code", "flag", "date"],
)
def test_where_finds_the_cells_that_show_its_value(fit, cells, value):
    model = fit(items=pd.DataFrame({"item_id": range(120), "x": np.tile(cells, 30)}), metadata="x", max_steps=1)
    assert sorted(ids(model.recommend_for([], k=120, where={"x": value}))) == list(range(0, 120, 4))


@pytest.mark.parametrize("k", [111, 112, 113, 10**12])
def test_a_list_is_short_only_when_the_items_run_out(model, k):
    assert model.recommend(k=k).groupby("user_id").size().tolist() == [min(k, 112)] * 300


def test_changing_a_result_does_not_change_the_model(model):
    before, vector = model.similar_items([0]), model.embeddings()["vector"][0]
    if vector.flags.writeable:
        vector[:] = 0
    assert model.similar_items([0]).equals(before)


@pytest.mark.parametrize("method", ["embedding", "content", "popular", "walk"])
@pytest.mark.parametrize(("column", "most", "k"), [("department", 2, 7), ("department", 1, 20), ("price", 3, 25)])
def test_max_per_takes_the_best_that_leave_room(model, items, method, column, most, k):
    whole = model.recommend(range(8), k=120, method=method).merge(items)
    expected = whole[whole.groupby(["user_id", column]).cumcount() < most].groupby("user_id").head(k)
    found = model.recommend(range(8), k=k, method=method, max_per=(column, most))
    assert found["item_id"].tolist() == expected["item_id"].tolist()


def test_max_per_holds_for_the_blend_and_its_lists_are_full(model, items):
    found = model.recommend(k=8, max_per=("department", 2)).merge(items)
    assert (found.groupby(["user_id", "department"]).size() == 2).all()


@pytest.mark.parametrize(
    ("bounds", "prices"),
    [({">=": 2.5, "<": 4.5}, {2.5, 3.5}), ({"min": "8.5"}, {8.5, 9.5}), ({">": 0.5, "max": 1.5}, {1.5})],
)
def test_where_takes_ranges(model, items, bounds, prices):
    assert set(model.recommend_for([], k=200, where={"price": bounds}).merge(items)["price"]) == prices


@pytest.mark.parametrize(
    "options",
    [
        {"where": {"price": {"about": 3}}},
        {"where": {"department": {"<": 3}}},
        {"max_per": "price"},
        {"max_per": ("price", 0)},
    ],
)
def test_a_bad_range_or_limit_is_refused(model, options):
    with pytest.raises(HopsageError):
        model.recommend([1], **options)
