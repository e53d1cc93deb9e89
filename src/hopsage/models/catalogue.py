"""A trained recommender, answering under the user's ids, a batch at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from hopsage.arrays import Mask, State
from hopsage.errors import HopsageError
from hopsage.models.columns import named_columns
from hopsage.models.explaining import explanation_table
from hopsage.models.nodes import Unknown, checked_unknown
from hopsage.models.results import batches, vector_tables
from hopsage.models.trained import Trained
from hopsage.ranking.filters import holds_any
from hopsage.ranking.knowledge import Knowledge
from hopsage.ranking.methods import METHODS, Lists, Ranker, Request
from hopsage.ranking.scorer import Scorer
from hopsage.sampling.keys import subkey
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


def extras_of(known: Knowledge, for_you: Scorer, related: Scorer) -> State:
    """What a recommender keeps beside what every model does."""
    return {"known": known.state(), "for_you": vars(for_you), "related": vars(related)}


class Catalogue:
    def __init__(self, trained: Trained) -> None:
        graph, extras, self._trained = trained.graph, trained.extras, trained
        self.items, self.users = graph.nodes["item"], graph.nodes["user"]
        self.known = Knowledge.from_state(extras["known"], graph.edges, graph.adjacency, trained.outputs)
        key = subkey(trained.settings.random_state, "pixie")
        self.ranker = Ranker(self.known, Scorer(**extras["for_you"]), Scorer(**extras["related"]), key)

    def recommend(self, user_ids: Any, k: int, options: ListOptions) -> Iterator[pa.Table]:
        request = self._request(k, options)
        labels = self.users.ids.values if user_ids is None else self.users.ids.spelled(user_ids)
        places = np.arange(len(labels)) if user_ids is None else self.users.ids.find(labels)
        rows = self.users.rows_at(places)
        for part in batches(len(labels), request.k):
            yield self._table(self.ranker.lists(self.known.of_users(rows[part]), request), user_id=labels[part])

    def recommend_for(self, history: Any, k: int, options: ListOptions) -> pa.Table:
        rows = self.items.rows([] if history is None else history, options.get("unknown", "error"))
        return self._table(self.ranker.lists(self.known.of_visitor(rows), self._request(k, options)))

    def similar_items(self, item_ids: Any, k: int, options: ListOptions) -> Iterator[pa.Table]:
        request = self._request(k, options)
        rows = self.items.distinct_rows(item_ids, options.get("unknown", "error"))
        for some in (rows[part] for part in batches(len(rows), request.k)):
            yield self._table(
                self.ranker.lists(self.known.of_items(some), request), query_item_id=self.items.ids_of(some)
            )

    def explain(self, user_id: Any, item_id: Any) -> pa.Table:
        user, item = self.users.places([] if user_id is None else user_id, "skip"), self.items.places(item_id)
        if len(user) != 1 or len(item) != 1:
            raise HopsageError("explain takes one user id and one item id.")
        query = self.known.of_users(self.users.rows_at(user))
        return explanation_table(self._trained, self.ranker, query, int(item[0]))

    def embeddings(self, of: str) -> Iterator[pa.Table]:
        if of not in ("items", "users"):
            raise HopsageError(f"There are embeddings of 'items' and of 'users', not of {of!r}.")
        known = self.known
        if of == "items":
            return vector_tables("item_id", self.items.ids.values, lambda part: known.vectors[part].copy())
        rows = self.users.rows(None)
        return vector_tables(
            "user_id", self.users.ids.values, lambda part: known.query_vectors(known.of_users(rows[part]))
        )

    def _request(self, k: int, options: ListOptions) -> Request:
        if strange := options.keys() - ListOptions.__optional_keys__:
            raise HopsageError(
                f"Unknown option {min(strange)!r}. The options are: {', '.join(ListOptions.__annotations__)}."
            )
        if (method := options.get("method") or "blend") not in list(METHODS):
            raise HopsageError(f"Unknown method {method!r}. The methods are: {', '.join(METHODS)}.")
        if method == "content" and not self.known.content:
            raise HopsageError("The content method needs item features, and this model has none. Train it with items.")
        if method == "blend" and not len(self.known.edges):
            method = "content"
        k = min(whole_number("k", k), len(self.items))
        return Request(k, method, self._eligible(options), options.get("include_seen", False))

    def _eligible(self, options: ListOptions) -> Mask | None:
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
        return eligible

    def _table(self, lists: Lists, **owner: pa.Array) -> pa.Table:
        items, owners = lists.items, lists.items.owners
        columns = {name: labels.take(owners) for name, labels in owner.items()}
        sources = pa.array(list(METHODS)).take(lists.sources)
        found = {"item_id": self.items.ids_of(items.places), "score": items.weights, "rank": items.ranks + 1}
        return pa.table(columns | found | {"source": sources})
