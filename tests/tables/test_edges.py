import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hopsage.errors import HopsageError
from hopsage.tables.edges import read_edges, read_interactions
from hopsage.tables.layout import Layout


def table(*names):
    return pa.table({name: [1] for name in names})


def test_every_row_is_used_or_counted(tmp_path):
    (tmp_path / "log.csv").write_text(
        "note;User ID;movieId;Weight;timestamp\n"
        "a;u1;007;1,5;20\n"
        "b;;7;oops;never\n"
        "c;u2; ;1;1\n"
        "d;u2;7;0;1\n"
        "e;u2;7;;1\n"
        "f;u2;7;1e99;1\n"
        "g;NA;7;2;\n"
        "a;u1;007;1,5;10\n"
    )
    edges = read_interactions(tmp_path / "log.csv", Layout())
    assert edges.source.to_pylist() == ["u1", "NA", "u1"]
    assert edges.target.to_pylist() == ["007", "7", "007"]
    assert (edges.weight.dtype, edges.weight.tolist()) == (np.float32, [1.5, 2, 1.5])
    assert edges.time.tolist() == [20_000_000, 9_999_999, 10_000_000]
    reasons = ["no user id", "no item id", "weight of zero or less", "no weight", "infinite weight"]
    assert edges.skipped == dict.fromkeys(reasons, 1)
    assert edges.roles == {"user": "User ID", "item": "movieId", "time": "timestamp", "weight": "Weight"}
    assert edges.unused == ["note"]


def test_a_rating_is_a_weight_only_when_the_user_says_so(tmp_path):
    pd.DataFrame({"src": [1.0, np.nan], "dst": [2, 3], "rating": [4, 5]}).to_parquet(tmp_path / "e.parquet")
    plain = read_edges(tmp_path / "e.parquet", Layout())
    assert (plain.source.to_pylist(), plain.weight, plain.time, plain.columns.column_names) == (
        [1],
        None,
        None,
        ["rating"],
    )
    assert read_edges(tmp_path / "e.parquet", Layout(weight_col="Rating")).weight.tolist() == [4]


def test_the_layout_settles_ambiguous_values():
    rows = [{"user": 1, "item": 2, "time": "02/01/1970", "weight": "1,250"}]
    edges = read_interactions(rows, Layout(decimal=",", date_order="dmy"))
    assert (edges.time.tolist(), edges.weight.tolist()) == ([86_400 * 10**6], [1.25])


def test_the_standard_name_wins_over_other_spellings():
    edges = read_interactions(table("customer", "user_id", "product", "product_id"), Layout())
    assert edges.roles == {"user": "user_id", "item": "product_id"}


def test_the_item_option_may_be_meant_for_the_items_table():
    assert read_interactions(table("user_id", "item_id"), Layout(item_col="code")).roles["item"] == "item_id"


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (table("who", "what"), {}, r"'who', 'what'.*--user-col \(user_col= in Python\)"),
        (table("1", "2"), {}, "--columns"),
        (table("user", "movie_id", "book_id"), {}, r"any of 'movie_id', 'book_id'.*--item-col"),
        (table("user", "item", "time"), {"time_col": "tme"}, "no column 'tme'"),
        (table("user", "item"), {"user_col": "item"}, "cannot be both"),
        (table("user", "item")[:0], {}, "table of interactions: .* no rows"),
        ([{"user": 1, "item": 2, "weight": -1}], {}, "weight of zero or less: 1"),
        ([{"user": 1e18, "item": 2}], {}, "rounded"),
        ([{"user": "1.23457E+18", "item": 2}], {}, "rounded"),
        ([{"user": "99999", "item": 2}, {"user": "1e+05", "item": 2}], {}, r"row 2: '1e\+05' has an exponent"),
        ([{"user": [1], "item": 2}], {}, "whole numbers or text"),
        ([{"user": None, "item": 2}, {"user": 1, "item": 2, "time": "soon"}], {}, "row 2: 'soon'"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(source, options, message):
    with pytest.raises(HopsageError, match=message):
        read_interactions(source, Layout(**options))


def test_a_named_column_is_found_however_its_accent_is_stored():
    assert (
        read_interactions(table("Ka\u0308ufer", "item"), Layout(user_col="k\u00e4ufer")).roles["user"] == "Ka\u0308ufer"
    )
