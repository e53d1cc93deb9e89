import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import hopsage
from hopsage import HopsageError
from hopsage.models.learning.labels import read_answers
from hopsage.ranking.metrics import average_precision


@pytest.fixture(scope="module")
def planted(train):
    """0.3% are 'fraud', which sorts before 'ok', by chances that are known."""
    random = np.random.default_rng(0)
    x = random.standard_normal((60_000, 2), np.float32)
    chances = 1 / (1 + np.exp(8.5 - 2.5 * x[:, 0]))
    labels = np.where(random.random(len(x)) < chances, "fraud", "ok")
    graph = hopsage.Graph.from_arrays([0], [1], x)
    return train(hopsage.NodeClassifier, graph, labels, fanouts=(), max_steps=150, dropout=0.1), chances


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1).filter(lambda rows: any(y for _, y in rows)))
def test_average_precision_is_scikit_learns(rows):
    scores, positive = map(np.array, zip(*rows, strict=True))
    expected = average_precision_score(positive, scores, sample_weight=np.where(positive, 1, 3))
    assert average_precision(scores, positive, 3) == pytest.approx(expected)


def test_probabilities_are_close_to_the_true_chances(planted):
    model, chances = planted
    found = model.predict_proba()["fraud"].to_numpy()
    assert model.trained.training["measure"] == "average precision"
    for band in chances >= 0, (chances > 0.01) & (chances < 0.1), chances > 0.1:
        assert 0.65 < found[band].mean() / chances[band].mean() < 1.5


@pytest.mark.parametrize("threshold", [0, 0.02, 0.5])
def test_the_threshold_is_on_the_rare_class(planted, threshold):
    model = planted[0]
    found, chances = model.predict(threshold=threshold), model.predict_proba()["fraud"]
    assert (found["label"] == "fraud").equals(chances >= threshold)
    np.testing.assert_allclose(found["probability"], np.where(chances >= threshold, chances, 1 - chances))


@pytest.mark.parametrize("threshold", [-1, 50, "high", float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(planted, threshold):
    with pytest.raises(HopsageError, match="from 0 to 1"):
        planted[0].predict(threshold=threshold)


def test_training_on_a_balanced_batch_keeps_the_meaning_of_a_threshold(planted):
    model = hopsage.NodeClassifier.restored(planted[0].trained)
    batch = hopsage.Graph.from_arrays([0], [1], np.ones((20, 2)))
    assert set(model.partial_fit(batch, ["fraud", "ok"] * 10, max_steps=1).predict(threshold=0)["label"]) == {"fraud"}


def test_a_larger_graph_holds_out_mostly_the_same_nodes():
    graphs = (hopsage.Graph.from_arrays([0], [1], nodes=count) for count in (1000, 1020))
    first, second = (read_answers(graph, graph.rows() % 2, None, None, 0).labels for graph in graphs)
    assert np.isin(second.valid, first.train).mean() < 0.05


def test_validation_with_none_of_the_rare_class_is_warned_of(train, capsys):
    graph = hopsage.Graph.from_arrays([0], [1], np.arange(200.0))
    train(hopsage.NodeClassifier, graph, np.arange(200) < 5, np.where(np.arange(200) < 150, "train", "valid"))
    assert "unchecked" in capsys.readouterr().err
