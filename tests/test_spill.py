import mmap
import resource

import numpy as np
import pyarrow as pa
import pytest

from hopsage import HopsageError, spill


@pytest.fixture(autouse=True)
def small_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "THRESHOLD", 1000)
    monkeypatch.setenv("HOPSAGE_SCRATCH", str(tmp_path))


def piled(parts):
    pile = spill.Pile(np.int32, (2,))
    for part in parts:
        pile.add(part)
    return pile.array()


@pytest.mark.parametrize("rows", [0, 10, 5000])
def test_a_large_array_is_a_plain_one_in_a_file_with_no_name(rows, tmp_path):
    values = np.arange(2 * rows).reshape(rows, 2)
    zeros, pile = spill.zeros((rows, 2), np.int32), piled(np.array_split(values, 70))
    for array in (zeros, pile, spill.empty((rows, 2), np.int32)):
        assert type(array) is np.ndarray and array.flags.writeable and array.shape == (rows, 2)
        assert isinstance(array.base, mmap.mmap) == (rows == 5000)
    assert not zeros.any() and np.array_equal(pile, values) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", [2, 50])
def test_tables_land_end_to_end_outside_arrows_memory(count):
    before = pa.total_allocated_bytes()
    table = spill.joined_tables(pa.table({"n": [part] * 20, "text": [f"t{part}"] * 20}) for part in range(count))
    assert (pa.total_allocated_bytes() <= before) == (count == 50)
    assert table.to_pylist() == [{"n": part, "text": f"t{part}"} for part in range(count) for _ in range(20)]


@pytest.mark.parametrize(
    "work",
    [
        lambda: spill.empty(10**6, np.int32),
        lambda: piled([np.zeros((10**6, 2))]),
        lambda: spill.joined_tables([pa.table({"n": np.arange(10**6)})]),
    ],
)
def test_a_disk_with_no_room_is_an_error_at_once(work):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(HopsageError, match="HOPSAGE_SCRATCH"):
            work()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
