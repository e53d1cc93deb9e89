"""What a recommender knows, after its graph has changed."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.growth import lengthened, written
from hopsage.models.graphs.changes import Change
from hopsage.models.stored.trained import Trained
from hopsage.ranking.content import Content
from hopsage.ranking.knowledge import Knowledge, count_users, moments_of
from hopsage.ranking.late import convolved_rows, finished, neighborhoods_for
from hopsage.sampling.events import median_weight
from hopsage.search.index import Index
lazy from hopsage.models.answering.induction import outputs_on

_SAMPLE = 10**5
_DRIFT = 500
"""The moments are worked out again each time that the edges grow by about one part in this many."""


def in_step(trained: Trained, **changes: Any) -> Trained:
    """With a ranker that reads the model's present graph and vectors, and whose knowledge has any other `changes`."""
    assert trained.ranker is not None
    graph, users = trained.graph, trained.graph.nodes["user"]
    changes |= {"edges": graph.edges, "adjacency": graph.adjacency, "users": range(users.start, users.end)}
    known = replace(trained.ranker.known, vectors=trained.outputs["item"], **changes)
    return replace(trained, ranker=replace(trained.ranker, known=known))


def after_change(trained: Trained, change: Change, touched: Ints) -> Trained:
    """`trained` has the new graph already. `touched` are the items to embed again."""
    assert trained.ranker is not None
    known, graph, items = trained.ranker.known, change.graph, change.graph.subjects
    content, events = known.content, known.events
    if len(moved := change.moved.get("item", touched[:0])):
        content = content.written(moved, Content.of(trained.schema.nodes["item"], items.sheet.take(moved)))
    if not trained.networks and not len(known.edges) and len(graph.edges):  # its first interactions
        events = replace(events, unit=median_weight(graph.edges))
    lenders = written(known.lenders, len(items), np.setdiff1d(moved, items.living(moved)), False)
    trained = in_step(trained, content=content, lenders=lenders, events=events)
    vectors = written(known.vectors, len(items), touched, vectors_of(trained, touched))

    counts = lengthened(known.counts, len(items))
    users = change.linked[change.linked >= len(items)]
    count_users(counts, change.before.edges, change.before.adjacency, events, users, -1)
    count_users(counts, graph.edges, graph.adjacency, events, users, 1)
    highest = int(graph.adjacency.degrees(touched).max(initial=known.highest_degree))
    index = known.index.changed(touched, vectors)
    trained = replace(trained, outputs={"item": vectors})
    return in_step(trained, counts=counts, highest_degree=highest, index=index, moments=_moments(known, change))


def refreshed(trained: Trained) -> Trained:
    """For a graph that has been folded."""
    assert trained.ranker is not None
    known, graph, settings = trained.ranker.known, trained.graph, trained.settings
    rows = np.arange(len(graph.subjects))
    content = known.content.take(rows)
    if trained.networks:
        own = _own_vectors(trained, rows)
        vectors, taste = finished(own, trained.extras.get("taste"), graph.adjacency, content, settings)
    else:
        vectors, taste = vectors_of(trained, rows), None
    taste = taste if "taste" in trained.extras else known.taste
    index = Index.build(vectors, settings.index, settings.random_state)
    known = Knowledge.of(graph.edges, graph.adjacency, known.events, vectors, taste, content, index)
    return replace(trained, outputs={"item": vectors}, ranker=replace(trained.ranker, known=known))


def vectors_of(trained: Trained, rows: Ints) -> Floats:
    assert trained.ranker is not None
    known = trained.ranker.known
    if not len(rows):
        return known.vectors[:0]
    if not trained.networks:
        return known.content.take(rows).sketch(known.vectors.shape[1])
    neighborhoods = neighborhoods_for(known.adjacency, known.content, known.lenders, trained.settings)
    return convolved_rows(rows, partial(_own_vectors, trained), neighborhoods)


def _own_vectors(trained: Trained, rows: Ints) -> Floats:
    return outputs_on(trained, trained.graph, rows, vectors=True)


def _moments(known: Knowledge, change: Change) -> Ints:
    """They are times of real edges, so those of a removed user must leave them too."""
    before, graph = change.before, change.graph
    if (times := graph.edges.time) is None:
        return known.moments
    step = 1 << (len(before.edges) // _DRIFT).bit_length()
    moments = known.moments
    if len(before.edges) // step < len(times) // step or len(graph.dead) > len(before.dead):
        some = np.arange(len(times) - 1, -1, -1 - len(times) // _SAMPLE)
        moments = moments_of(times[some[~np.isin(some, graph.dead)]])
    return np.append(moments[:-1], times[len(before.edges) :].max(initial=moments[-1]))
