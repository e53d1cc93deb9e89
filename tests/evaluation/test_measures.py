import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hopsage.evaluation.intervals import Estimate
from hopsage.evaluation.measures import Spread, accuracy, coverage
from hopsage.sampling.block import Bags


def bags(rows, weights=None):
    places = np.concatenate(rows).astype(np.int64)
    return Bags.sized(
        [len(row) for row in rows],
        places,
        np.float32(np.ones(len(places)) if weights is None else np.concatenate(weights)),
    )


@given(st.integers(0, 999), st.sampled_from([2, 30, 10_000]), st.sampled_from([8, 150, 300]))
def test_measures_are_those_of_the_worst_order_that_the_scores_allow(seed, levels, depth):
    random, k = np.random.default_rng(seed), 5
    scores, truth = (
        random.integers(levels, size=(6, 250)),
        [random.choice(250, 1 + case * 9, False) for case in range(6)],
    )
    # The lists put right answers first among equals, as a lucky tie-break would.
    right = np.array([np.isin(np.arange(250), answers) for answers in truth])
    lists = np.lexsort((~right, -scores))[:, :depth]
    found = accuracy(bags(lists, np.take_along_axis(scores, lists, 1)), bags(truth), np.arange(6), k, depth)

    cases = []
    for line, wanted, listed in zip(scores, right, lists, strict=True):
        worst = np.lexsort((wanted, -line))
        certain = line[worst] > (line[listed[-1]] if depth <= 250 else -1)
        ranks = 1 + np.flatnonzero(wanted[worst] & certain)
        first, top = min(ranks, default=np.inf), ranks[ranks <= k]
        ideal = (1 / np.log2(2 + np.arange(min(k, wanted.sum())))).sum()
        cases.append(
            [
                first <= k,
                len(top) / wanted.sum(),
                (1 / np.log2(1 + top)).sum() / ideal,
                1 / first,
                1 / np.ceil(first / 100),
            ]
        )
    assert list(found) == ["hit rate", "recall", "NDCG", "MRR", "scaled MRR"]
    np.testing.assert_allclose([estimate.value for estimate in found.values()], np.mean(cases, 0), atol=1e-9)


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_the_interval_of_a_rate_is_wilsons(hits):
    found, expected = (
        Estimate.mean_of(np.float64(np.arange(40) < hits)),
        stats.binomtest(hits, 40).proportion_ci(method="wilson"),
    )
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_intervals_hold_the_true_mean_about_95_times_in_100():
    samples = np.random.default_rng(0).beta(0.2, 1.8, (1000, 200))
    assert 0.92 < np.mean([one.low <= 0.1 <= one.high for one in map(Estimate.mean_of, samples)]) < 0.98


def test_coverage_counts_the_top_k_within_a_group():
    found = coverage(bags([[0, 1, 2], [1, 7, 3], [0, 4, 5]]), np.arange(8) < 6, 2)
    assert found.low < found.value == 0.5 < found.high


def test_kurtosis_is_pearsons():
    cosines = np.tanh(np.random.default_rng(0).laplace(0.1, 0.2, 5000))
    found = Spread.of(cosines)
    assert (found.kurtosis, found.deviation) == pytest.approx((stats.kurtosis(cosines, fisher=False), cosines.std()))
    assert found.shares.sum() == pytest.approx(1)
