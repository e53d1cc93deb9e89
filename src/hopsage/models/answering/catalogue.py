"""A trained recommender, answering under the user's ids, a batch at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats, Ints
from hopsage.errors import HopsageError
from hopsage.models.answering.explaining import explanation_table
from hopsage.models.answering.exports import vector_tables
from hopsage.models.answering.requests import ListOptions, Selection
from hopsage.models.answering.results import batches
from hopsage.models.stored.trained import Trained
from hopsage.ranking.knowledge import Queries
from hopsage.ranking.methods import METHODS, Lists
from hopsage.ranking.queries import unit


class Catalogue:
    def __init__(self, trained: Trained, earlier: Catalogue | None = None) -> None:
        """It takes over what an `earlier` one has worked out about the items, if they are the same."""
        assert trained.ranker is not None
        self.trained, self.ranker, self.known = trained, trained.ranker, trained.ranker.known
        self.items, self.users = trained.graph.nodes["item"], trained.graph.nodes["user"]
        self._selection: Selection = (
            earlier._selection if earlier and earlier._selection.suits(self.items) else Selection(self.items)
        )

    def recommend(self, user_ids: Any, k: int, options: ListOptions, *, held: bool = False) -> Iterator[pa.Table]:
        request = self._selection.request(self.ranker, k, options)
        labels = self.users.ids_of(self.users.rows(None)) if user_ids is None else self.users.ids.spelled(user_ids)
        places = self.users.rows(None) - self.users.start if user_ids is None else self.users.find(labels)
        for part in batches(len(labels), request.k, request.length * held):
            yield self._table(
                self.ranker.lists(self.of_users(places[part], request.method), request), user_id=labels[part]
            )

    def recommend_for(self, history: Any, k: int, options: ListOptions) -> pa.Table:
        visitor = self.known.of_visitor(self._selection.living(history, options.get("unknown", "error")))
        return self._table(self.ranker.lists(visitor, self._selection.request(self.ranker, k, options)))

    def similar_items(self, item_ids: Any, k: int, options: ListOptions, *, held: bool = False) -> Iterator[pa.Table]:
        request = self._selection.request(self.ranker, k, options)
        rows = self.items.distinct_rows(item_ids, options.get("unknown", "error"))
        for some in (rows[part] for part in batches(len(rows), request.k, request.length * held)):
            yield self._table(
                self.ranker.lists(self.known.of_items(some), request), query_item_id=self.items.ids_of(some)
            )

    def lists_for(
        self, kind: Literal["user", "item"], ids: Any, k: int, options: ListOptions
    ) -> list[list[dict[str, Any]]]:
        """One list for each of `ids`, repeats included, as plain values."""
        request = self._selection.request(self.ranker, k, options)
        queries = (
            self.of_users(self.users.find(ids), request.method)
            if kind == "user"
            else self.known.of_items(self.items.rows(ids))
        )
        lists, names = self.ranker.lists(queries, request), list(METHODS)
        items = lists.items
        columns = (
            self.items.ids_of(items.places).to_pylist(),
            items.weights.tolist(),
            (items.ranks + 1).tolist(),
            lists.sources.tolist(),
        )
        rows = [
            {"item_id": item, "score": score, "rank": rank, "source": names[source]}
            for item, score, rank, source in zip(*columns, strict=True)
        ]
        return [rows[start:stop] for start, stop in pairwise(items.offsets.tolist())]

    def explain(self, user_id: Any, item_id: Any) -> pa.Table:
        user = self.users.places([] if user_id is None else user_id, "skip")
        item = self.items.places(item_id)
        if len(user) != 1 or len(item) != 1:
            raise HopsageError("explain takes one user id and one item id.")
        return explanation_table(self.trained, self.ranker, self.of_users(user, "blend"), int(item[0]))

    def embeddings(self, of: str, since: int | None = None) -> Iterator[pa.Table]:
        if of not in ("items", "users"):
            raise HopsageError(f"There are embeddings of 'items' and of 'users', not of {of!r}.")
        lineage = self.trained.lineage
        if of == "items":
            rows = self.items.rows(None) if since is None else lineage.changed_since(since, "item", len(self.items))
            return vector_tables(
                self.items,
                rows,
                lambda part: self.known.vectors[rows[part]],
                lineage,
                "item_id",
                changes=since is not None,
            )
        if since is not None:
            raise HopsageError(
                "Users' vectors are pooled afresh from their items, and have no versions. Export them all."
            )
        rows = self.users.rows(None)
        return vector_tables(
            self.users, rows, lambda part: self._user_vectors(rows[part] - self.users.start), lineage, "user_id"
        )

    def of_users(self, places: Ints, method: str) -> Queries:
        queries, profile = self.known.of_users(self.users.rows_at(places)), self.ranker.profile
        asking = (places >= 0) & ((queries.items.sizes == 0) | (method == "profile"))
        if profile is None or not asking.any():
            return queries
        profiles = np.zeros((len(places), self.known.vectors.shape[1]), np.float32)
        columns = self.users.sheet.take(places[asking])
        features = self.trained.schema.nodes["user"]
        described = np.any([np.asarray(columns[name].is_valid()) for name in features.kinds], 0)
        profiles[asking] = profile(features.transform(columns)) * described[:, None]
        return replace(queries, profiles=profiles)

    def _user_vectors(self, places: Ints) -> Floats:
        queries = self.of_users(places, "embedding")
        vectors = self.known.query_vectors(queries)
        return vectors if queries.profiles is None else vectors + unit(queries.profiles)

    def _table(self, lists: Lists, **owner: pa.Array) -> pa.Table:
        items, owners = lists.items, lists.items.owners
        columns = {name: labels.take(owners) for name, labels in owner.items()}
        sources = pa.array(list(METHODS)).take(lists.sources)
        found = {"item_id": self.items.ids_of(items.places), "score": items.weights, "rank": items.ranks + 1}
        return pa.table(columns | found | {"source": sources})
