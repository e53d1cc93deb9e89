"""A trained model after a change to its graph. Only the nodes that the change touches get new outputs."""

from dataclasses import replace

import numpy as np

from hopsage.arrays import Floats, Ints
from hopsage.growth import appended, roomy, written
from hopsage.models.graphs.changes import Change, extended, reduced
from hopsage.models.graphs.folding import with_room
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.sources import Tables
from hopsage.models.living import restocking
from hopsage.models.living.lineage import digests
from hopsage.models.stored.trained import Trained
from hopsage.sampling.samplers import sampler_for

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
    gone = {name: np.unique(places) for name, places in gone.items()}
    if trained.ranker and "user" in gone:
        forgotten = appended(trained.lineage.forgotten, digests(trained.graph.nodes["user"].ids.take(gone["user"])))
        trained = replace(trained, lineage=replace(trained.lineage, forgotten=forgotten))
    return _after(trained, reduced(trained.graph, gone))


def refreshed(trained: Trained) -> Trained:
    fresh = trained.folded()
    graph, lineage = fresh.graph, fresh.lineage
    if trained.ranker:
        fresh = restocking.refreshed(fresh)
    else:
        everyone = {name: np.arange(len(graph.nodes[name])) for name in trained.outputs}
        fresh = replace(fresh, outputs=_computed(fresh, everyone, False), vectors={})
    for name, outputs in fresh.outputs.items():
        moved = (outputs != trained.outputs[name]).any(1) | bool(trained.shape.get("classes"))
        lineage = lineage.stamped(name, graph.nodes[name].living(np.flatnonzero(moved)), len(outputs))
    return replace(fresh, lineage=lineage)


def with_room_to_grow(trained: Trained) -> Trained:
    """It gives the same answers."""
    return trained if trained.graph.latest is not None else _on(trained, with_room(trained.graph, {}))


def warmed(trained: Trained) -> Trained:
    trained = with_room_to_grow(_ready(trained))
    trained = replace(trained, outputs={name: roomy(table) for name, table in trained.outputs.items()})
    for name in trained.outputs:
        some = trained.graph.nodes[name].living(np.arange(len(trained.outputs[name])))[:1]
        if trained.ranker:
            restocking.vectors_of(_on(trained, trained.graph), some)
        else:
            _computed(trained, {name: some}, False)
        trained = replace(trained, lineage=trained.lineage.stamped(name, some[:0], len(trained.outputs[name])))
    return _on(trained, trained.graph)


def _ready(trained: Trained) -> Trained:
    """Whatever could fail is tried first, since outputs change in place."""
    sampler_for(trained.settings)
    if trained.shape.get("classes") and not trained.vectors:
        everyone = {name: np.arange(len(table)) for name, table in trained.outputs.items()}
        return replace(trained, vectors=_computed(trained, everyone, True))
    return trained


def _on(trained: Trained, graph: Graph) -> Trained:
    trained = replace(trained, graph=graph)
    return restocking.following(trained) if trained.ranker else trained


def _after(trained: Trained, change: Change) -> tuple[Trained, list[str]]:
    graph, lineage = change.graph, trained.lineage
    touched = {name: change.touched(name) for name in trained.outputs}
    living = {name: graph.nodes[name].living(places) for name, places in touched.items()}
    trained = replace(trained, graph=graph)
    if trained.ranker:
        trained = restocking.after(trained, change, living["item"])
    else:
        scores = _computed(trained, living, False)
        vectors = _computed(trained, living, True) if trained.vectors else {}
        outputs = {
            name: written(trained.outputs[name], len(graph.nodes[name]), living[name], scores[name]) for name in scores
        }
        vectors = {
            name: written(trained.vectors[name], len(graph.nodes[name]), living[name], vectors[name])
            for name in vectors
        }
        trained = replace(trained, outputs=outputs, vectors=vectors)
    for name, places in touched.items():
        lineage = lineage.stamped(name, places, len(graph.nodes[name]))
    for name, (places, columns) in change.written.items():
        lineage = lineage.written(name, places, columns)
    report = [line for line in trained.report if not line.startswith(_SINCE)] + [f"{_SINCE} {graph.census}"]
    return replace(trained, lineage=lineage, report=report), change.notes


def _computed(trained: Trained, places: dict[str, Ints], vectors: bool) -> dict[str, Floats]:
    from hopsage.models.answering.induction import outputs_on  # brings PyTorch

    rows = [trained.graph.nodes[name].start + own for name, own in places.items()]
    if not any(map(len, rows)):
        return {name: (trained.vectors if vectors else trained.outputs)[name][:0] for name in places}
    outputs = outputs_on(trained, trained.graph, np.concatenate(rows), vectors=vectors)
    return dict(zip(places, np.split(outputs, np.cumsum([len(own) for own in rows[:-1]], dtype=np.int64)), strict=True))
