import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hopsage.arrays import among, distinct, distinct_lines

numbers = st.lists(st.integers(-3, 3) | st.integers(-(2**62), 2**62)).map(lambda values: np.array(values, np.int64))


@given(numbers, numbers)
def test_sets_of_numbers_agree_with_numpy(first, second):
    np.testing.assert_array_equal(distinct(first, second), np.union1d(first, second), strict=True)
    np.testing.assert_array_equal(among(first, second), np.isin(first, second), strict=True)
    table = first[: len(first) // 2 * 2].reshape(-1, 2)
    np.testing.assert_array_equal(distinct_lines(table), np.unique(table, axis=0), strict=True)
