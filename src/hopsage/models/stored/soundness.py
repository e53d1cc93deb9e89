"""Whether a loaded model's arrays agree with each other. Kernels check no bounds, and a checksum can be made to fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hopsage.arrays import Array, State
from hopsage.models.graphs.graph import Graph
from hopsage.models.stored.trained import Trained
from hopsage.ranking.methods import Ranker
from hopsage.ranking.signals import SIGNALS
from hopsage.search.cells import Cells
from hopsage.search.codes import Codes
from hopsage.search.hashes import Hashes
from hopsage.storage.version import damaged

Facts = Iterator[tuple[str, bool]]


def sound(state: State, path: Path) -> Trained:
    with suspecting(path):
        trained = Trained.from_state(state)
        require(_facts(trained), path)
    return trained


def require(facts: Facts, path: Path) -> None:
    """It stops at the first that fails, since a later one may rely on it."""
    with suspecting(path):
        if part := next((part for part, holds in facts if not holds), None):
            raise damaged(path, f"has {part} that do not agree with the rest")


@contextmanager
def suspecting(path: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise damaged(path, f"has parts that do not fit together ({type(error).__name__}: {error})") from error


def _facts(trained: Trained) -> Facts:
    graph, schema, shape = trained.graph, trained.schema, trained.shape
    yield from graph_facts(graph)
    for name, table in *trained.outputs.items(), *trained.vectors.items():
        yield "vectors", table.ndim == 2 and len(table) == len(graph.nodes[name]) and table.dtype == np.float32
    if trained.networks:
        edge_tokens = sum(one.vocabulary for one in schema.edges.values())
        yield "features", shape["tokens"] == sum(one.vocabulary for one in schema.subjects.values())
        yield "features", shape["nodes"] == sum(schema.counts[name] for name in schema.subjects)
        yield (
            "features",
            not (ties := shape.get("ties")) or (ties["tokens"], ties["sides"]) == (edge_tokens, schema.sides),
        )
    if trained.ranker is not None:
        yield from _ranker_facts(trained.ranker, trained)


def graph_facts(graph: Graph) -> Facts:
    start = 0
    edges = graph.edges
    offsets, neighbors, edge_rows, running = graph.adjacency.links.base
    for nodes in graph.nodes.values():
        nodes.ids.values.validate(full=True)
        nodes.sheet.settled.validate(full=True)
        yield (
            "nodes",
            nodes.start == start
            and all(own is None or own.shape == (len(nodes),) for own in (nodes.times, nodes.alive)),
        )
        start = nodes.end
    yield "edges", all(column.shape == (len(edges),) for column in edges.columns.values())
    yield "edges", _within(edges.source, start) and _within(edges.target, start)
    yield "edges", edges.kind is None or _within(edges.kind, len(graph.events or graph.relations))
    for relation in graph.relations:
        relation.sheet.settled.validate(full=True)
    yield "neighbour lists", offsets.shape == (start + 1,) and _spans(offsets, neighbors, start)
    yield "neighbour lists", edge_rows.shape == neighbors.shape and _within(edge_rows, len(edges))
    yield "neighbour lists", running.shape == (0 if edges.pull is None else len(neighbors),)
    if graph.stride > 1:
        items = len(graph.subjects)
        yield (
            "neighbour lists",
            _within(neighbors[: offsets[items]], start, items) and _within(neighbors[offsets[items] :], items),
        )
        yield "edges", _within(edges.source, start, items) and _within(edges.target, items)


def _ranker_facts(ranker: Ranker, trained: Trained) -> Facts:
    known = ranker.known
    items, width = ranker.known.vectors.shape
    schemas = trained.schema.nodes
    content = known.content
    tokens = known.content.tokens
    index = known.index
    yield "counts", known.counts.shape == (items, 2) and known.lenders.shape == (items,)
    yield "counts", known.edges.time is None or (known.moments.ndim == 1 and len(known.moments) > 1)
    yield "vectors", known.taste is None or known.taste.shape == (width, width)
    yield (
        "features",
        content.dense.shape == (items, schemas["item"].width) and content.vocabulary == schemas["item"].vocabulary,
    )
    yield "features", len(tokens) == items and _spans(tokens.offsets, tokens.places, content.vocabulary)
    yield "features", tokens.weights.shape == tokens.places.shape
    yield "events", known.events.weights.shape == (max(len(trained.graph.events), 1),)
    for scorer in ranker.for_you, ranker.related:
        yield "scorers", scorer.direct.shape == scorer.typical.shape == (len(SIGNALS),)
        yield (
            "scorers",
            scorer.hidden.shape == (len(SIGNALS), len(scorer.biases)) and scorer.outputs.shape == scorer.biases.shape,
        )
    yield (
        "profiles",
        ranker.profile is None or ranker.profile.tokens.shape == (max(schemas["user"].vocabulary, 1), width),
    )
    yield (
        "indexes",
        index.size == items and _within(index.recent, items) and index.recent_codes.count == len(index.recent),
    )
    yield "indexes", all(_searches(part, items, width) for part in (index.settled, index.recent_codes))


def _searches(part: Codes | Cells | Hashes, items: int, width: int) -> bool:
    if isinstance(part, Codes):
        like = Codes.of(np.empty((0, width), np.float32)).digits.shape[1:]
        room = len(part.digits) * like[1]
        return (
            part.digits.shape[1:] == like
            and part.measures.shape == (3, room)
            and part.width == width
            and part.count <= min(room, items)
        )
    if isinstance(part, Cells):
        return bool(
            part.centres.shape == (part.lists.nlist, width)
            and part.lists.d == width
            and _within(part.homes, len(part.centres))
        )
    tables, bits, across = part.planes.shape
    shapes = (across, part.centre.shape, part.offsets.shape, len(part.postings)) == (
        width,
        (width,),
        (tables, 2**bits + 1),
        tables,
    )
    return shapes and all(_spans(*table, items) for table in zip(part.offsets, part.postings, strict=True))


def _within(places: Array, end: int, start: int = 0) -> bool:
    return (
        places.ndim == 1
        and places.dtype.kind == "i"
        and (not len(places) or bool(start <= places.min() and places.max() < end))
    )


def _spans(offsets: Array, places: Array, end: int) -> bool:
    """Whether `offsets` cut `places` into lists, and those are all below `end`."""
    return bool(offsets[0] == 0 and offsets[-1] == len(places) and (offsets[1:] >= offsets[:-1]).all()) and _within(
        places, end
    )
