import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from hopsage.errors import HopsageError
from hopsage.features import lists
from hopsage.features.schema import FeatureSchema

NORMAL = np.random.default_rng(0).standard_normal((200, 8))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(lists, "BLOCK", 500)


def features(column):
    table = pa.table({"x": column})
    return FeatureSchema.fit(table).transform(table)


@pytest.mark.parametrize("as_column", [np.ndarray.tolist, pa.FixedShapeTensorArray.from_numpy_ndarray])
def test_an_embedding_keeps_its_geometry(as_column):
    vectors = 5 + NORMAL * np.linspace(0.01, 0.04, 8)
    centred = vectors - vectors.mean(axis=0)
    np.testing.assert_allclose(features(as_column(vectors)).dense, centred / centred.std(), atol=1e-3)


def test_entries_in_different_units_are_scaled_apart():
    vectors = NORMAL * [1, 1, 1, 1, 1, 1, 1, 1e9]
    np.testing.assert_allclose(features(vectors.tolist()).dense.std(axis=0), 1, atol=1e-4)


def test_one_huge_value_does_not_flatten_the_rest():
    vectors = NORMAL.copy()
    vectors[0, 0] = 1e12
    dense = features(vectors.tolist()).dense
    np.testing.assert_allclose(dense[1:].std(axis=0), 1, atol=0.15)
    assert 5 < dense[0, 0] < 15


def test_missing_vectors_and_entries_take_the_mean():
    dense = features([[1.0, 5.0], None, [3.0, 7.0], [], [None, float("inf")]]).dense
    assert dense.tolist() == [[-1, -1], [0, 0], [1, 1], [0, 0], [0, 0]]


def test_a_mostly_zero_vector_goes_to_the_bag():
    counts = np.random.default_rng(0).poisson(0.3, (100, 50))
    found = features(counts.tolist())
    assert found.dense.shape == (100, 0)
    bag = csr_array((found.weights, found.tokens, found.offsets)).toarray()
    np.testing.assert_allclose(bag, counts / np.linalg.norm(counts, axis=1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize("column", [[[0.5, 1], None, [0.5], [1, 2]], ["[0.5, 1]", "", "[0.5]", "[1 2]"]])
def test_a_wrong_length_names_the_row(column):
    with pytest.raises(HopsageError, match=r"'x', row 3.*1 numbers in place of 2"):
        features(column)


def test_a_later_vector_must_have_the_fitted_length():
    with pytest.raises(HopsageError, match=r"row 1.*2 numbers in place of 8"):
        FeatureSchema.fit(pa.table({"x": NORMAL.tolist()})).transform(pa.table({"x": [[1.0, 2.0]]}))


def test_a_vector_that_numpy_abbreviated_is_refused():
    with pytest.raises(HopsageError, match="Parquet"):
        features([str(np.linspace(0, 1, 2000))] * 3)


@pytest.mark.parametrize(
    "spelled",
    [
        lambda row: str(list(row)),  # [np.float64(0.1), ...]
        lambda row: repr(row.astype(np.float32)),
        lambda row: f"tensor({row.tolist()}, device='cuda:0')",
        lambda row: str(tuple(row)),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
)
def test_a_vector_is_read_as_other_programs_print_it(spelled):
    np.testing.assert_allclose(features(list(map(spelled, NORMAL))).dense, features(NORMAL.tolist()).dense, atol=1e-5)
