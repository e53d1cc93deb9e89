"""An explanation as a table, under the user's ids."""

from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.arrays import Floats
from hopsage.models.stored.trained import Trained
from hopsage.ranking.explanation import Explanation
from hopsage.ranking.knowledge import Knowledge, Queries
from hopsage.ranking.late import neighborhoods_for
from hopsage.ranking.methods import METHODS, Ranker, Request
from hopsage.ranking.signals import SIGNALS
from hopsage.sampling.block import Bags
from hopsage.search.allowed import Eligible
from hopsage.settings import Settings


def explanation_table(trained: Trained, ranker: Ranker, query: Queries, item: int) -> pa.Table:
    """With no history, the score is by the user's profile or the item's popularity, and there is no more to say."""
    items, known, row = trained.graph.subjects, ranker.known, np.array([item])

    def rows(kind: str, value: Any, **columns: Any) -> pa.Table:
        blank = {"name": pa.string(), "item_id": items.ids.values.type, "value": None, "contribution": pa.float32()}
        nulls = {name: pa.nulls(len(value), dtype) for name, dtype in blank.items()}
        kinds, value = pa.repeat(kind, len(value)), np.asarray(value, np.float32)
        return pa.table({"kind": kinds} | nulls | columns | {"value": value})

    def largest_first(table: pa.Table, contributions: Floats) -> pa.Table:
        return table.take(np.argsort(-contributions, kind="stable"))

    if not len(query.items.places):
        first = ranker.lists(query, Request(1, "blend", Eligible(np.arange(len(items)) == item)))
        return rows("score", first.items.weights, name=[list(METHODS)[first.sources[0]]], item_id=items.ids_of(row))
    why = Explanation.of(known, ranker.for_you, query, item)
    near = _neighbors(known, trained.settings, item)
    signals = rows("signal", why.signals, name=[signal.name for signal in SIGNALS], contribution=why.contributions)
    cosines = known.vectors[why.history] @ known.vectors[item]
    return pa.concat_tables(
        [
            rows("score", [why.score], name=["blend"], item_id=items.ids_of(row)),
            largest_first(
                rows("history", cosines, item_id=items.ids_of(why.history), contribution=why.falls), why.falls
            ),
            largest_first(signals.filter(why.contributions != 0), why.contributions[why.contributions != 0]),
            rows("neighbor", near.weights, item_id=items.ids_of(near.places)),
        ]
    )


def _neighbors(known: Knowledge, settings: Settings, item: int) -> Bags:
    """Heaviest first. One that is a neighbour in two ways stands once."""
    if not settings.fanouts or settings.sampler == "custom":
        return Bags.nothing(1)
    near = neighborhoods_for(known.adjacency, known.content, known.lenders, settings).neighbors(np.array([item]), 0)
    rows, picks = np.unique(near.places, return_inverse=True)
    weights = np.bincount(picks, near.weights).astype(np.float32)
    order = np.argsort(-weights, kind="stable")
    return Bags(np.array([0, len(rows)]), rows[order], weights[order])
