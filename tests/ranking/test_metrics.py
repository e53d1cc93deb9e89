import numpy as np
import pytest

from hopsage.ranking.metrics import ndcg
from hopsage.sampling.block import Bags


def test_ndcg_discounts_by_rank_and_divides_by_the_best_possible():
    lists = Bags.sized(np.array([3, 3, 0]), np.array([4, 5, 6, 1, 2, 3]), np.ones(6, np.float32))
    truth = Bags.sized(np.array([1, 2, 1]), np.array([4, 3, 9, 4]), np.ones(4, np.float32))
    assert ndcg(lists, truth, 3) == pytest.approx((1 + 0.5 / (1 + 1 / np.log2(3)) + 0) / 3)
