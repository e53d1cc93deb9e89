import copy
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.errors import HopsageError
from hopsage.tables.ids import Ids

spelled = st.sampled_from(["7", "7.0", "7.00", "007", "-7", "0", "-0", "7.5", "8", "8.0", "NA", "é", "9" * 19])


@pytest.mark.parametrize(
    ("columns", "values", "rows"),
    [
        ([["5", "3", "5"], [3, 9]], [5, 3, 9], [[0, 1, 0], [1, 2]]),
        ([["17850.0"], ["17850"], [17850.0]], [17850], [[0], [0], [0]]),
        ([["17850.0"], ["A", "17850"]], ["17850", "A"], [[0], [1, 0]]),
        ([[17850], ["A", "17850.0"]], ["17850.0", "A"], [[0], [1, 0]]),
        ([["007", "7", "NA"]], ["007", "7", "NA"], [[0, 1, 2]]),
        ([["9223372036854775807"]], [2**63 - 1], [[0]]),
        ([np.array([2**64 - 1, 1], np.uint64)], [str(2**64 - 1), "1"], [[0, 1]]),
        ([[uuid.UUID(int=1)]], [str(uuid.UUID(int=1))], [[0]]),
        ([pa.chunked_array([["b", "a"], [], ["c", "a"]]), []], ["b", "a", "c"], [[0, 1, 2, 1], []]),
    ],
)
def test_ids_get_rows_in_order_of_first_appearance(columns, values, rows):
    ids, found = Ids.of(*columns)
    assert ids.values.to_pylist() == values
    assert ids.values.type in (pa.int64(), pa.large_string())
    assert [(part.dtype, part.tolist()) for part in found] == [(np.int32, part) for part in rows]


@pytest.mark.parametrize("known", [[5, 7], ["x", "7"], ["x", "7.0"]])
@pytest.mark.parametrize("query", [7, "7", 7.0, "7.0", np.int32(7), np.float32(7), np.array(7), pa.scalar(7)])
def test_an_id_is_found_by_its_text(known, query):
    assert Ids.of(known)[0].find(query).tolist() == [1]


@pytest.mark.parametrize("container", [list, tuple, iter, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("repeats", [0, 1, 20])
def test_any_container_can_ask(container, repeats):
    assert Ids.range(5).find(container(["3", "03", "9"] * repeats)).tolist() == [3, -1, -1] * repeats


@given(st.lists(spelled), st.lists(spelled | st.integers(-8, 8) | st.sampled_from([7.0, 7.5, None]), min_size=6))
def test_small_and_large_queries_agree(known, query):
    ids, (rows,) = Ids.of(known)
    assert ids.find(query).tolist() == [ids.find(one)[0] for one in query]
    assert ids.find(known).tolist() == rows.tolist()


@given(st.lists(spelled, min_size=1), st.lists(spelled))
def test_extending_keeps_the_old_rows(old, new):
    before, (old_rows,) = Ids.of(old)
    after, new_rows = before.extended(new)
    assert list(map(str, after.take(old_rows).to_pylist())) == list(map(str, before.take(old_rows).to_pylist()))
    assert after.find(new).tolist() == new_rows.tolist()
    assert set(old_rows) | set(new_rows) == set(range(len(after)))


def test_ids_can_be_saved_and_copied_after_a_search():
    ids, _ = Ids.of(["b", "a"])
    ids.find("a")
    assert Ids.from_state(ids.state()).find("a") == copy.deepcopy(ids).find("a") == [1]


def test_a_missing_id_is_refused():
    with pytest.raises(HopsageError, match="missing"):
        Ids.of([1.0, np.nan])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_is_not_a_list_of_ids(table):
    with pytest.raises(HopsageError, match="one column"):
        Ids.range(5).find(table({"item_id": [1, 2]}))


def test_an_id_with_undecodable_bytes_is_refused():
    with pytest.raises(HopsageError, match="not valid Unicode"):
        Ids.of(["caf\udce9"])
