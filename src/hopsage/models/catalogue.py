"""A trained recommender, answering under the user's ids, a batch at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from hopsage.arrays import Ints
from hopsage.errors import HopsageError
from hopsage.models.columns import named_columns
from hopsage.models.nodes import Unknown, checked_unknown
from hopsage.models.results import batches, vector_tables
from hopsage.models.trained import Trained
from hopsage.ranking.filters import holds_any
from hopsage.ranking.methods import METHODS, Lists, Ranker, Request
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import Histories, by_recency, merge_repeats
from hopsage.settings import whole_number
from hopsage.tables.ids import as_sequence


class ListOptions(TypedDict, total=False):
    method: str | None
    among: Any
    """Only these item ids."""
    where: Mapping[str, Any] | None
    """Only items whose column has this value, or one of a list."""
    exclude: Any
    """Never these item ids."""
    include_seen: bool
    unknown: Unknown


class Catalogue:
    def __init__(self, trained: Trained) -> None:
        self.graph, self.ranker = trained.graph, Ranker(trained.outputs, **trained.extras)
        self.items, self.users = trained.graph.nodes["item"], trained.graph.nodes["user"]

    def recommend(self, user_ids: Any, k: int, options: ListOptions) -> Iterator[pa.Table]:
        request = self._request(k, options)
        labels = self.users.ids.values if user_ids is None else self.users.ids.spelled(user_ids)
        places = np.arange(len(labels)) if user_ids is None else self.users.ids.find(labels)
        for part in batches(len(labels), request.k):
            lists = self.ranker.for_histories(self._histories(places[part]), request)
            yield self._table(lists, user_id=labels[part])

    def recommend_for(self, history: Any, k: int, options: ListOptions) -> pa.Table:
        rows = self.items.rows([] if history is None else history, options.get("unknown", "error"))
        merged, *_ = merge_repeats(Bags(np.array([0, len(rows)]), rows, np.ones(len(rows), np.float32)), latest=True)
        return self._table(self.ranker.for_histories(self._weighed(merged), self._request(k, options)))

    def similar_items(self, item_ids: Any, k: int, options: ListOptions) -> Iterator[pa.Table]:
        request = self._request(k, options)
        rows = self.items.distinct_rows(item_ids, options.get("unknown", "error"))
        for part in batches(len(rows), request.k):
            yield self._table(self.ranker.for_items(rows[part], request), query_item_id=self.items.ids_of(rows[part]))

    def embeddings(self, of: str) -> Iterator[pa.Table]:
        if of not in ("items", "users"):
            raise HopsageError(f"There are embeddings of 'items' and of 'users', not of {of!r}.")
        vectors, taste = self.ranker.vectors, self.ranker.taste
        if of == "items":
            return vector_tables("item_id", self.items.ids.values, lambda part: vectors[part].copy())
        places = np.arange(len(self.users))
        return vector_tables(
            "user_id", self.users.ids.values, lambda part: user_vectors(self._histories(places[part]), vectors, taste)
        )

    def _histories(self, places: Ints) -> Bags:
        """For some users, by their place among users. -1, an unknown user, has none."""
        known = places >= 0
        items = Histories.of(
            self.graph.edges, self.graph.adjacency, self.users.start + places[known], latest=True
        ).items
        sizes = np.zeros(len(places), np.int64)
        sizes[known] = items.sizes
        return self._weighed(Bags.sized(sizes, items.places, items.weights))

    def _weighed(self, histories: Bags) -> Bags:
        return histories if self.graph.edges.time is None else by_recency(histories)

    def _request(self, k: int, options: ListOptions) -> Request:
        if strange := options.keys() - ListOptions.__optional_keys__:
            raise HopsageError(
                f"Unknown option {min(strange)!r}. The options are: {', '.join(ListOptions.__annotations__)}."
            )
        if (method := options.get("method") or METHODS[0]) not in METHODS:
            raise HopsageError(f"Unknown method {method!r}. The methods are: {', '.join(METHODS)}.")
        k = min(whole_number("k", k), len(self.items))
        return Request(k, method, self._eligible(options), options.get("include_seen", False))

    def _eligible(self, options: ListOptions) -> Ints | None:
        among, where, exclude = options.get("among"), options.get("where"), options.get("exclude")
        unknown, columns = checked_unknown(options.get("unknown", "error")), self.items.columns
        if where is not None and not isinstance(where, Mapping):
            raise HopsageError("where must map columns to values, such as {'colour': 'red'}. For ids, use among.")
        if among is None and exclude is None and not where:
            return None
        eligible = np.zeros(len(self.items), np.bool_)
        eligible[self.items.rows(among, unknown)] = True
        eligible[self.items.rows([] if exclude is None else exclude, unknown)] = False
        for name, values in (where or {}).items():
            (column,) = named_columns(columns, [name], "filter by")
            eligible &= holds_any(columns[column], column, list(as_sequence(values)))
        return np.flatnonzero(eligible)

    def _table(self, lists: Lists, **owner: pa.Array) -> pa.Table:
        items, owners = lists.items, lists.items.owners
        columns = {name: labels.take(owners) for name, labels in owner.items()}
        sources = pa.array(METHODS).take(lists.sources[owners])
        found = {"item_id": self.items.ids_of(items.places), "score": items.weights, "rank": items.ranks + 1}
        return pa.table(columns | found | {"source": sources})
