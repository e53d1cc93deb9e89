"""What spreadsheets and research data bring with them."""

import numpy as np
import pyarrow as pa
import pytest

from hopsage.errors import HopsageError
from hopsage.tables.edges import read_edges, read_interactions
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import read_ids, read_nodes
from hopsage.tables.values import as_dates, as_numbers, as_times


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        (tmp_path / "table.csv").write_text(content, "utf-8")
        return tmp_path / "table.csv"

    return saved


@pytest.mark.parametrize(
    "content",
    [
        "id,name,price\na,x,1\nb,y,2\nTotal,,3\n",
        "id,name,price\na,x,1\nb,y,2\n,,\n,Grand total,3\n,,\n",
        'id;price\n1;1,5\n2;2\nSumme:;"3,5"\n',
    ],
)
def test_a_row_of_totals_is_no_item(saved, content):
    items = read_nodes(saved(content), Layout(), "item")
    assert (len(items), items.skipped["row of totals"]) == (2, 1)


@pytest.mark.parametrize(
    "content", ["id,price\nShell,1\nTotal,2\n", "id,name,x\na,x,1\nTotal,oil,\n", "id,x\nTotal,\n1,2\n"]
)
def test_an_item_may_be_called_total(saved, content):
    assert "Total" in read_nodes(saved(content), Layout(), "item").ids.to_pylist()


def test_a_row_of_totals_is_no_edge(saved):
    edges = read_edges(saved("source,target,weight\n1,2,1\n2,3,1\nTOTAL,5,2"), Layout())
    assert (edges.source.to_pylist(), edges.skipped) == (["1", "2"], {"row of totals": 1})


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id;x;y\n1;1.234;2,5\n", {}, 1234),
        ("id;x;y\n1;1.234;2.5\n", {}, 1.234),
        ("id;x\n1;1.234\n2;0.125\n", {}, 1.234),
        ("id;x\n1;1.234\n", {"decimal": ","}, 1234),
        ("id;x\n1;1.234\n", {"decimal": "."}, 1.234),
        ("id,x\n1,1.234\n", {}, 1.234),
        ('id,x,y\n1,"1,234",2.5\n', {}, 1234),
        ("id\tx\ty\n1\t1,234\t2,5\n", {}, 1.234),
        ("id,x\n1,\uff11\uff12\uff0e\uff15\n", {}, 12.5),
    ],
)
def test_the_rest_of_the_table_says_what_a_mark_means(saved, content, options, expected):
    assert as_numbers(read_nodes(saved(content), Layout(**options), "item").columns["x"], "x")[0] == expected


@pytest.mark.parametrize(
    "content", ["user;item;weight\n1;1;12\n2;2;1.234\n", "user|item|weight|time\n1|1|12|0,5\n2|2|1.234|1\n"]
)
def test_a_point_that_may_be_for_thousands_needs_the_decimal_mark(saved, content):
    with pytest.raises(HopsageError, match=r"'weight', row 2: '1.234'.*--decimal"):
        read_interactions(saved(content), Layout())
    with pytest.raises(HopsageError, match="--decimal"):
        read_nodes(saved(content), Layout(), "item")


def test_day_numbers_are_dates_unless_they_may_be_positions():
    def column(value):
        return pa.chunked_array([[value]])

    assert as_times(column("45405.3513888889"), "time")[0] == np.datetime64("2024-04-23T08:26")
    assert as_times(column(45405), "Order Date")[0] == as_dates(column(45405), "x")[0] == np.datetime64("2024-04-23")
    assert as_times(column(45405), "time")[0] == np.datetime64(45405, "s")


@pytest.mark.parametrize("title", ["Spring sale\n\n", "sep=,\n"])
def test_one_column_may_have_a_title_too(saved, title):
    assert read_ids(saved(f"{title}item_id\n7\n"), Layout(), "item").to_pylist() == ["7"]


@pytest.mark.parametrize("sep", ["::", "|"])
def test_two_files_may_go_without_a_header(saved, sep):
    layout = Layout.of(sep="::", columns="user_id,item_id,rating", item_columns="item_id,title")
    assert read_interactions(saved("1::2::5\n"), layout).target.to_pylist() == ["2"]
    assert read_nodes(saved(f"2{sep}Heat (1995)\n"), layout, "item").columns.to_pydict() == {"title": ["Heat (1995)"]}
