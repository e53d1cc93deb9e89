"""The contract that every model of a plain graph keeps."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage import Graph, HopsageError, LinkPredictor, NodeClassifier, NodeEmbedder

KINDS = [NodeClassifier, NodeEmbedder, LinkPredictor]
NOISE = np.random.default_rng(0).standard_normal((40, 3))
RING = np.arange(40), (np.arange(40) + 1) % 40
AWKWARD = {
    "one edge": lambda: Graph.from_arrays([0], [1]),
    "isolated nodes and no features": lambda: Graph.from_arrays(*RING, nodes=60),
    "a hub of dead ends": lambda: Graph.from_arrays([0] * 2000, range(1, 2001), directed=True),
    "self-loops and repeats": lambda: Graph.from_arrays([*range(40)] * 3, [*range(40), *RING[1], *RING[1]], NOISE),
    "complete": lambda: Graph.from_arrays(*np.triu_indices(8, 1)),
    "features all zero": lambda: Graph.from_arrays(*RING, 0 * NOISE),
    "wild features": lambda: Graph.from_arrays(
        *RING, np.select([NOISE > 1, NOISE < -1], [np.inf, np.nan], NOISE * 1e30)
    ),
    "wild weights": lambda: Graph.from_arrays(*RING, NOISE, weights=10.0 ** np.linspace(-30, 30, 40)),
}


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def tables(communities):
    edges, nodes = communities()
    return edges, nodes.drop(columns=["label", "split"])


@pytest.fixture(scope="module")
def graph(tables):
    return Graph.from_tables(*tables)


@pytest.fixture(scope="module")
def model(train, kind, graph):
    return train(kind, graph, max_steps=60)


def matrix(model, *ids, **where):
    return np.stack(model.embeddings(*ids, **where)["vector"])


def answers(model, **where):
    """The numbers in everything that a model can say."""
    found = [matrix(model, **where).ravel()]
    if isinstance(model, NodeClassifier):
        found.append(model.predict_proba(**where).iloc[:, 1:].to_numpy().ravel())
    if isinstance(model, LinkPredictor):
        first, second = model.embeddings(**where)["node_id"][:2]
        found += [model.predict([(first, second)], **where)["score"], model.propose(k=1, **where)["score"]]
    return np.concatenate(found)


def nearest_is_kin(vectors):
    similar = vectors @ vectors.T - 9 * np.eye(len(vectors))
    return np.mean(similar.argmax(1) % 3 == np.arange(len(vectors)) % 3)


def test_vectors_have_length_1_and_gather_the_communities(model):
    vectors = matrix(model)
    assert vectors.shape == (300, 16)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert nearest_is_kin(vectors) > 0.8


def test_the_seed_alone_decides_the_answers(train, kind, graph):
    first = answers(train(kind, graph))
    np.testing.assert_array_equal(answers(train(kind, graph)), first)
    assert not np.allclose(answers(train(kind, graph, random_state=1)), first, atol=0.01)


def test_a_loaded_model_gives_the_same_answers(model, tables, tmp_path):
    model.save(tmp_path)
    loaded, again = hopsage.load(tmp_path), Graph.from_tables(*tables)
    assert (type(loaded), loaded.settings) == (type(model), model.settings)
    np.testing.assert_array_equal(answers(loaded), answers(model))
    np.testing.assert_array_equal(answers(loaded, graph=again), answers(model, graph=again))


def test_loading_and_stored_answers_do_not_import_torch(train, graph, tmp_path):
    classifier, embedder, linker = models = [train(kind, graph) for kind in KINDS]
    for model in models:
        model.save(tmp_path / model.kind)
    script = """
import sys, hopsage
classifier, embedder, linker = map(hopsage.load, sys.argv[1:])
classifier.predict_proba(), linker.embeddings(), linker.predict([("n0", "n1")])
print(classifier.predict("n1").label[0], embedder.embeddings("n1").vector[0][0], linker.propose("n1").target[0])
print("torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *(tmp_path / m.kind for m in models)], text=True)
    wanted = classifier.predict("n1").label[0], matrix(embedder, "n1")[0, 0], linker.propose("n1").target[0], False
    assert printed.split() == list(map(str, wanted))


@pytest.mark.parametrize("ids", [["007", "7", "NA", "é ü"], [2**62 + 1, -5, 0, 17]], ids=["text", "integers"])
def test_ids_come_back_as_they_went_in(train, kind, ids):
    model = train(kind, Graph.from_tables(pd.DataFrame({"source": ids[:3], "target": ids[1:]})))
    assert model.embeddings()["node_id"].tolist() == ids
    assert model.embeddings([str(ids[3]), ids[0]])["node_id"].tolist() == [ids[3], ids[0]]


def test_an_unknown_node_is_named_or_skipped(model):
    with pytest.raises(HopsageError, match="Unknown node 'nobody'"):
        model.embeddings(["n1", "nobody"])
    assert model.embeddings(["nobody", "n1"], unknown="skip")["node_id"].tolist() == ["n1"]
    assert model.embeddings([]).shape == (0, 2)


def test_the_callback_sees_exactly_max_steps(train, kind, graph):
    seen = []
    train(kind, graph, callback=seen.append, max_steps=13, batch_size=32)
    assert [(progress.step, progress.examples) for progress in seen] == [(step, 32) for step in range(1, 14)]
    assert all(0 < progress.loss < 100 for progress in seen)


def test_fit_ends_with_its_validation_figure_beside_a_baseline(train, kind, graph, capsys):
    train(kind, graph, verbose=True, max_steps=None, epochs=6)
    out, err = capsys.readouterr()
    figures = re.search(r"validation .* (\d\.\d+), against (\d\.\d+) for a .*-only baseline", err.splitlines()[-1])
    assert out == ""
    assert all(0.5 < float(figure) <= 1 for figure in figures.groups())


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_graph_gives_finite_answers(train, kind, name, preset):
    model = train(kind, AWKWARD[name](), preset=preset)
    assert np.isfinite(answers(model)).all()
    np.testing.assert_allclose(np.linalg.norm(matrix(model), axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("kind", [NodeEmbedder, LinkPredictor])
def test_a_graph_with_no_link_to_learn_from_is_refused(train, kind):
    with pytest.raises(HopsageError, match="No edge joins two different nodes"):
        train(kind, Graph.from_arrays([0, 1], [0, 1]))


def test_a_table_in_place_of_a_graph_and_an_untrained_model_are_explained(train, kind, tables):
    with pytest.raises(HopsageError, match="from_tables"):
        train(kind, tables[0], *["label"] * (kind is NodeClassifier))
    with pytest.raises(HopsageError, match="Call fit first"):
        kind().embeddings()


def test_what_was_learned_carries_over_to_an_unseen_graph(model, communities):
    other = Graph.from_tables(*communities(seed=1, prefix="m"))
    assert model.embeddings(graph=other)["node_id"][:2].tolist() == ["m0", "m1"]
    assert nearest_is_kin(matrix(model, graph=other)) > 0.7


def test_the_order_of_rows_and_columns_and_extra_columns_change_nothing(model, tables):
    edges, nodes = tables
    shuffled = nodes.iloc[::-1, ::-1].assign(extra=1.5).rename(columns={"a": "A"})
    found = matrix(model, nodes["node_id"], graph=Graph.from_tables(edges[::-1], shuffled))
    np.testing.assert_allclose(found, matrix(model), atol=0.03)


def test_a_missing_column_and_a_new_category_count_as_empty(model, tables):
    edges, nodes = tables
    found = matrix(model, graph=Graph.from_tables(edges, nodes.drop(columns="a").assign(colour="mauve")))
    np.testing.assert_array_equal(
        found, matrix(model, graph=Graph.from_tables(edges, nodes.assign(a=None, colour=None)))
    )


def test_a_graph_unlike_the_training_graph_is_refused(train, kind, model, tables):
    edges, nodes = tables
    weighted = train(kind, Graph.from_tables(edges.assign(weight=2), nodes))
    for trained, other, words in [
        (model, Graph.from_tables(edges), "none of the model's features"),
        (model, Graph.from_tables(edges, nodes, directed=True), "directed=False"),
        (model, Graph.from_tables(edges, nodes.assign(a="tall")), "'tall' is not a number"),
        (weighted, Graph.from_tables(edges, nodes), "no weights"),
    ]:
        with pytest.raises(HopsageError, match=words):
            trained.embeddings(graph=other)


def test_without_features_a_node_is_known_by_its_id_in_any_graph(train, kind, tables):
    model, edges = train(kind, Graph.from_tables(tables[0])), tables[0][::-1]
    other = Graph.from_tables(pd.concat([pd.DataFrame({"source": ["new"], "target": ["newer"]}), edges]))
    np.testing.assert_allclose(matrix(model, model.embeddings()["node_id"], graph=other), matrix(model), atol=0.03)
    assert np.isfinite(answers(model, graph=other)).all()


def test_a_few_nodes_read_only_their_neighbourhoods(model, tables, communities):
    """Reading any node of the far island would be an error."""
    far_edges, far_nodes = communities(prefix="far")
    nodes = pd.concat([tables[1].astype({"a": str}), far_nodes.assign(a="unreadable")])
    other = Graph.from_tables(pd.concat([tables[0], far_edges]), nodes)
    np.testing.assert_allclose(matrix(model, ["n7", "n2", "n7"], graph=other), matrix(model)[[7, 2, 7]], atol=0.03)
    with pytest.raises(HopsageError, match="unreadable"):
        model.embeddings(graph=other)


def test_the_embedder_finishes_when_walks_never_leave_their_self_loops():
    graph = hopsage.Graph.from_arrays([0, 1, 0], [0, 1, 1], weights=[1e9, 1e9, 1])
    vectors = hopsage.NodeEmbedder(hidden=8, max_steps=3, verbose=False).fit(graph).embeddings()
    assert np.allclose(np.linalg.norm(np.stack(vectors["vector"]), axis=1), 1)


@pytest.mark.parametrize("model_class", [hopsage.NodeClassifier, hopsage.LinkPredictor])
def test_id_vectors_step_in_where_the_features_are_noise(model_class, tmp_path):
    random, group = np.random.default_rng(0), np.arange(900) % 6
    source = random.integers(900, size=7000)
    target = np.where(random.random(7000) < 0.9, source % 6 + 6 * random.integers(150, size=7000), source[::-1])
    graph = hopsage.Graph.from_arrays(source, target, features=random.normal(size=(900, 2)))
    model, split = model_class(hidden=32, epochs=15, verbose=False), np.repeat(["train", "valid", "test"], 300)
    model.fit(graph, group, split) if model.kind == "classifier" else model.fit(graph)
    model.save(tmp_path)
    model = hopsage.load(tmp_path).refresh()
    if model.kind == "classifier":
        assert (model.predict()["label"] == group)[600:].mean() > 0.9
    else:
        within, across = (model.predict([(n, n + step) for n in range(400)])["score"] for step in (6, 7))
        assert (within.values[:, None] > across.values).mean() > 0.9
