import numpy as np
import pyarrow as pa
from scipy.stats import rankdata, zscore

from hopsage.features.schema import FeatureSchema


def dense(fitted, later=None):
    return FeatureSchema.fit(pa.table({"x": fitted})).transform(pa.table({"x": later or fitted})).dense


def test_a_heavy_tailed_number_becomes_its_standardised_rank():
    values = np.r_[np.random.default_rng(0).lognormal(sigma=3, size=5000).round(1), 1e15]
    features = dense(values)
    np.testing.assert_allclose(features[:, 0], zscore(rankdata(values)), atol=0.02)
    np.testing.assert_allclose(features.std(axis=0), [1, 1], atol=0.01)


def test_a_linear_layer_can_pick_out_the_middle_of_the_range():
    values = np.arange(100)
    assert ((dense(values)[:, 1] < 0) == (abs(values - 49.5) < 25)).all()


def test_gaps_and_infinities_are_flagged():
    assert dense([0, 10, None, float("inf")]).tolist() == [[-1, 0], [1, 0], [0, 1], [0, 1]]


def test_one_value_among_many_blanks_is_a_flag():
    assert dense([1, None, None]).tolist() == [[0], [1], [1]]


def test_later_values_use_the_fitted_ranks():
    assert dense([0, 10], [-1e30, 2.5, 1e30, None]).tolist() == [[-1], [-0.5], [1], [0]]


def test_a_date_is_a_trend_and_a_season():
    features = dense(np.array(["2020-01-10", "2020-07-10", "2023-01-10"], "datetime64[us]"))
    assert features[0, 0] < features[1, 0] < features[2, 0]
    np.testing.assert_allclose(features[:, -2:] @ features[0, -2:], [2, -2, 2], atol=0.01)


def test_dates_within_a_year_have_no_season():
    assert dense(["2020-01-10", "2020-03-10"]).tolist() == [[-1], [1]]
