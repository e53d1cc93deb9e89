"""What a program would do without hopsage, under hopsage's own names, so that one script can ask both.

Answers are plain columns of arrays, which cost less to make than a table. Each library is imported only when needed.
"""

import pickle
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sides.timing import timed

K = 20
TUNED = {"regularization": 60, "alpha": 30, "iterations": 12}
"""The best of the peers' grid on `gowalla`."""


class Baseline:
    def save(self, folder):
        Path(folder, "model").write_bytes(pickle.dumps(self, protocol=5))


def load(folder):
    return pickle.loads(Path(folder, "model").read_bytes())


def links(sources, targets, shape):
    return csr_matrix((np.ones(len(sources), np.float32), (sources, targets)), shape)


class Als(Baseline):
    """implicit's ALS, with the ids and the matrix that it leaves to its user."""

    def fit(self, data, width, **settings):
        from implicit.cpu.als import AlternatingLeastSquares
        from sides.matrix import read_matrix
        from threadpoolctl import threadpool_limits

        *ids, self.seen = read_matrix(Path(data, "train.parquet"))
        self.users, self.items = map(np.asarray, ids)
        self.user_rows, self.item_rows = ({str(id): row for row, id in enumerate(one)} for one in ids)
        with threadpool_limits(1, "blas"):  # as implicit advises
            self.als = AlternatingLeastSquares(width, **TUNED | settings, random_state=0)
            self.als.fit(self.seen, show_progress=False)
        return self

    def recommend(self, ids=None, method=None):
        rows = self._rows(self.user_rows, ids)
        return self._lists("user_id", self.users[rows], *self.als.recommend(rows, self.seen[rows], K))

    def similar_items(self, ids=None, method=None):
        rows = self._rows(self.item_rows, ids)
        found, scores = self.als.similar_items(rows, K + 1)
        return self._lists("query_item_id", self.items[rows], found[:, 1:], scores[:, 1:])

    def embeddings(self, ids=None):
        rows = self._rows(self.item_rows, ids)
        return {"item_id": self.items[rows], "vector": self.als.item_factors[rows] / self.als.item_norms[rows, None]}

    def update(self, rows):
        users = self._rows(self.user_rows, [row["user_id"] for row in rows])
        items = self._rows(self.item_rows, [row["item_id"] for row in rows])
        self.seen += links(users, items, self.seen.shape)
        users, items = np.unique(users), np.unique(items)
        self.als.partial_fit_users(users, self.seen[users])
        self.als.partial_fit_items(items, self.seen[:, items].T.tocsr())

    def _rows(self, known, ids):
        return np.arange(len(known)) if ids is None else np.array([known[str(id)] for id in ids])

    def _lists(self, name, owners, found, scores):
        ranks = np.tile(np.arange(1, K + 1), len(owners))
        return {name: owners.repeat(K), "item_id": self.items[found.ravel()], "score": scores.ravel(), "rank": ranks}


class Sage(Baseline):
    """Two mean layers over all neighbours, with untrained weights. It stores every node's answer, as hopsage does."""

    def fit(self, data, width):
        from sides.questions import read_graph

        shape, source, target, self.x = read_graph(data, "source", "target", "features")
        self.near = links(np.r_[source, target], np.r_[target, source], (len(self.x),) * 2)
        sizes = (2 * self.x.shape[1], width), (2 * width, width), (width, shape["classes"])
        *self.layers, self.head = (np.random.default_rng(0).standard_normal(size, np.float32) for size in sizes)
        self.outputs = self.computed(np.arange(len(self.x)))
        return self

    def computed(self, rows):
        near = self.near[rows]
        sources, places = np.unique(np.r_[rows, near.indices], return_inverse=True)
        h = self._layer(0, self.x[sources], self.near[sources], self.x)
        near = csr_matrix((near.data, places[len(rows) :], near.indptr), (len(rows), len(sources)))
        return self._layer(1, h[places[: len(rows)]], near, h)

    def update(self, rows):
        source, target = self._ends(rows)
        self.near += links(np.r_[source, target], np.r_[target, source], self.near.shape)
        self.outputs[changed] = self.computed(changed := np.union1d(source, target))

    def _layer(self, at, own, near, h):
        mean = near @ h / np.diff(near.indptr).clip(1).astype(np.float32)[:, None]
        out = np.maximum(np.hstack([own, mean]) @ self.layers[at], 0)
        return out / np.linalg.norm(out, axis=1, keepdims=True)

    def _rows(self, ids):
        return np.arange(len(self.x)) if ids is None else np.array(ids, np.int64)

    def _ends(self, rows):
        return (self._rows([row[end] for row in rows]) for end in ("source", "target"))


class Classifier(Sage):
    def computed(self, rows):
        return super().computed(rows) @ self.head

    def predict(self, ids=None):
        odds = np.exp(self.outputs[rows := self._rows(ids)])
        return {"node_id": rows, "label": odds.argmax(1), "probability": odds.max(1) / odds.sum(1)}


class Linker(Sage):
    """A score is from the two vectors and the number of shared neighbours."""

    def embeddings(self, ids=None):
        return {"node_id": (rows := self._rows(ids)), "vector": self.outputs[rows]}

    def predict(self, pairs):
        source, target = self._ends(pairs)
        shared = self.near[source].multiply(self.near[target]).getnnz(1)
        cosine = (self.outputs[source] * self.outputs[target]).sum(1)
        return {"source": source, "target": target, "score": 1 / (1 + np.exp(-cosine - shared))}


def saved(kind, data, width, to):
    if kind == "recommender":
        Als().fit(data, width, iterations=3).save(to)
    else:
        {"classifier": Classifier, "link-predictor": Linker}[kind]().fit(data, width).save(to)


def tuned(data, width, lists):
    import implicit.cpu.als  # noqa: F401 (so that importing is not timed)
    import pandas as pd

    model = Als()
    seconds = timed(lambda: model.fit(data, width))
    pd.DataFrame(model.recommend()).to_parquet(lists)
    return {"seconds": seconds}
