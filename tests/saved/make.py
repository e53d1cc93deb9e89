"""Save one small model of each kind, with its answers, in a folder named for the format version.

Run it once when the format changes. Older folders stay as they are, and every release must still open them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import hopsage
from hopsage.storage.version import FORMAT_VERSION


def tables():
    """Generated nodes with a column of each kind, and edges between them."""
    random, ids = np.random.default_rng(0), np.arange(40)
    nodes = pd.DataFrame(
        {
            "id": [f"n{number}" for number in ids],
            "group": np.array(["red", "blue"])[ids % 2],
            "size": random.random(40),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(ids * 20, "D"),
            "tags": [[f"a{number % 3}", f"b{number % 4}"] for number in ids],
            "title": [f"a fine thing of kind{number % 5} and number {number}" for number in ids],
            "vector": list(random.random((40, 3))),
            "label": ids % 2,
        }
    )
    source = random.integers(40, size=400)
    ends = {"source": source, "target": (source + 2 * random.integers(1, 20, size=400)) % 40}
    return pd.DataFrame({name: nodes["id"].to_numpy()[rows] for name, rows in ends.items()}), nodes


def typed_graph():
    """With times, and a feature on the edges."""
    edges, nodes = tables()
    things = nodes.rename(columns={"day": "time"})
    shelves = pd.DataFrame({"thing_id": nodes["id"], "shelf_id": np.arange(40) % 6, "price": np.arange(40) / 3})
    return hopsage.Graph.from_tables(
        {("thing", "near", "thing"): edges, ("thing", "on", "shelf"): shelves}, {"thing": things}
    )


def busy_shop(**settings):
    """With kinds of events, users' features, an approximate index and a history of changes."""
    edges, nodes = tables()
    rows = edges.set_axis(["user_id", "item_id"], axis=1).assign(event=["view", "buy"] * 200, time=range(400))
    model = hopsage.Recommender(event_col="event", repeats=True, index="approximate", **settings)
    model.fit(rows, nodes, nodes[["id", "group"]]).update(rows[:5], users=[{"id": "newcomer", "group": "red"}])
    assert model.trained.ranker.profile is not None
    return model.remove(items=["n7"], users=["n8"])


def answers(model):
    """They are for a new item or a graph built afresh, so that the weights and feature encoders are used too."""
    if isinstance(model, hopsage.Recommender):
        model.update(items=tables()[1][:1].assign(id="new"))
        return np.concatenate([model.recommend(k=41)["score"], model.similar_items(["n0", "new"], k=41)["score"]])
    graph = typed_graph() if model.graph.typed else hopsage.Graph.from_tables(*tables())
    if isinstance(model, hopsage.NodeClassifier):
        return model.predict_proba(graph=graph)[1].to_numpy()
    if isinstance(model, hopsage.LinkPredictor):
        return model.predict(tables()[0][:20], graph=graph)["score"].to_numpy()
    return np.stack(model.embeddings(graph=graph)["vector"])


if __name__ == "__main__":
    folder, (edges, nodes) = Path(__file__).parent / f"format-{FORMAT_VERSION}", tables()
    folder.mkdir()
    graph, small = hopsage.Graph.from_tables(edges, nodes), {"hidden": 4, "epochs": 2, "precision": "fp32"}
    for name, model in {
        "recommender": hopsage.Recommender(**small).fit(edges, nodes, user_col="source", item_col="target"),
        "classifier": hopsage.NodeClassifier(**small).fit(graph, "label"),
        "embedder": hopsage.NodeEmbedder(aggregator="lstm", **small).fit(graph),
        "link-predictor": hopsage.LinkPredictor(aggregator="importance", id_vectors=True, **small).fit(graph),
        "typed-classifier": hopsage.NodeClassifier(**small).fit(typed_graph(), "label"),
        "busy-recommender": busy_shop(**small),
    }.items():
        model.save(folder / name)
        np.save(folder / f"{name}.npy", answers(model))
