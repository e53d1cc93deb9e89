import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.errors import HopsageError
from hopsage.features.schema import FeatureSchema
from hopsage.storage.folder import load, save
from hopsage.tables.layout import Layout
from hopsage.tables.values import typed_columns

ROWS = range(10)
THINGS = ["mug", "plate", "bowl", "jug", "tray"]
COLUMNS = {
    "price": ("number", [1.5, 2, None, 4, 5e9, 6, 7, float("inf"), 9, 10]),
    "stock": ("number", [3, 1, 4, 1, 5, None, 2, 6, 5, 3]),
    "brand_id": ("category", [3, 3, 12345678901234, 12345678901234, None, 7, 7, 3, 3, 7]),
    "zip": ("category", ["007", "010"] * 5),
    "on sale": ("category", [True, False, None, True, True] * 2),
    "department": ("category", ["Home, Garden", "Toys and games"] * 5),
    "genres": ("tags", ["a|b", "b|c", "a", "c|d|a", None, "b", "d|b", "a|c", "d", "a|b"]),
    "colours": ("tags", ["red, blue", "blue, green", "red", "green, red", "blue"] * 2),
    "sizes": ("tags", ["S;M", "M;L", "S", "L;S", "M"] * 2),
    "keywords": ("tags", [["a b", "it's"], ["x, y", "a b"], [], None, ["it's", "x, y", "both ' and \""]] * 2),
    "shelves": ("tags", [[1, 20], [20], [3, 1, 20], [], [3]] * 2),
    "title": ("text", [f"{'Red' if row % 2 else 'Blue'} {THINGS[row % 5]}, no. {row}" for row in ROWS]),
    "added": ("date", [datetime.date(2015 + row, row + 1, 1) if row else None for row in ROWS]),
    "embedding": ("vector", [[row / 8, -row / 4, row % 3 + 0.5] if row else None for row in ROWS]),
    "counts": ("vector", [[row % 2, 0, 0, row % 3] for row in ROWS]),
    "words": ("vector", [[float(entry % 10 == row) for entry in range(40)] for row in ROWS]),
}
TABLE = pa.table({name: values for name, (_, values) in COLUMNS.items()})
SCHEMA = FeatureSchema.fit(TABLE)


def embedded(features):
    """[rows, width + vocabulary]: the dense matrix, then the bag written out."""
    bag = np.zeros((len(features.dense), features.vocabulary))
    np.add.at(bag, (np.repeat(np.arange(len(bag)), np.diff(features.offsets)), features.tokens), features.weights)
    return np.hstack([features.dense, bag])


EXPECTED = embedded(SCHEMA.transform(TABLE))


def through_csv(frame):
    return pa.Table.from_pandas(pd.read_csv(io.StringIO(frame.to_csv(index=False)), dtype=str, keep_default_na=False))


def test_each_column_is_taken_for_what_it_is():
    assert SCHEMA.kinds == {name: kind for name, (kind, _) in COLUMNS.items()}


@pytest.mark.parametrize(
    "table",
    [
        through_csv(pd.DataFrame(TABLE.to_pydict())),  # lists as Python writes them; 3 as 3.0
        through_csv(TABLE.to_pandas()),  # lists as NumPy writes them
        pa.Table.from_pandas(TABLE.to_pandas().astype({"department": "category", "added": "datetime64[ns]"})),
        pa.table(pl.from_arrow(TABLE)),  # text as string views
        pa.concat_tables([TABLE[:3], TABLE[3:3], TABLE[3:]]),
    ],
)
def test_the_same_data_gives_the_same_features_however_it_is_typed(table):
    assert FeatureSchema.fit(table).kinds == SCHEMA.kinds
    for schema in SCHEMA, FeatureSchema.fit(table):
        np.testing.assert_allclose(embedded(schema.transform(table)), EXPECTED, atol=1e-6)


def test_the_columns_lie_side_by_side_and_each_bag_has_norm_one():
    alone = [FeatureSchema.fit(TABLE.select([name])).transform(TABLE) for name in COLUMNS]
    bags = [embedded(features) for features in alone if features.vocabulary]
    np.testing.assert_array_equal(EXPECTED, np.hstack([features.dense for features in alone] + bags))
    assert {norm for bag in bags for norm in np.linalg.norm(bag, axis=1).round(5)} == {0, 1}


def test_features_have_the_types_that_kernels_expect():
    features = SCHEMA.transform(TABLE)
    arrays = [features.dense, features.offsets, features.tokens, features.weights]
    assert [array.dtype for array in arrays] == ["float32", "int64", "int64", "float32"]
    assert all(array.flags.c_contiguous and array.flags.writeable and np.isfinite(array).all() for array in arrays)


@given(st.lists(st.sampled_from(ROWS), max_size=5))
def test_a_row_does_not_depend_on_its_company(rows):
    np.testing.assert_array_equal(embedded(SCHEMA.transform(TABLE.take(np.array(rows, int)))), EXPECTED[rows])


def test_columns_may_be_reordered_respelled_or_extra():
    table = TABLE.select(list(COLUMNS)[::-1]).rename_columns({"on sale": "On_Sale"}).append_column("new", [ROWS])
    np.testing.assert_array_equal(embedded(SCHEMA.transform(table)), EXPECTED)


def test_a_missing_column_counts_as_nulls():
    nulls = pa.table({field.name: pa.nulls(10, field.type) for field in TABLE.schema})
    features = SCHEMA.transform(TABLE.select([]))
    assert not len(features.tokens)
    np.testing.assert_array_equal(embedded(features), embedded(SCHEMA.transform(nulls)))


@pytest.mark.parametrize(
    ("name", "value"),
    [("price", "cheap"), ("title", {"a": 1}), ("zip", [1]), ("embedding", "x"), ("words", ["a"] * 40)],
)
def test_values_of_another_kind_are_refused_by_column(name, value):
    with pytest.raises(HopsageError, match=name):
        SCHEMA.transform(pa.table({name: [value]}))


def test_a_saved_schema_gives_the_same_features(tmp_path):
    save(tmp_path, SCHEMA.state())
    np.testing.assert_array_equal(embedded(FeatureSchema.from_state(load(tmp_path)).transform(TABLE)), EXPECTED)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([None] * 10, "all empty"),
        (["", " "] * 5, "all empty"),
        ([float("nan")] * 10, "all empty"),
        ([[]] * 10, "all empty"),
        (["[]"] * 10, "all empty"),
        ([4.5] * 10, "constant"),
        (["in stock"] * 10, "constant"),
        ([[0.0] * 40] * 10, "constant"),
        ([[0.1, 0.2]] * 10, "constant"),
        ([f"AB-{row}-X" for row in ROWS], "every value different"),
        ([f"https://shop.example/item/{row % 99}" for row in range(100)], "nearly every value different"),
        ([f"photos/{row}.JPG" for row in ROWS], "image paths, which need an image_model"),
        (["1.50", "2.25", "call us"], "numbers mixed with text such as 'call us'"),
        ([b"bytes"] * 10, "unsupported type binary"),
    ],
)
def test_a_column_with_nothing_to_learn_from_is_unused(values, reason):
    table = pa.table({"x": values})
    schema = FeatureSchema.fit(table)
    assert (schema.kinds, schema.unused) == ({}, {"x": reason})
    assert embedded(schema.transform(table)).shape == (len(values), 0)


def test_a_table_with_no_columns_keeps_its_rows():
    features = FeatureSchema.fit(pa.table({})).transform(TABLE.select([]))
    assert (features.dense.shape, features.offsets.tolist(), features.vocabulary) == ((10, 0), [0] * 11, 0)


cells = [st.floats(), st.integers(-(2**62), 2**62), st.text("ab |,;[]'\"\\é猫"), st.lists(st.text()), st.dates()]
cells += [st.lists(st.floats(), min_size=2, max_size=2), st.lists(st.integers(0, 3))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cell", cells, ids=range(len(cells)))
@given(data=st.data())
def test_any_column_gives_finite_features(cell, data):
    table = pa.table({"x": data.draw(st.lists(st.none() | cell, max_size=12))})
    assert np.isfinite(embedded(FeatureSchema.fit(table).transform(table))).all()


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2019", "2020-11-13", None, "2001"], {}),
        (["2019.0", "13.11.2020", "N/A", " 2001"], {}),
        (["2019", "11/13/2020", None, "2001"], {"date_order": "mdy"}),
    ],
)
def test_bare_years_among_dates_are_their_first_days(cells, options):
    table = pa.table({"released": [cells[0]] * 100 + cells})
    table = pa.table(typed_columns(table, ["released"], Layout(**options)))
    plain = pa.table({"released": ["2019-01-01"] * 101 + ["2020-11-13", None, "2001-01-01"]})
    schema = FeatureSchema.fit(table)
    assert schema.kinds == {"released": "date"}
    wanted = FeatureSchema.fit(plain).transform(plain).dense
    assert np.array_equal(schema.transform(table).dense, wanted)
    for later in ["2001", None], [2001, None], [2001.0, np.nan]:
        assert np.array_equal(schema.transform(pa.table({"released": later})).dense, wanted[[-1, -2]])


def test_years_alone_are_numbers():
    assert FeatureSchema.fit(pa.table({"released": ["2019", "2001", None]})).kinds == {"released": "number"}
