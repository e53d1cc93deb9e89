import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hopsage
from hopsage.evaluation.split import Split
from hopsage.sampling.events import Events


def parts(seed, timed, with_new=False):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"user_id": random.integers(30, size=500), "item_id": random.integers(40, size=500)})
    rows = rows.assign(time=1_600_000_000 + random.integers(25, size=500)) if timed else rows
    items = pd.DataFrame({"item_id": range(40), "price": range(40)}) if with_new else None
    split = Split.of(hopsage.Graph.from_interactions(rows, items), Events(), seed)
    return rows[split.train], rows.iloc[split.test]


@given(st.integers(0, 99), st.booleans(), st.booleans())
def test_no_pair_is_on_both_sides(seed, timed, with_new):
    train, test = parts(seed, timed, with_new)
    assert len(test) > 25
    assert train.merge(test, on=["user_id", "item_id"]).empty
    assert not test.duplicated(["user_id", "item_id"]).any()


@given(st.integers(0, 99))
def test_with_times_all_training_is_before_all_testing(seed):
    train, test = parts(seed, timed=True)
    assert train["time"].max() < test["time"].min()
    assert test["time"].is_monotonic_increasing
    assert 350 < len(train) <= 400


def test_with_no_times_some_whole_items_stand_for_new_ones():
    train, test = parts(0, timed=False, with_new=True)
    assert 1 <= len(set(test["item_id"]) - set(train["item_id"])) <= 10


def test_data_with_nothing_to_test_on_is_refused():
    with pytest.raises(hopsage.HopsageError, match="nothing to test on"):
        hopsage.evaluate(pd.DataFrame({"user_id": range(9), "item_id": range(9)}))
