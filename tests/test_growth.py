import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hopsage.growth import appended, roomy


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 900))))
def test_every_array_keeps_its_values_whichever_one_grows(steps):
    arrays, expected = [np.arange(3)], [[0, 1, 2]]
    for step, (which, count) in enumerate(steps):
        arrays.append(appended(arrays[which % len(arrays)], np.full(count, step)))
        expected.append(expected[which % len(expected)] + [step] * count)
    assert [array.tolist() for array in arrays] == expected


def test_the_room_of_a_discarded_result_is_used_again():
    array = roomy(np.zeros((5000, 2), np.float32))
    for _ in range(3):
        assert np.shares_memory(array, appended(array, [[1, 2]]))
