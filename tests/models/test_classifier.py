import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

from hopsage import Graph, HopsageError, NodeClassifier

CLASS = np.arange(300) % 3
WORDS = np.array(["x", "y", "z"])[CLASS]
FLAGS = pd.DataFrame({"p": CLASS < 2, "q": CLASS > 0})
LISTS = [["p"], ["p", "q"], ["q"]] * 100
TEST = np.arange(300) % 4 == 2
LEARN = {"max_steps": 40, "learning_rate": 0.02, "dropout": 0.1}


@pytest.fixture(scope="module")
def tables(communities):
    return communities()


@pytest.fixture(scope="module")
def classify(train, tables):
    """Trains with some of the node columns replaced."""

    def classify(labels="label", split="split", settings=None, **columns):
        return train(
            NodeClassifier, Graph.from_tables(tables[0], tables[1].assign(**columns)), labels, split, **settings or {}
        )

    return classify


@pytest.fixture(scope="module")
def model(classify):
    return classify(settings=LEARN)


def test_neighbours_beat_features_alone(classify, model):
    alone = classify(settings=LEARN | {"fanouts": ()})
    assert np.mean(alone.predict()["label"][TEST] == WORDS[TEST]) < 0.8
    assert np.mean(model.predict()["label"][TEST] == WORDS[TEST]) > 0.85


def test_predict_names_the_most_probable_label(model):
    said, chances = model.predict(["n5", "n0"]), model.predict_proba(["n5", "n0"]).set_index("node_id")
    assert (list(said), list(chances), model.classes) == (["node_id", "label", "probability"], [*"xyz"], [*"xyz"])
    assert said.to_numpy().tolist() == [[node, row.idxmax(), row.max()] for node, row in chances.iterrows()]
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-6)


def test_an_unseen_graph_is_labelled_without_its_labels(model, communities):
    edges, nodes = communities(seed=1, prefix="m")
    said = model.predict(graph=Graph.from_tables(edges, nodes.drop(columns=["label", "split"])))
    assert np.mean(said["label"] == WORDS) > 0.85
    assert model.predict(graph=Graph.from_tables(edges, nodes.assign(label="x"))).equals(said)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (WORDS, ["x", "y", "z"]),
        (list(WORDS), ["x", "y", "z"]),
        (pd.Categorical(WORDS), ["x", "y", "z"]),
        ({f"n{row}": WORDS[row] for row in reversed(range(300))}, ["x", "y", "z"]),
        (10 * CLASS - 1, [-1, 9, 19]),
        (CLASS.astype(np.float16), [0, 1, 2]),
        (CLASS.astype(str), [0, 1, 2]),
        (torch.tensor(CLASS)[:, None], [0, 1, 2]),
    ],
    ids=["array", "list", "categorical", "dict", "integers", "floats", "digits", "tensor"],
)
def test_labels_in_any_form_train_the_same_model(classify, labels, classes):
    found = classify(labels, label=None)
    assert [(type(one), one) for one in found.classes] == [(type(one), one) for one in classes]
    np.testing.assert_array_equal(found.predict_proba().iloc[:, 1:], classify().predict_proba().iloc[:, 1:])


def test_true_and_false_come_back_as_such_and_are_judged_by_auc(classify, capsys):
    said = classify(label=CLASS == 0, settings=LEARN | {"verbose": True}).predict()["label"]
    assert said.dtype == bool
    assert np.mean(said == (CLASS == 0)) > 0.85
    assert "validation AUC" in capsys.readouterr().err


def test_a_node_with_several_labels_gets_a_row_for_each(classify):
    model = classify(label=LISTS, settings=LEARN)
    said = model.predict().groupby("node_id")["label"].agg(list)
    assert np.mean([said.get(f"n{row}") == LISTS[row] for row in np.flatnonzero(TEST)]) > 0.8
    assert len(model.predict()) == (model.predict_proba()[["p", "q"]] >= 0.5).sum().sum()


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (["p", "q"], {"p": FLAGS["p"].astype(int), "q": FLAGS["q"].map({True: "Yes", False: "no"})}),
        ("label", {"label": ["|".join(labels) for labels in LISTS]}),
        ("label", {"label": list(map(str, LISTS))}),
        ("label", {"label": FLAGS.to_numpy(int).tolist()}),
        (FLAGS, {}),
        (pl.from_pandas(FLAGS), {}),
        (FLAGS.to_numpy(float), {}),
        (FLAGS.to_numpy(int).tolist(), {}),
    ],
    ids=["columns", "bars", "written lists", "multi-hot column", "pandas", "polars", "matrix", "nested lists"],
)
def test_several_labels_in_any_form_train_the_same_model(classify, labels, columns):
    found, wanted = classify(labels, **{"label": None} | columns), classify(label=LISTS)
    np.testing.assert_array_equal(found.predict_proba().iloc[:, 1:], wanted.predict_proba().iloc[:, 1:])


@pytest.mark.parametrize("labels", [WORDS, CLASS.astype(float), LISTS], ids=["text", "numbers", "lists"])
def test_a_null_label_is_no_label(classify, labels):
    hidden = np.arange(300) % 5 == 0
    nulled = classify(label=pd.Series(labels).mask(hidden))
    unread = classify(
        label=labels, **{"part": lambda nodes: nodes["split"].mask(hidden)}, split="part", settings={"ignore": "split"}
    )
    assert nulled.predict_proba().equals(unread.predict_proba())


@pytest.mark.parametrize("labels", [WORDS, LISTS], ids=["one", "several"])
@pytest.mark.parametrize("junk", ["other", "a|b", None])
def test_labels_outside_train_and_valid_are_never_read(classify, labels, junk):
    junk = [junk] if labels is LISTS else junk
    spoiled = [junk if test else label for label, test in zip(labels, TEST, strict=True)]
    stopping = {"max_steps": None, "epochs": 1}
    found, wanted = (classify(label=column, settings=stopping) for column in (spoiled, labels))
    assert found.predict_proba().equals(wanted.predict_proba())


@pytest.mark.parametrize(
    "given",
    [
        lambda nodes: ("Label", "SPLIT"),
        lambda nodes: (nodes["label"], nodes["split"]),
        lambda nodes: (nodes["label"].map({"x": 0, "y": 1, "z": 2}), "split"),
        lambda nodes: (nodes["label"].mask(TEST).to_numpy(), nodes["split"].tolist()),
    ],
    ids=["names", "series", "recoded series", "arrays"],
)
def test_labels_and_split_are_never_features(classify, tables, given, capsys):
    model = classify(*given(tables[1]), settings={"verbose": True})
    lines = capsys.readouterr().err.splitlines()
    assert "  features: a (number), b (number), c (number), colour (category)" in lines
    assert "  unused: label (labels or split), split (labels or split)" in lines
    np.testing.assert_array_equal(model.predict_proba().iloc[:, 1:], classify().predict_proba().iloc[:, 1:])


def test_a_label_that_no_node_has_costs_no_features(classify):
    assert len(classify(FLAGS.assign(r=None), label=None).trained.schema.nodes["node"].kinds) == 4


def test_the_only_member_of_a_class_is_trained_on(classify):
    settings = LEARN | {"max_steps": 150, "dropout": 0, "ignore": "split"}
    model = classify(split=None, label=["rare", *WORDS[1:30], *[None] * 270], settings=settings)
    assert model.predict("n0")["label"].tolist() == ["rare"]


def test_two_labelled_nodes_are_enough(classify, capsys):
    model = classify(
        split=None, label=["x", "y", *[None] * 298], settings={"verbose": True, "max_steps": None, "epochs": 3}
    )
    assert model.predict(["n0", "n1"])["label"].tolist() == ["x", "y"]
    assert "too little data to validate on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "split", "words"),
    [
        ("species", None, "no column 'species'.*'label'"),
        ("label", "fold", "no column 'fold'"),
        ("label", "colour", "says 'train'"),
        ("label", TEST, "says 'train'"),
        ("a", None, "measurement"),
        (["0.5", "1.25"] * 150, None, "measurement"),
        (CLASS * 1e30, None, "measurement"),
        (["x"] * 300, None, "Every training label is 'x'"),
        (np.zeros((300, 2)), None, "Every training label is 0"),
        ([None] * 300, None, "No node to train on has a label"),
        (["label", "colour"], None, "0 or 1"),
        (CLASS[1:], None, "each of the 300 nodes"),
        (None, None, "each of the 300 nodes"),
        (np.zeros((300, 2, 2)), None, "text or a whole number"),
        ({"nobody": "x"}, None, "Unknown node 'nobody'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_labels_are_explained(classify, labels, split, words):
    with pytest.raises(HopsageError, match=words):
        classify(labels, split)


def test_ids_may_be_a_tensor(train):
    model = train(NodeClassifier, Graph.from_arrays([0, 1], [1, 2]))
    assert model.predict(torch.tensor([2, 0]))["node_id"].tolist() == [2, 0]


def test_a_label_is_one_class_however_its_accent_is_stored(classify):
    model = classify(label=["caf\u00e9", "tea", "cafe\u0301"] * 100)
    assert list(model.predict_proba()) == ["node_id", "caf\u00e9", "tea"]


@pytest.mark.parametrize("other", ["Spam", "spam.", "\uff53pam", "eggs"])
def test_labels_that_look_alike_stay_apart_with_a_warning(classify, capsys, other):
    model = classify(label=["spam", "ham", other] * 100)
    assert set(model.predict_proba()) == {"node_id", "spam", "ham", other}
    assert ("spell them alike" in capsys.readouterr().err) == (other != "eggs")
