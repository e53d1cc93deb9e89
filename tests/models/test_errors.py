import pandas as pd
import pytest

import hopsage
from hopsage import HopsageError


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hiden": 8}, "Unknown setting 'hiden'. Did you mean 'hidden'"),
        ({"seed": 1}, "Did you mean 'random_state'"),
        ({"hidden": 0}, "hidden cannot be 0"),
        ({"loss": "hinge"}, "'softmax', 'margin' or 'logistic'"),
        ({"preset": "best"}, "'default' or 'paper'"),
        ({"fanouts": [10, -1]}, "fanouts cannot be"),
        ({"restart": float("nan")}, "restart cannot be nan"),
        ({"max_steps": 0}, "max_steps cannot be 0"),
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_at_once(settings, message):
    with pytest.raises(HopsageError, match=message):
        hopsage.Recommender(**settings)


ROWS = pd.DataFrame({"user_id": [1, 1, 2], "item_id": [1, 2, 2]})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"table": "no-such-file.csv"}, "no-such-file.csv"),
        ({"table": ROWS[:0]}, "empty"),
        ({"table": ROWS.to_numpy()}, "Expected a path"),
        ({"table": ROWS.rename(columns={"user_id": "who"})}, "'who'.*user_col"),
        ({"table": ROWS.assign(weight=0)}, "No row can be used"),
        ({"table": ROWS.assign(user_id=[1, 2, 3])}, "No user has two different items"),
        ({"time_col": "when"}, "'when'"),
        ({"items": pd.DataFrame({"item_id": ["x", "y"]})}, "shares no id"),
        ({"items": pd.DataFrame({"item_id": [1, 1], "price": [1, 2]})}, "one row for each id"),
        ({"items": pd.DataFrame({"item_id": [1], "price": [1]}), "ignore": "cost"}, "'cost'.*'price'"),
        ({"callback": "print"}, "callback"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fit_says_what_is_wrong(fit, given, message):
    with pytest.raises(HopsageError, match=message):
        fit(**given)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be a whole number"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"method": "magic"}, "Unknown method 'magic'.*popular"),
        ({"top": 3}, "Unknown option 'top'"),
        ({"unknown": "ignore"}, "'error' or 'skip'"),
        ({"where": {"colour": "red"}}, "'colour'.*'department'"),
        ({"where": {"price": "cheap"}}, "by a number, not 'cheap'"),
        ({"where": "department=wool"}, "where must map columns"),
        ({"where": pd.Series([True, False])}, "where must map columns"),
        ({"among": ROWS}, "one column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_query_says_what_is_wrong(model, options, message):
    with pytest.raises(HopsageError, match=message):
        model.recommend([0], **options)


def test_a_column_of_vectors_cannot_be_filtered_by(fit):
    model = fit(ROWS, pd.DataFrame({"item_id": [1, 2], "look": [[0.5, 0.1], [0.2, 0.3]]}))
    with pytest.raises(HopsageError, match="'look'"):
        model.recommend(where={"look": 0.5})


def test_only_items_and_users_have_embeddings(model):
    with pytest.raises(HopsageError, match="'items' and of 'users'"):
        model.embeddings("shops")


def test_an_untrained_model_says_to_call_fit(tmp_path):
    model = hopsage.Recommender()
    for call in model.recommend, model.similar_items, model.embeddings, lambda: model.save(tmp_path / "model"):
        with pytest.raises(HopsageError, match="Call fit"):
            call()
    assert not list(tmp_path.iterdir())


def test_a_fit_that_fails_or_is_interrupted_keeps_what_was_learned(fit, interactions):
    def interrupt(_):
        raise KeyboardInterrupt

    model = fit()
    before = model.recommend()
    with pytest.raises(HopsageError):
        model.fit(ROWS[:0])
    with pytest.raises(KeyboardInterrupt):
        model.fit(ROWS, callback=interrupt)
    assert model.recommend().equals(before)
    assert model.fit(interactions).recommend().equals(before)
