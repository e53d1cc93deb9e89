import numpy as np
import pandas as pd
import pytest

import hopsage
from hopsage import Graph, HopsageError
from hopsage.models.learning.labels import read_answers


@pytest.fixture(scope="module")
def graph():
    """Ten rings, each of the nodes 0 to 19."""
    rings, ids = np.arange(10).repeat(20), np.tile(np.arange(20), 10)
    nodes = pd.DataFrame(
        {"ring": rings, "id": ids, "x": np.sin(ids), "go_a": ids % 2, "go_b": ids % 3 // 2, "gone": ids}
    )
    edges = pd.DataFrame({"ring": rings.astype(float), "source": ids, "target": (ids + 1) % 20})
    return Graph.from_tables(edges, nodes, graph_col="ring")


def test_ids_that_repeat_between_graphs_are_different_nodes(train, graph):
    model = train(hopsage.NodeClassifier, graph, "go_a")
    assert repr(graph) == "Graph(200 nodes, 200 edges)"
    assert model.predict([(3, 17), ("4", "17")])[["ring", "node_id"]].to_numpy().tolist() == [[3, 17], [4, 17]]
    with pytest.raises(HopsageError, match="which graph"):
        model.predict([17])


@pytest.mark.parametrize("labels", ["go_*", ["go_a", "go_b"], ["GO_?"]])
def test_validation_holds_out_whole_graphs_and_labels_may_be_a_pattern(graph, labels):
    answers = read_answers(graph, labels, None, None, 0)
    assert (answers.columns, answers.labels.measure) == (["go_a", "go_b"], "micro-F1")
    assert len(answers.labels.valid) == 40 and len(set(answers.labels.valid // 20)) == 2


def test_links_stay_within_a_graph(train, graph):
    model = train(hopsage.LinkPredictor, graph)
    found = model.propose(k=50)
    assert found.groupby(["ring", "source"]).size().tolist() == [17] * 200
    pair = model.predict(found[["ring", "source", "target"]][:1])
    assert pair["score"][0] == pytest.approx(found["score"][0])


def test_a_whole_graph_can_be_added(train, graph):
    model = train(hopsage.NodeEmbedder, graph).update(edges=[{"ring": "new", "source": 0, "target": 1}])
    assert model.embeddings()["ring"].value_counts()["new"] == 2
