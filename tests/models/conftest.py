"""A shop with a planted signal: user u buys only items i with i % 4 == u % 4. Items from 100 up have never sold."""

import numpy as np
import pandas as pd
import pytest

import hopsage


@pytest.fixture(scope="session")
def interactions():
    random = np.random.default_rng(0)
    rows = [(user, 4 * place + user % 4) for user in range(300) for place in random.choice(25, 8, replace=False)]
    return pd.DataFrame(rows, columns=["user_id", "item_id"])


@pytest.fixture(scope="session")
def items():
    ids = np.arange(120)
    return pd.DataFrame(
        {
            "item_id": ids,
            "department": np.array(["wool", "steel", "garden", "music"])[ids % 4],
            "price": 0.5 + ids % 10,
            "tags": [f"size{item % 3}|brand{item % 5}" for item in ids],
        }
    )


@pytest.fixture(scope="session")
def fit(interactions):
    """Trains a small model, on the planted interactions unless given others."""

    def fit(table=interactions, items=None, callback=None, **settings):
        model = hopsage.Recommender(**{"hidden": 16, "max_steps": 5, "verbose": False} | settings)
        return model.fit(table, items, callback=callback)

    return fit


@pytest.fixture(scope="session")
def model(fit, items):
    return fit(items=items, max_steps=40)


@pytest.fixture(scope="session")
def vectors():
    """A model's embeddings as a frame of numbers, indexed by id."""

    def vectors(model, of="items"):
        table = model.embeddings(of)
        return pd.DataFrame(np.stack(table["vector"]), index=table.iloc[:, 0])

    return vectors


@pytest.fixture(scope="session")
def communities():
    """Makes edges and nodes. Node i is in community i % 3, edges stay within one, and features only hint at it."""

    def communities(count=300, seed=0, prefix="n"):
        random, rows = np.random.default_rng(seed), np.arange(count)
        source = np.repeat(rows, 5)
        target = (source + 3 * random.integers(1, count // 3, size=len(source))) % count
        ids = np.char.add(prefix, rows.astype(str))
        nodes = pd.DataFrame(np.eye(3)[rows % 3] + random.standard_normal((count, 3)), columns=["a", "b", "c"]).assign(
            node_id=ids,
            colour=random.choice(["red", "green"], count),
            label=np.array(["x", "y", "z"])[rows % 3],
            split=np.array(["train", "valid", "test", "train"])[rows % 4],
        )
        return pd.DataFrame({"source": ids[source], "target": ids[target]}), nodes

    return communities


@pytest.fixture(scope="session")
def train():
    """Trains a small graph model. Unless told otherwise, a classifier learns each node's row modulo 3."""

    def train(kind, graph, *answers, callback=None, **settings):
        small = {"hidden": 16, "fanouts": (5, 5), "max_steps": 3, "threads": 1, "verbose": False}
        if kind is hopsage.NodeClassifier and not answers:
            answers = [graph.rows() % 3]
        return kind(**small | settings).fit(graph, *answers, callback=callback)

    return train
