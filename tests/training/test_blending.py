import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage.ranking.signals import SIGNALS
from hopsage.training.blending import fit_scorer
from hopsage.training.lessons import Lessons


def test_the_scorer_learns_a_rule_that_no_weighted_sum_follows():
    random = np.random.default_rng(0)
    signals = random.standard_normal((9000, 8, len(SIGNALS)), np.float32) * 5 + 3
    best = np.abs(signals[..., 1] - 3).argmax(1)
    lessons = Lessons(signals[:8000], np.ones((8000, 8), bool), np.eye(8, dtype=np.float32)[best[:8000]])
    scorer = fit_scorer(lessons, random)
    assert np.mean(scorer(signals[8000:]).argmax(1) == best[8000:]) > 0.8
    assert scorer.contributions(signals[0, 0]).sum() == pytest.approx(scorer(signals[0, 0]), abs=1e-3)


def test_the_blend_validates_at_chance_on_random_data(capsys):
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"user_id": np.repeat(range(6000), 5), "item_id": random.integers(300, size=30_000)})
    noise = pd.concat([noise, noise]).assign(time=random.integers(1.6e9, 1.7e9, 60_000))
    hopsage.Recommender(hidden=32, max_steps=60).fit(noise)
    figure = float(capsys.readouterr().err.partition("blend ")[2][:6])
    assert figure < 2 * (1 / np.log2(np.arange(20) + 2)).sum() / 296
