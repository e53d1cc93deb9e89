from hopsage.cli.shop import generate_shop

INTERACTIONS, ITEMS = generate_shop()


def test_the_shop_has_distinct_readable_items_and_shoppers_who_buy_them():
    assert list(INTERACTIONS) == ["user_id", "item_id", "time"]
    assert list(ITEMS) == ["item_id", "title", "department", "price"]
    assert ITEMS["item_id"].nunique() == ITEMS["title"].nunique() == len(ITEMS) == 390
    assert {"Cast-iron skillet", "Lightweight two-person tent"} <= set(ITEMS["title"])
    assert INTERACTIONS["user_id"].nunique() == 1_500
    assert 19_000 < len(INTERACTIONS) < 22_000
    assert set(INTERACTIONS["item_id"]) <= set(ITEMS["item_id"])


def test_shoppers_mostly_keep_to_two_departments():
    counts = INTERACTIONS.merge(ITEMS).value_counts(["user_id", "department"])
    assert 0.9 < counts.groupby("user_id").head(2).sum() / len(INTERACTIONS) < 0.99


def test_popularity_is_skewed():
    sales = INTERACTIONS["item_id"].value_counts()
    assert sales.quantile(0.9) > 2.5 * sales.quantile(0.1)


def test_the_seed_decides_the_shop():
    assert generate_shop(0)[0].equals(INTERACTIONS)
    assert not generate_shop(1)[0].equals(INTERACTIONS)
