import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hopsage.kernels.wand import heaviest


@given(st.integers(1, 12), st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
def test_weak_and_skips_no_row_that_belongs_among_the_heaviest(terms, rows, depth, seed):
    random = np.random.default_rng(seed)
    holds = random.random((terms, rows)) < random.random((terms, 1)) ** 2
    weights, ends = random.integers(1, 9, terms).astype(np.float32), holds.sum(1).cumsum()
    found = np.empty(depth, np.int64)

    heaviest(holds.nonzero()[1].astype(np.int32), ends - holds.sum(1), ends, weights, found)

    totals = weights @ holds
    best = np.argsort(-totals, kind="stable")[:depth]
    assert sorted(found[found >= 0]) == sorted(best[totals[best] > 0])
