"""Every way of choosing and pooling neighbours learns what only neighbours can tell."""

import numpy as np
import pytest

import hopsage
from hopsage import Graph, HopsageError, LinkPredictor, NodeClassifier, NodeEmbedder
from hopsage.parts import Bags

AGGREGATORS = ["mean", "sum", "gcn", "max", "max-pool", "mean-pool", "importance", "lstm"]
QUICK = {"max_steps": 30, "learning_rate": 0.03, "dropout": 0, "fanouts": (4,)}


def first_neighbors(adjacency, rows, fanout, key):
    offsets, neighbors, _ = adjacency.read(rows)
    bags = Bags(offsets, neighbors, np.ones(len(neighbors)))
    bags = bags.where(bags.ranks < fanout)
    return Bags(bags.offsets, bags.places, 1 / np.repeat(bags.sizes, bags.sizes))


SAMPLERS = {
    "uniform": {"sampler": "uniform", "replacement": False},
    "replacing": {"sampler": "uniform", "replacement": True},
    "weighted": {"sampler": "weighted"},
    **{f"{steps} walk": {"sampler": "walk", "walk_steps": steps} for steps in ("uniform", "weighted", "similar")},
    "own": {"sampler": first_neighbors},
}


def relay(hops, decoys=0):
    """Layers of 120 nodes, each pointing at the next. Only the last has telling features, and the first is asked.

    Each decoy is one more edge for each node, to any class, with a tiny weight.
    """
    random, rows = np.random.default_rng(0), np.arange(120 * (hops + 1))
    source = np.repeat(rows[: 120 * hops], 2 + decoys)
    real = np.arange(len(source)) % (2 + decoys) < 2
    classes = np.where(real, source % 3, random.integers(3, size=len(source)))
    target = (source // 120 + 1) * 120 + 3 * random.integers(40, size=len(source)) + classes
    x = np.eye(3)[rows % 3] * (rows >= 120 * hops)[:, None]
    return Graph.from_arrays(source, target, x, weights=np.where(real, 1, 1e-4), directed=True)


def accuracy(train, graph, **settings):
    rows = graph.rows()
    model = train(NodeClassifier, graph, rows % 3, np.where(rows < 60, "train", "test"), **QUICK | settings)
    return np.mean(model.predict(range(60, 120))["label"] == np.arange(60) % 3), model


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_any_aggregator_learns_with_any_sampler_and_a_few_nodes_agree_with_all(train, aggregator, sampler):
    found, model = accuracy(train, relay(1, decoys=0), aggregator=aggregator, **SAMPLERS[sampler])
    assert found > 0.9
    other = relay(1, decoys=6)
    few, every = (model.predict_proba(ids, graph=other).set_index("node_id") for ids in ([70, 5], None))
    np.testing.assert_allclose(few, every.loc[[70, 5]], atol=0.02)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("depth", range(4))
def test_a_network_sees_as_many_hops_as_it_has_layers(train, depth, preset):
    assert accuracy(train, relay(depth), fanouts=[3] * depth, preset=preset)[0] > 0.9
    assert accuracy(train, relay(depth + 1), fanouts=[3] * depth, preset=preset)[0] < 0.5


@pytest.mark.parametrize(
    ("sampler", "heeds"), [("weighted", True), ("weighted walk", True), ("uniform", False), ("uniform walk", False)]
)
def test_only_weighted_samplers_heed_weights(train, sampler, heeds):
    found, _ = accuracy(train, relay(1, decoys=40), **SAMPLERS[sampler])
    assert found > 0.9 if heeds else found < 0.8


@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_any_aggregator_works_in_the_recommender(fit, items, aggregator):
    lists = fit(items=items, aggregator=aggregator, max_steps=15, fanouts=[5], threads=1).similar_items(range(20), k=5)
    assert np.mean(lists["query_item_id"] % 4 == lists["item_id"] % 4) > 0.8


@pytest.mark.parametrize("kind", [NodeClassifier, NodeEmbedder, LinkPredictor])
def test_a_saved_model_needs_its_own_sampler_only_for_another_graph(train, kind, tmp_path):
    model, other = train(kind, relay(1), sampler=first_neighbors), relay(2)
    model.save(tmp_path)
    stored = "predict" if kind is NodeClassifier else "embeddings"
    assert getattr(hopsage.load(tmp_path), stored)().equals(getattr(model, stored)())
    with pytest.raises(HopsageError, match="sampler="):
        hopsage.load(tmp_path).embeddings(graph=other)
    assert hopsage.load(tmp_path, sampler=first_neighbors).embeddings(graph=other).equals(model.embeddings(graph=other))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda rows: rows, "must return hopsage.parts.Bags"),
        (lambda rows: Bags.each(rows[1:]), "one bag for each row"),
        (lambda rows: Bags.each(rows, np.full(len(rows), np.nan)), "finite weight"),
        (lambda rows: Bags.each(rows + 10**6), "from 0 to 239"),
        (lambda rows: Bags.each(rows - 10**6), "from 0 to 239"),
    ],
)
def test_a_faulty_sampler_is_refused(train, answer, words):
    with pytest.raises(HopsageError, match=words):
        train(NodeClassifier, relay(1), sampler=lambda adjacency, rows, fanout, key: answer(rows))


def test_an_error_in_a_sampler_reaches_the_caller(train):
    with pytest.raises(ZeroDivisionError):
        train(NodeClassifier, relay(1), sampler=lambda *_: 1 / 0)
