"""A trained model after a change to its graph. Only the nodes that the change touches get new outputs."""

from dataclasses import replace

import numpy as np

from hopsage.arrays import Floats, Ints, distinct
from hopsage.growth import appended, roomy, written
from hopsage.models.graphs.changes import Change, extended, reduced
from hopsage.models.graphs.folding import with_room
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.sources import Tables
from hopsage.models.living import knowledge
from hopsage.models.living.lineage import digests
from hopsage.models.stored.trained import Trained
from hopsage.sampling.samplers import sampler_for
lazy from hopsage.models.answering.induction import outputs_on, scores_and_vectors

_SINCE = "Updated since, and now has"


def updated(trained: Trained, tables: Tables) -> tuple[Trained, list[str]]:
    """The model afterwards, and what to tell the user."""
    trained = _ready(trained)
    return _after(trained, overlay(trained, tables))


def overlay(trained: Trained, tables: Tables) -> Change:
    events = trained.ranker.known.events if trained.ranker else None
    return extended(trained.graph, tables, trained.schema, trained.settings, events)


def removed(trained: Trained, gone: dict[str, Ints]) -> tuple[Trained, list[str]]:
    trained = _ready(trained)
    gone = {name: distinct(places) for name, places in gone.items()}
    if trained.ranker and "user" in gone:
        forgotten = appended(trained.lineage.forgotten, digests(trained.graph.nodes["user"].ids.take(gone["user"])))
        trained = replace(trained, lineage=replace(trained.lineage, forgotten=forgotten))
    return _after(trained, reduced(trained.graph, gone))


def refreshed(trained: Trained) -> Trained:
    """With every node embedded again. A classifier's vectors are not compared, so all count as changed."""
    fresh = trained.folded()
    graph, lineage = fresh.graph, fresh.lineage
    if trained.ranker:
        fresh = knowledge.refreshed(fresh)
    else:
        everyone = {name: np.arange(len(graph.nodes[name])) for name in trained.outputs}
        fresh = replace(fresh, outputs=_computed(fresh, everyone, vectors=False), vectors={})
    for name, outputs in fresh.outputs.items():
        moved = (outputs != trained.outputs[name]).any(1) | bool(trained.shape.get("classes"))
        lineage = lineage.stamped(name, graph.nodes[name].living(np.flatnonzero(moved)), len(outputs))
    return replace(fresh, lineage=lineage)


def with_room_to_grow(trained: Trained) -> Trained:
    """It gives the same answers."""
    return trained if trained.graph.latest is not None else _with_graph(trained, with_room(trained.graph, {}))


def warmed(trained: Trained) -> Trained:
    """It makes room, and embeds one node of each type, so that all that a change needs is imported and built."""
    trained = with_room_to_grow(_ready(trained))
    trained = replace(trained, outputs={name: roomy(table) for name, table in trained.outputs.items()})
    for name in trained.outputs:
        some = trained.graph.nodes[name].living(np.arange(len(trained.outputs[name])))[:1]
        if trained.ranker:
            knowledge.vectors_of(_with_graph(trained, trained.graph), some)
        else:
            _computed(trained, {name: some}, vectors=False)
        trained = replace(trained, lineage=trained.lineage.stamped(name, some[:0], len(trained.outputs[name])))
    return _with_graph(trained, trained.graph)


def _ready(trained: Trained) -> Trained:
    """Whatever could fail is tried first, since outputs change in place."""
    sampler_for(trained.settings)
    if trained.shape.get("classes") and not trained.vectors:
        everyone = {name: np.arange(len(table)) for name, table in trained.outputs.items()}
        return replace(trained, vectors=_computed(trained, everyone, vectors=True))
    return trained


def _with_graph(trained: Trained, graph: Graph) -> Trained:
    trained = replace(trained, graph=graph)
    return knowledge.in_step(trained) if trained.ranker else trained


def _after(trained: Trained, change: Change) -> tuple[Trained, list[str]]:
    graph, lineage = change.graph, trained.lineage
    touched = {name: change.touched(name) for name in trained.outputs}
    living = {name: graph.nodes[name].living(places) for name, places in touched.items()}
    trained = replace(trained, graph=graph)
    if trained.ranker:
        trained = knowledge.after_change(trained, change, living["item"])
    else:
        outputs, vectors = _recomputed(trained, living)
        for fresh, stored in (outputs, trained.outputs), (vectors, trained.vectors):
            for name in fresh:
                fresh[name] = written(stored[name], len(graph.nodes[name]), living[name], fresh[name])
        trained = replace(trained, outputs=outputs, vectors=vectors)
    for name, places in touched.items():
        lineage = lineage.stamped(name, places, len(graph.nodes[name]))
    for name, (places, columns) in change.written.items():
        lineage = lineage.written(name, places, columns)
    report = [line for line in trained.report if not line.startswith(_SINCE)] + [f"{_SINCE} {graph.census}"]
    return replace(trained, lineage=lineage, report=report), change.notes


def _computed(trained: Trained, places: dict[str, Ints], *, vectors: bool) -> dict[str, Floats]:
    """By type, the outputs at some places. With `vectors`, a classifier gives those in place of its scores."""
    if not len(rows := _rows(trained.graph, places)):
        return {name: (trained.vectors if vectors else trained.outputs)[name][:0] for name in places}
    return _by_type(outputs_on(trained, trained.graph, rows, vectors=vectors), places)


def _recomputed(trained: Trained, places: dict[str, Ints]) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The outputs at some places, and a classifier's vectors there."""
    if not trained.vectors:
        return _computed(trained, places, vectors=False), {}
    if not len(rows := _rows(trained.graph, places)):
        return _computed(trained, places, vectors=False), _computed(trained, places, vectors=True)
    scores, vectors = scores_and_vectors(trained, rows)
    return _by_type(scores, places), _by_type(vectors, places)


def _rows(graph: Graph, places: dict[str, Ints]) -> Ints:
    return np.concatenate([graph.nodes[name].start + own for name, own in places.items()])


def _by_type(outputs: Floats, places: dict[str, Ints]) -> dict[str, Floats]:
    return dict(zip(places, np.split(outputs, np.cumsum([*map(len, places.values())])[:-1]), strict=True))
