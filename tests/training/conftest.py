"""Small runs of every kind of model, which between them use every random stream and every phase of training."""

import numpy as np
import pandas as pd
import pytest

import hopsage


@pytest.fixture(scope="session")
def tables():
    """Node i is in community i % 3, and user u buys only items i with i % 3 == u % 3."""
    random, rows = np.random.default_rng(0), np.arange(150)
    source = np.repeat(rows, 5)
    edges = pd.DataFrame({"source": source, "target": (source + 3 * random.integers(1, 50, size=len(source))) % 150})
    nodes = pd.DataFrame(np.eye(3)[rows % 3] + random.standard_normal((150, 3)), columns=["a", "b", "c"])
    nodes = nodes.assign(colour=random.choice(["red", "green"], 150), node_id=rows)
    sales = [(user, 3 * place + user % 3) for user in range(200) for place in random.choice(50, 8, replace=False)]
    return edges, nodes, pd.DataFrame(sales, columns=["user_id", "item_id"])


@pytest.fixture(scope="session")
def train(tables):
    """Trains a model of some kind. The `edges` of a recommender are its sales."""
    (links, nodes, sales), communities = tables, np.arange(150) % 3

    def train(kind, callback=None, edges=None, nodes=nodes, labels=communities, **settings):
        model = kind(**{"hidden": 8, "precision": "fp32", "device": "cpu", "threads": 1, "verbose": False} | settings)
        if kind is hopsage.Recommender:
            items = nodes.rename(columns={"node_id": "item_id"})
            return model.fit(sales if edges is None else edges, items, callback=callback)
        graph = hopsage.Graph.from_tables(links if edges is None else edges, nodes)
        return model.fit(graph, *[labels] * (kind is hopsage.NodeClassifier), callback=callback)

    return train


@pytest.fixture(scope="session")
def learned():
    """All that a model learned, in a form that `np.testing.assert_equal` compares bit for bit."""

    def learned(model):
        trained = model.trained
        ranker = trained.ranker and trained.ranker.state()
        verdict = trained.report[-1].partition(";")[2]
        return [trained.networks, trained.outputs, trained.training, trained.extras, ranker, verdict]

    return learned
