import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hopsage.sampling.block import Bags
from hopsage.search.allowed import Allowed, Eligible
from hopsage.search.exact import top_by_value, top_k


@given(
    st.sampled_from([0, 1, 5, 300]),
    st.sampled_from([1, 7, 2500]),
    st.integers(1, 30),
    st.booleans(),
    st.integers(0, 99),
)
def test_top_k_is_a_stable_sort_of_all_allowed_scores(queries, items, k, narrowed, seed):
    random = np.random.default_rng(seed)
    # Quarters multiply exactly, and tie often.
    asking, vectors = (random.integers(-2, 3, (count, 4)).astype(np.float32) / 4 for count in (queries, items))
    banned = Bags.sized(np.full(queries, 3), random.integers(items, size=3 * queries), np.ones(3 * queries, np.float32))
    allowed = random.random(items) < (0.5 if narrowed else 1)

    found = top_k(asking, vectors, k, Allowed(banned, Eligible(allowed) if narrowed else None))

    scores = np.where(allowed, asking @ vectors.T, -np.inf)
    scores[banned.owners, banned.places] = -np.inf
    best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    best_scores = np.take_along_axis(scores, best, 1)
    eligible = np.isfinite(best_scores)
    assert np.array_equal(found.sizes, eligible.sum(1))
    assert np.array_equal(found.places, best[eligible])
    assert np.array_equal(found.weights, best_scores[eligible])


def test_the_matrix_of_scores_is_never_whole():
    queries, vectors = (np.random.default_rng(0).standard_normal((count, 8), np.float32) for count in (4000, 50_000))
    top_k(queries[:300], vectors, 10, Allowed.anything(300))
    tracemalloc.start()
    top_k(queries, vectors, 10, Allowed.anything(4000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 50_000 * 4 / 10


@given(st.integers(1, 60), st.integers(1, 12), st.booleans(), st.integers(0, 999))
def test_lists_by_one_value_are_those_of_a_full_search(rows, k, filtered, seed):
    random = np.random.default_rng(seed)
    values, sizes = random.integers(8, size=rows).astype(np.float32), random.integers(9, size=5)
    banned = Bags.sized(sizes, random.integers(rows, size=sizes.sum()), np.ones(sizes.sum(), np.float32))
    allowed = Allowed(banned, Eligible(random.random(rows) < 0.6) if filtered else None)
    ours, full = top_by_value(values, k, allowed), top_k(np.ones((5, 1), np.float32), values[:, None], k, allowed)
    np.testing.assert_equal(vars(ours), vars(full))
