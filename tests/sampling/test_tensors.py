import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import hopsage
from hopsage.sampling.neighborhoods import Neighborhoods
from hopsage.sampling.samplers import Draws
from hopsage.sampling.tensors import TensorDraws, TensorLists

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.fixture(scope="module")
def adjacency():
    """Weighted, with a hub, and with rows from 80 up that have no edges."""
    random = np.random.default_rng(0)
    source, target = random.integers(80, size=600), (80 * random.random(600) ** 4).astype(int)
    features, weights = random.random((90, 2)), random.random(600) + 0.01
    return hopsage.Graph.from_arrays(source, target, weights=weights, features=features).adjacency


def assert_same_bags(theirs, ours, rows=None, their_rows=None):
    places = theirs.places.cpu().numpy()
    np.testing.assert_array_equal(theirs.offsets, ours.offsets)
    np.testing.assert_array_equal(*((places, ours.places) if rows is None else (their_rows[places], rows[ours.places])))
    np.testing.assert_allclose(theirs.weights.cpu().numpy(), ours.weights, rtol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@given(st.lists(st.integers(0, 89)), st.integers(1, 30), st.booleans(), st.booleans(), st.integers(0, 2**63 - 1))
def test_tensor_draws_are_the_kernels_draws(adjacency, device, rows, fanout, weighted, replace, key):
    samplers = TensorDraws(weighted, replace, lists=TensorLists.of(adjacency, device)), Draws(weighted, replace)
    rows = np.array(rows, np.int64)
    theirs, ours = (Neighborhoods(adjacency, sampler, [fanout], key).block(rows, 0) for sampler in samplers)
    assert_same_bags(theirs.neighbors, ours.neighbors)
    assert_same_bags(*(block.neighbors.scaled(rows / 7).led_by(rows, rows / 3) for block in (theirs, ours)))

    theirs, ours = theirs.reindexed(), ours.reindexed()
    assert sorted(theirs.sources) == sorted(ours.sources)
    np.testing.assert_array_equal(theirs.sources[theirs.own.places], rows)
    assert_same_bags(theirs.neighbors, ours.neighbors, ours.sources, theirs.sources)
