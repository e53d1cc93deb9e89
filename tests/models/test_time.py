"""Nodes are judged from the graph as it stood at their own times."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hopsage
from hopsage import Graph, HopsageError
from hopsage.adjacency.edges import Edges
from hopsage.adjacency.lists import Adjacency
from hopsage.models.living.carrying import carry_over
from hopsage.sampling.neighborhoods import Clock, Neighborhoods
from hopsage.sampling.pairs import Pairs
from hopsage.sampling.samplers import Draws

COUNT = 1200


def tables(delay):
    """Each case is joined to a hub that tells its label, `delay` after its own time; and to another hub before it."""
    random, cases = np.random.default_rng(0), np.arange(COUNT)
    nodes = pd.DataFrame({"node_id": cases, "time": 1000 + 10 * cases, "label": random.integers(2, size=COUNT)})
    hubs = pd.DataFrame({"node_id": COUNT + np.arange(6), "kind": [1, 0, 0.5, 0.5, 0.5, 0.5]})
    telling = pd.DataFrame({"source": cases, "target": COUNT + nodes["label"], "time": nodes["time"] + delay})
    idle = telling.assign(target=COUNT + random.integers(2, 6, size=COUNT), time=nodes["time"] - 5)
    edges = pd.concat([telling, idle]).assign(amount=random.random(2 * COUNT))
    return edges, pd.concat([nodes.assign(noise=random.random(COUNT)), hubs])


def future(edges, nodes, after):
    random = np.random.default_rng(1)
    more = pd.DataFrame(
        {"source": random.integers(COUNT + 40, size=900), "target": random.integers(COUNT + 6, size=900)}
    )
    more = more.assign(time=after + 1 + random.integers(500, size=900), amount=50.0)
    return pd.concat([more, edges]), nodes, more


@given(
    st.lists(st.tuples(*[st.integers(0, 7)] * 3), min_size=1, max_size=40),
    st.lists(st.integers(0, 7), min_size=8, max_size=8),
)
def test_every_hop_keeps_to_the_time_of_the_row_that_was_asked_for(rows, moments):
    source, target, time = np.array(rows).T.copy()
    moments, lists = np.array(moments), Adjacency.build(Edges(source, target, time), 8)
    sampled = Neighborhoods(lists, Draws(replace=False), [99] * 3, clock=Clock(time, moments.__getitem__))
    blocks = sampled.blocks(np.arange(8))
    walks = np.eye(8)[blocks[0].sources]
    for block in blocks:
        picks, walks = walks[block.neighbors.places], np.zeros((len(block.rows), 8))
        np.add.at(walks, block.neighbors.owners, picks)
    for row in range(8):
        then = np.zeros((8, 8))
        np.add.at(then, (source[time <= moments[row]], target[time <= moments[row]]), 1)
        assert np.array_equal(walks[row], np.linalg.matrix_power(then + then.T - np.diag(then.diagonal()), 3)[row])


@pytest.mark.parametrize(("delay", "low", "high"), [(0, 0.98, 1), (1, 0.38, 0.62)])
def test_only_edges_up_to_a_nodes_time_can_reveal_its_label(train, delay, low, high):
    model = train(hopsage.NodeClassifier, Graph.from_tables(*tables(delay)), "label", max_steps=60)
    assert low <= model.trained.training["figure"] <= high


@pytest.mark.parametrize("settings", [{}, {"id_vectors": True}, {"preset": "paper"}, {"form": "diffusion"}])
def test_edges_from_the_future_change_no_earlier_score(train, settings):
    edges, nodes = tables(0)
    model = train(hopsage.NodeClassifier, Graph.from_tables(edges, nodes), "label", **settings)
    early, (*whole, more) = range(600), future(edges, nodes, 1000 + 10 * 599)
    before = model.predict_proba(early)
    assert not model.predict_proba(range(600, COUNT), edges=more).equals(model.predict_proba(range(600, COUNT)))
    for after in (
        model.predict_proba(early, graph=Graph.from_tables(*whole)),
        model.predict_proba(early, edges=more),
        model.update(edges=more).refresh().predict_proba(early),
    ):
        np.testing.assert_allclose(after[1], before[1], atol=1e-6)


def test_nor_do_they_change_what_training_learns(train):
    edges, nodes = tables(0)
    graphs = Graph.from_tables(edges, nodes), Graph.from_tables(*future(edges, nodes, 10**6)[:2])
    first, second = (train(hopsage.NodeClassifier, graph, "label", max_steps=10) for graph in graphs)
    np.testing.assert_allclose(*(model.predict_proba(range(COUNT))[1] for model in (first, second)), atol=1e-6)


def test_nor_an_earlier_vector(train):
    edges, nodes = tables(0)
    model = train(hopsage.NodeEmbedder, Graph.from_tables(edges, nodes), ignore="label")
    after = model.embeddings(range(600), edges=future(edges, nodes, 7000)[2])
    np.testing.assert_allclose(np.stack(after["vector"]), np.stack(model.embeddings(range(600))["vector"]), atol=1e-6)


def test_validation_is_the_latest_period():
    from hopsage.models.learning.labels import read_answers

    labels = read_answers(Graph.from_tables(*tables(0)), "label", None, None, 0).labels
    assert labels.train.max() < labels.valid.min() and len(labels.valid) == 180


def test_an_edge_with_no_time_came_with_the_later_of_its_ends():
    people = pd.DataFrame({"id": [1, 2], "time": ["2024-01-01", "2024-03-01"]})
    graph = Graph.from_tables({("person", "knows", "person"): [(1, 2)]}, {"person": people})
    assert graph.edges.time.astype("datetime64[us]").tolist() == [pd.Timestamp("2024-03-01")]


def test_an_edge_from_both_ends_counts_once_whatever_comes_later():
    rows = pd.DataFrame([(1, 2, 5), (2, 1, 5), (2, 1, 6), (3, 1, 9)], columns=["source", "target", "time"])
    assert Graph.from_tables(rows).edges.time.tolist() == [5 * 10**6, 6 * 10**6, 9 * 10**6]


def test_links_are_validated_on_the_latest_new_pairs_and_nothing_as_late_is_seen():
    source, target = np.random.default_rng(0).integers(30, size=(2, 400))
    pairs = Pairs.of(Edges(source, target, np.arange(400)))
    hidden, asked = pairs.held_out(40, np.random.default_rng(0))
    assert hidden.tolist() == list(range(asked.min(), 400))
    assert len(set(pairs.pair_of[asked])) == 40 and not set(pairs.pair_of[asked]) & set(pairs.pair_of[: asked.min()])


def test_a_time_that_leaves_most_nodes_alone_is_warned_of_and_can_be_ignored(train, capsys):
    edges, nodes = tables(1)
    graph = Graph.from_tables(edges[:COUNT], nodes)
    train(hopsage.NodeClassifier, graph, "label")
    assert "most had no edges yet" in capsys.readouterr().err
    assert train(hopsage.NodeClassifier, graph, "label", ignore="time", max_steps=40).trained.training["figure"] > 0.98


def test_what_cannot_keep_to_the_past_is_refused(train):
    edges, nodes = tables(0)
    with pytest.raises(HopsageError, match="keep to the past"):
        train(hopsage.NodeClassifier, Graph.from_tables(edges, nodes), "label", sampler="walk")
    model = train(hopsage.NodeClassifier, Graph.from_tables(edges, nodes), "label")
    with pytest.raises(HopsageError, match="own time"):
        model.predict(graph=Graph.from_tables(edges.drop(columns="time"), nodes))


@pytest.fixture
def bank(train):
    """Payments, with times that count seconds from a start. The owners' table has no times."""
    ids = np.arange(60)
    payments = pd.DataFrame(
        {"payment_id": ids, "time": 10**6 * ids, "fee": ids % 7, "label": ids % 2, "shop_id": ids % 5}
    )
    owners = pd.DataFrame({"shop_id": range(5), "owner_id": [0, 0, 1, 1, 2]})
    shops = pd.DataFrame({"shop_id": range(5), "size": range(5)})

    def graph(payments, **more):
        edges = {("payment", "at", "shop"): payments, ("shop", "of", "owner"): owners}
        return Graph.from_tables(edges, {"payment": payments, **more})

    return train(hopsage.NodeClassifier, graph(payments, shop=shops), "label", precision="fp32"), payments, graph, shops


@pytest.mark.parametrize(("column", "time"), [("time", 20000101), ("timestamp", 40000.5), ("when", 7)])
def test_a_new_nodes_time_is_read_as_those_of_training_were(bank, column, time):
    row, named = [{"payment_id": 99, "shop_id": 1, column: time}], {"time_col": "when"} if column == "when" else {}
    graph = bank[0].update({"at": row}, {"payment": row}, **named).graph
    assert graph.nodes["payment"].times[-1] == graph.edges.time[-1] == time * 10**6


def test_an_edge_with_no_time_does_not_rewrite_the_past_of_known_nodes(bank):
    model, before = bank[0], bank[0].predict_proba()
    after = model.update({"at": [{"payment_id": 3, "shop_id": 0}]}).refresh().predict_proba()
    np.testing.assert_allclose(after[1], before[1], atol=1e-6)
    with pytest.raises(HopsageError, match="add it again"):
        model.update(nodes=[{"payment_id": 30, "time": 5}])


def test_training_some_more_keeps_what_its_graph_does_not_speak_of(bank):
    model, payments, graph, shops = bank
    today = payments[:20].assign(payment_id=range(60, 80), time=10**8 + np.arange(20))
    model.remove([2], node_type="owner").partial_fit(graph(today, shop=shops[:1]), "label", max_steps=2)
    assert model.graph.nodes["shop"].columns["size"].to_pylist() == [0, 1, 2, 3, 4]
    assert repr(model.graph) == "Graph(80 payments, 5 shops, 2 owners, 84 edges)"


def test_a_dict_that_names_no_time_keeps_the_nodes_own(bank):
    model = bank[0].update(nodes=[{"payment_id": 99, "time": 7}])
    model.update(nodes=[{"payment_id": 99, "fee": 1}, {"payment_id": 98, "time": 8}])
    assert model.graph.nodes["payment"].times[-2:].tolist() == [7 * 10**6, 8 * 10**6]


def test_a_successor_takes_over_a_new_nodes_time(bank):
    successor = copy.copy(bank[0])
    carry_over(successor, bank[0].update(nodes=[{"payment_id": 99, "time": 7, "fee": 1}]))
    assert successor.graph.nodes["payment"].times[-1] == 7 * 10**6


def test_rows_laid_over_a_graph_count_as_an_update_does_even_if_they_are_stored(train):
    edges, nodes = tables(0)
    model = train(hopsage.NodeClassifier, Graph.from_tables(edges, nodes), "label", precision="fp32")
    before, overlaid = model.predict_proba(range(9))[1], model.predict_proba(range(9), edges=edges[:9])[1]
    np.testing.assert_allclose(overlaid, model.update(edges=edges[:9]).predict_proba(range(9))[1], atol=1e-6)
    assert not np.allclose(overlaid, before, atol=1e-6)
