"""A trained recommender, answering under the user's ids, a batch at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict

import numpy as np
import pyarrow as pa

from hopsage.arrays import Array, Floats, Ints, State
from hopsage.errors import HopsageError
from hopsage.features.schema import FeatureSchema
from hopsage.models.columns import named_columns
from hopsage.models.graph import Graph
from hopsage.models.nodes import Nodes, Unknown
from hopsage.ranking.filters import holds_any
from hopsage.ranking.methods import METHODS, Lists, Ranker, Request
from hopsage.ranking.queries import user_vectors
from hopsage.sampling.block import Bags
from hopsage.sampling.histories import Histories, by_recency, merge_repeats
from hopsage.settings import whole_number
from hopsage.tables.ids import as_sequence

_BATCH_ROWS = 1 << 18
_BATCH_LISTS = 1 << 13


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


@dataclass(frozen=True)
class Catalogue:
    graph: Graph
    schema: FeatureSchema
    ranker: Ranker
    weights: dict[str, Array]
    """The network's parameters."""
    training: State
    """How training went."""
    report: list[str]
    """What `fit` said, for `hopsage info`."""

    @property
    def items(self) -> Nodes:
        return self.graph.nodes["item"]

    @property
    def users(self) -> Nodes:
        return self.graph.nodes["user"]

    def recommend(self, user_ids: Any, k: int, options: ListOptions) -> Iterator[pa.Table]:
        request = self._request(k, options)
        labels = self.users.ids.values if user_ids is None else self.users.ids.spelled(user_ids)
        places = np.arange(len(labels)) if user_ids is None else self.users.ids.find(labels)
        for part in _batches(len(labels), request.k):
            lists = self.ranker.for_histories(self._histories(places[part]), request)
            yield self._table(lists, user_id=labels[part])

    def recommend_for(self, history: Any, k: int, options: ListOptions) -> pa.Table:
        rows = self.items.rows([] if history is None else history, options.get("unknown", "error"))
        merged, *_ = merge_repeats(Bags(np.array([0, len(rows)]), rows, np.ones(len(rows), np.float32)), latest=True)
        return self._table(self.ranker.for_histories(self._weighed(merged), self._request(k, options)))

    def similar_items(self, item_ids: Any, k: int, options: ListOptions) -> Iterator[pa.Table]:
        request = self._request(k, options)
        rows, _ = Bags.each(self.items.rows(item_ids, options.get("unknown", "error"))).reindexed()
        for part in _batches(len(rows), request.k):
            yield self._table(self.ranker.for_items(rows[part], request), query_item_id=self.items.ids_of(rows[part]))

    def embeddings(self, of: str) -> Iterator[pa.Table]:
        if of not in ("items", "users"):
            raise HopsageError(f"There are embeddings of 'items' and of 'users', not of {of!r}.")
        nodes, ranker = self.graph.nodes[of[:-1]], self.ranker
        for part in _batches(len(nodes), 1):
            if of == "items":
                vectors: Floats = ranker.vectors[part].copy()
            else:
                vectors = user_vectors(self._histories(np.arange(part.start, part.stop)), ranker.vectors, ranker.taste)
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            yield pa.table({f"{nodes.name}_id": nodes.ids.values[part], "vector": column})

    def state(self) -> State:
        return vars(self) | {"graph": self.graph.state(), "schema": self.schema.state(), "ranker": vars(self.ranker)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        graph, schema = Graph.from_state(state["graph"]), FeatureSchema.from_state(state["schema"])
        return cls(graph, schema, Ranker(**state["ranker"]), state["weights"], state["training"], state["report"])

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
        if among is None and exclude is None and not where:
            return None
        if where and not isinstance(where, Mapping):
            raise HopsageError(f"where must map columns to values, such as {{'colour': 'red'}}, not {where!r}.")
        unknown, columns = options.get("unknown", "error"), self.items.columns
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


def _batches(count: int, k: int) -> Iterator[slice]:
    """At least one, so that even an empty result has its columns."""
    size = max(1, min(_BATCH_LISTS, _BATCH_ROWS // k))
    return (slice(start, min(start + size, count)) for start in range(0, max(count, 1), size))
