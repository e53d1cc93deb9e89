import numpy as np
import pandas as pd
import pytest

from hopsage import HopsageError

SOLD, UNSOLD = range(100), range(100, 120)
STEPS = {"default": 40, "paper": 100}


def on_taste(lists):
    """The share of rows that keep to the planted group. Chance is a quarter."""
    return (lists.iloc[:, 0] % 4 == lists["item_id"] % 4).mean()


@pytest.mark.parametrize("preset", STEPS)
@pytest.mark.parametrize("extra", ["nothing", "items", "time", "weight"])
def test_a_planted_taste_is_learned_where_popularity_fails(fit, interactions, items, preset, extra):
    random = np.random.default_rng(0)
    columns = {
        "time": random.integers(1.6e9, 1.7e9, len(interactions)),
        "weight": random.integers(1, 6, len(interactions)),
    }
    table = interactions.assign(**{extra: columns[extra]} if extra in columns else {})
    model = fit(table, items if extra == "items" else None, preset=preset, max_steps=STEPS[preset])
    assert on_taste(model.recommend(k=5, among=SOLD)) > 0.9
    assert on_taste(model.similar_items(SOLD, k=5, among=SOLD)) > 0.9
    assert on_taste(model.recommend(k=5, method="popular")) < 0.3


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "softmax"},
        {"loss": "margin"},
        {"loss": "logistic"},
        {"aggregator": "mean"},
        {"aggregator": "mean-pool"},
        {"aggregator": "importance"},
        {"sampler": "uniform"},
        {"sampler": "weighted"},
        {"sampler": "walk", "walk_length": 3, "restart": 0.5},
        {"precision": "fp32"},
        {"precision": "bf16"},
        {"fanouts": ()},
        {"fanouts": (5, 3, 2)},
        {"hard_negatives": 3, "max_steps": 80},
        {"negatives": 20, "batch_size": 64},
        {"hidden": 17},
    ],
    ids=str,
)
def test_every_recipe_learns(fit, interactions, settings):
    weighted = interactions.assign(weight=1 + interactions.index % 3)
    assert on_taste(fit(weighted, **{"max_steps": 40} | settings).recommend(k=5)) > 0.9


def feature(kind):
    random, group = np.random.default_rng(0), np.arange(120) % 4
    names = ["wool scarf", "steel kettle", "garden hose", "guitar strings"]
    return {
        "number": 10 * group + random.random(120),
        "category": [f"department{g}" for g in group],
        "tags": [f"for{g}|brand{random.integers(5)}" for g in group],
        "text": [f"A fine {names[g]} model {random.integers(10_000)}" for g in group],
        "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(400 * group + random.integers(30, size=120), "D"),
        "vector": list(np.eye(4)[group] + random.normal(0, 0.1, (120, 4))),
        "sparse vector": list(np.eye(64)[group] + np.eye(64)[random.integers(4, 64, 120)]),
    }[kind]


@pytest.mark.parametrize("kind", ["number", "category", "tags", "text", "date", "vector", "sparse vector"])
def test_each_column_type_places_items_that_have_never_sold(fit, kind, capsys):
    model = fit(items=pd.DataFrame({"item_id": range(120), "about": feature(kind)}), max_steps=60, verbose=True)
    assert f"about ({kind.removeprefix('sparse ')})" in capsys.readouterr().err
    assert on_taste(model.recommend(k=5, among=UNSOLD)) > 0.75
    assert on_taste(model.similar_items(SOLD, k=3, among=UNSOLD)) > 0.75
    assert on_taste(model.similar_items(UNSOLD, k=5, among=SOLD)) > 0.75


def test_times_teach_what_comes_next(fit):
    starts = np.random.default_rng(0).integers(60, size=400)
    rows = [(user, (start + n) % 60, 1_600_000_000 + 60 * n) for user, start in enumerate(starts) for n in range(6)]
    shuffled = pd.DataFrame(rows, columns=["user_id", "item_id", "time"]).sample(frac=1, random_state=0)
    model = fit(shuffled, hidden=32, max_steps=60)
    assert np.mean(model.recommend(range(400), k=1)["item_id"] == (starts + 6) % 60) > 0.9
    assert model.recommend_for([10, 11, 12], k=1)["item_id"].tolist() == [13]


@pytest.mark.parametrize("how", ["weights", "repeats"])
def test_the_heavier_items_of_a_history_decide_its_list(fit, interactions, how):
    rows = pd.DataFrame({"user_id": [1000, 1000, 1001, 1001], "item_id": [0, 1, 0, 1], "weight": [30, 1, 1, 30]})
    if how == "repeats":
        rows = rows.loc[rows.index.repeat(rows["weight"])].assign(weight=1)
    model = fit(pd.concat([interactions.assign(weight=1), rows]), max_steps=40)
    assert (model.recommend([1000, 1001], k=5)["item_id"] % 4).tolist() == [0] * 5 + [1] * 5


@pytest.mark.parametrize("preset", STEPS)
@pytest.mark.parametrize("repeated", [False, True])
def test_validation_stays_at_chance_on_random_data(fit, preset, repeated):
    random, figures = np.random.default_rng(0), []
    noise = pd.DataFrame({"user_id": np.repeat(range(1500), 10), "item_id": random.integers(400, size=15_000)})
    if repeated:
        noise = pd.concat([noise, noise]).assign(time=random.integers(1.6e9, 1.7e9, 30_000))
    fit(noise, None, lambda now: figures.append(now.validation), preset=preset, hidden=32, max_steps=100)
    chance = (1 / np.log2(np.arange(20) + 2)).sum() / 391
    assert 0.5 * chance < max(filter(None, figures)) < 1.6 * chance


def test_training_stops_by_itself_once_validation_levels_off(fit):
    seen = []
    model = fit(callback=seen.append, max_steps=None, epochs=200)
    assert seen[-1].epoch < 50
    assert seen[-1].validation > 0.25
    assert on_taste(model.recommend(k=5)) > 0.9


@pytest.mark.parametrize(("preset", "steps"), [("default", 1), ("default", 61), ("paper", 27)])
def test_the_callback_sees_each_of_exactly_max_steps(fit, preset, steps):
    seen = []
    model = fit(callback=seen.append, preset=preset, max_steps=steps, epochs=1, batch_size=64)
    assert [now.step for now in seen] == list(range(1, steps + 1))
    assert {now.examples for now in seen} == {64}
    assert all(0 < now.loss < 20 for now in seen)
    assert len(model.recommend([0])) == 20


def test_the_loss_falls(fit):
    losses = []
    fit(callback=lambda now: losses.append(now.loss), max_steps=40)
    assert np.mean(losses[-5:]) < 0.8 * losses[0]


@pytest.mark.parametrize("preset", STEPS)
def test_the_seed_alone_decides_the_lists(fit, items, preset):
    # Enough rows that the work is split between threads.
    random = np.random.default_rng(0)
    table = pd.DataFrame({"user_id": random.integers(2000, size=30_000), "item_id": random.integers(1500, size=30_000)})
    first, again, other = (
        fit(table, items, preset=preset, random_state=seed, threads=threads).recommend(k=5)
        for seed, threads in [(7, 1), (7, 4), (8, 1)]
    )
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert (first["item_id"] != other["item_id"]).mean() > 0.1


def test_metadata_and_ignored_columns_move_no_vector(fit, items, vectors):
    plain = vectors(fit(items=items))
    model = fit(items=items.assign(stock=items.index % 7, secret=items.index % 4), metadata="stock", ignore=["secret"])
    assert vectors(model).equals(plain)
    assert set(model.recommend([0], k=120, where={"stock": 6}, include_seen=True)["item_id"]) == set(range(6, 120, 7))


def test_a_setting_overrides_its_preset(fit):
    settings = fit(preset="paper", negatives=7).settings
    assert (settings.negatives, settings.loss, settings.aggregator) == (7, "margin", "importance")


def test_a_model_that_loses_to_popularity_says_so(fit, capsys):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"user_id": np.repeat(range(1000), 6), "item_id": random.zipf(1.3, 6000) % 300})
    fit(table, preset="paper", max_steps=1)
    assert "loses to popularity" in capsys.readouterr().err


def test_a_model_whose_vectors_have_collapsed_says_so(fit, items, capsys):
    fit(items=pd.DataFrame({"item_id": range(120), "rare": [1] + [0] * 119}), id_vectors=False, fanouts=())
    assert "collapsed" in capsys.readouterr().err
    fit(items=items, max_steps=40)
    assert capsys.readouterr().err == ""


def test_an_aggregator_with_weights_is_trained_and_so_cannot_come_late(fit):
    assert (fit().settings.form, fit(aggregator="max-pool").settings.form) == ("late", "linear")
    with pytest.raises(HopsageError, match="aggregator='mean'"):
        fit(preset="paper", form="late")


@pytest.mark.parametrize("seed", range(3))
def test_a_history_may_be_of_a_length_that_training_hardly_saw(fit, interactions, seed):
    model = fit(interactions[:-1], max_steps=40, random_state=seed)
    lists = pd.concat([model.recommend_for(range(1, 4 * length, 4), k=5) for length in (1, 2, 15)])
    assert np.mean(lists["item_id"] % 4 == 1) > 0.9
