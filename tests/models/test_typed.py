"""Graphs with several types of node and several relations."""

import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage import Graph, HopsageError
from hopsage.nn.aggregators import AGGREGATORS
from hopsage.ranking.metrics import auc

LIKES, HATES = ("person", "likes", "film"), ("person", "hates", "film")
LEARN = {"max_steps": 120, "dropout": 0.1}


@pytest.fixture(scope="module")
def tables():
    """Everyone likes three films of one genre and hates three of the other. Their label is the one that they like."""
    random, people = np.random.default_rng(0), np.arange(300).repeat(3)
    edges = {
        key: pd.DataFrame({"person_id": people, "film_id": 2 * random.integers(30, size=900) + (people + side) % 2})
        for side, key in enumerate((LIKES, HATES))
    }
    nodes = {
        "person": pd.DataFrame({"person_id": range(300), "age": random.random(300), "label": np.arange(300) % 2}),
        "film": pd.DataFrame({"film_id": range(60), "genre": ["horror", "comedy"] * 30, "age": random.random(60)}),
    }
    return edges, nodes


@pytest.fixture(scope="module")
def graph(tables):
    return Graph.from_tables(*tables)


@pytest.fixture(scope="module")
def classifier(train, graph):
    return train(hopsage.NodeClassifier, graph, "label", precision="fp32", **LEARN)


def accuracy(model):
    found = model.predict()
    return (found["label"] == found["node_id"] % 2).mean()


def test_one_id_in_two_types_is_two_nodes(graph):
    assert repr(graph) == "Graph(300 persons, 60 films, 1,800 edges)"
    assert graph.rows([17], "person") != graph.rows([17], "film")


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "dropout": 0}, {"aggregator": "max-pool"}])
def test_a_label_that_only_the_relation_tells_is_learned(train, graph, settings):
    assert accuracy(train(hopsage.NodeClassifier, graph, "label", **LEARN | {"fanouts": (6,)} | settings)) > 0.97


@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_one_node_gets_the_answer_of_a_whole_pass(train, tables, graph, aggregator):
    model = train(hopsage.NodeClassifier, graph, "label", aggregator=aggregator, precision="fp32")
    one = model.predict_proba([7], graph=Graph.from_tables(*tables))
    np.testing.assert_allclose(one[1], model.predict_proba([7])[1], atol=1e-5)


def test_another_graph_may_list_its_types_and_relations_in_any_order(classifier, tables):
    other = Graph.from_tables(*(dict(reversed(part.items())) for part in tables))
    np.testing.assert_allclose(classifier.predict_proba(graph=other)[1], classifier.predict_proba()[1], atol=1e-5)


def test_a_new_node_is_scored_without_being_stored(classifier):
    before = classifier.predict()
    rows = {"likes": [{"person_id": "new", "film_id": 1}], HATES: [{"person_id": "new", "film_id": 2}]}
    assert classifier.predict(["new"], edges=rows, nodes=[{"person_id": "new", "age": 0.5}])["label"].tolist() == [1]
    assert classifier.predict().equals(before)
    with pytest.raises(HopsageError, match="Unknown person 'new'"):
        classifier.predict(["new"])


@pytest.mark.parametrize("values", [[10.0, 1000.0], ["cash", "card"]])
def test_a_column_of_the_edges_is_a_feature_of_their_messages(train, values):
    source = np.arange(200).repeat(2)
    edges = pd.DataFrame({"source": source, "target": 200 + np.arange(400) % 7, "paid": np.array(values)[source % 2]})
    nodes = pd.DataFrame({"node_id": range(200), "label": np.arange(200) % 2})
    found = train(hopsage.NodeClassifier, Graph.from_tables(edges, nodes), "label", **LEARN).predict(range(200))
    assert (found["label"] == nodes["label"]).all()


def test_the_label_is_no_feature_of_an_edge_or_of_another_type(train, tables):
    edges, nodes = tables
    leaky = {LIKES: edges[LIKES].assign(Label=edges[LIKES]["person_id"] % 2)}
    graph = Graph.from_tables(leaky, nodes | {"film": nodes["film"].assign(label=np.arange(60) % 2)})
    with pytest.raises(HopsageError, match="node_type"):
        hopsage.NodeClassifier().fit(graph, "label")
    model = hopsage.NodeClassifier(max_steps=1, verbose=False).fit(graph, "label", node_type="person")
    assert not model.trained.schema.has_edge_features
    assert list(model.trained.schema.nodes["film"].kinds) == ["genre", "age"]


def test_a_table_of_both_nodes_and_edges_gives_its_columns_to_the_nodes(train, tmp_path):
    table = pd.DataFrame({"id": range(50), "shop": np.arange(50) % 5, "sum": range(50), "label": np.arange(50) % 2})
    table.to_csv(path := tmp_path / "sales.csv", index=False)
    graph = Graph.from_tables({("sale", "at", "shop"): path}, {"sale": str(path)})
    schema = train(hopsage.NodeClassifier, graph, "label").trained.schema
    assert (list(schema.nodes["sale"].kinds), schema.has_edge_features) == (["sum"], False)


def test_links_are_of_the_right_types_and_tell_the_relations_apart(train, tables, graph):
    model = train(hopsage.LinkPredictor, graph, hidden=64, fanouts=(9, 9), max_steps=80, ignore="label")
    for side, key in enumerate((LIKES, HATES)):
        found = model.propose(k=5, relation=key[1])
        assert len(found) == 1500 and found["target"].max() < 60
        assert ((found["source"] + side) % 2 == found["target"] % 2).mean() > 0.9
        assert found.merge(tables[0][key].set_axis(["source", "target"], axis=1)).empty
    pairs = pd.DataFrame({"person_id": np.arange(300), "film_id": np.arange(300) // 5})
    scores = model.predict(pairs, relation=LIKES)["score"].to_numpy()
    assert auc(scores, (pairs.sum(axis=1) % 2 == 0).to_numpy()) > 0.9
    with pytest.raises(HopsageError, match="Say which relation"):
        model.propose()


def test_negatives_are_of_their_targets_type(train, graph, monkeypatch):
    from hopsage.training.ranking_batch import Round

    batch, seen = Round.batch, []

    def spied(self, queries, targets, related, node_type):
        drawn = self._negatives[node_type].draw(np.random.default_rng(0))[0]
        seen.append({*(drawn >= 300), *(targets.places[targets.weights > 1e-3] >= 300)})
        return batch(self, queries, targets, related, node_type=node_type)

    monkeypatch.setattr(Round, "batch", spied)
    for kind in hopsage.LinkPredictor, hopsage.NodeEmbedder:
        train(kind, graph, max_steps=12)
    assert {frozenset(types) for types in seen} == {frozenset([True]), frozenset([False])}


def test_vectors_name_their_type_and_are_saved_whole(train, graph, tmp_path):
    train(hopsage.NodeEmbedder, graph).save(tmp_path / "model")
    model = hopsage.load(tmp_path / "model")
    everyone, one = model.embeddings(), model.embeddings([17], node_type="film")
    assert everyone["node_type"].value_counts().to_dict() == {"person": 300, "film": 60}
    assert np.array_equal(one["vector"][0], everyone["vector"][317])
    with pytest.raises(HopsageError, match="which type"):
        model.embeddings([17])


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "words"),
    [
        ({"likes": [(1, 2)]}, None, {}, "source type, relation, target type"),
        ({LIKES: [(1, 2)]}, {"flim": [{"id": 2}]}, {}, "'flim'"),
        ({LIKES: [(1, 2)]}, [{"id": 2}], {}, "type: table"),
        ({LIKES: [(1, 2)]}, None, {"time_col": "when"}, "No table has the column 'when'"),
        ([(1, 2)], {"film": [{"id": 2}]}, {}, "relation"),
    ],
)
def test_a_graph_that_is_described_wrongly_is_refused(edges, nodes, options, words):
    with pytest.raises(HopsageError, match=words):
        Graph.from_tables(edges, nodes, **options)
