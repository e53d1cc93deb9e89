from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from hopsage.errors import HopsageError
from hopsage.tables.columns import match_column
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import read_ids, read_nodes


@pytest.mark.parametrize("name", ["StockCode", "stock code", "item_id", "id"])
def test_the_id_column_has_the_given_name_or_a_standard_one(name):
    nodes = read_nodes(pa.table({" title ": ["a"], name: [1]}), Layout(item_col="StockCode"), "item")
    assert (nodes.id_column, nodes.ids.to_pylist(), nodes.columns.to_pydict()) == (name, [1], {"title": ["a"]})


def test_repeated_rows_collapse_and_are_counted():
    vectors = [[float("nan")], [0.0], [1.0], [float("nan")]]
    nodes = read_nodes(pa.table({"node_id": ["7", " ", "8", "7.0"], "v": vectors}), Layout(), "node")
    assert nodes.ids.to_pylist() == ["7", "8"]
    assert nodes.skipped == {"no node id": 1, "repeated row": 1}


def test_one_id_with_two_different_rows_is_refused():
    with pytest.raises(HopsageError, match=r"Rows 1 and 3 both have the id 'a'.*'price'"):
        read_nodes(pa.table({"item_id": ["a", "b", "a"], "price": [1, 2, 3]}), Layout(), "item")


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_the_index_that_pandas_writes_is_no_column(tmp_path, save):
    getattr(pd.DataFrame({"user_id": ["a", "b", "a"]}, index=[4, 2, 9]), save)(tmp_path / "users")
    nodes = read_nodes(tmp_path / "users", Layout(), "user")
    assert (nodes.columns.column_names, len(nodes.columns)) == ([], 2)


def test_the_layout_settles_values_but_never_ids():
    rows = [{"item_id": "1,234", "price": "1,234", "added": "03/04/2024", "code": "007"}]
    nodes = read_nodes(rows, Layout(decimal=",", date_order="dmy"), "item")
    assert nodes.ids.to_pylist() == ["1,234"]
    assert nodes.columns.to_pylist() == [{"price": 1.234, "added": datetime(2024, 4, 3), "code": "007"}]


def test_ids_are_read_from_any_table(tmp_path):
    (tmp_path / "a.csv").write_text("user_id,item_id\n1,a\n2,\n3,a\n")
    assert read_ids(tmp_path / "a.csv", Layout(), "item").to_pylist() == ["a", "a"]


def test_a_name_matches_exactly_before_it_matches_loosely():
    assert [match_column(["In Stock", "instock"], name) for name in ("instock", "IN_STOCK", "stock")] == [
        "instock",
        "In Stock",
        None,
    ]
