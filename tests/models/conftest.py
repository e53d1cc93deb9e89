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
