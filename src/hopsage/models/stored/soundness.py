"""Whether a loaded model's arrays agree with each other. Kernels check no bounds, and a checksum can be made to fit."""

from collections.abc import Generator, Iterator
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

type Facts = Iterator[tuple[str, bool]]
"""Each names a part of the model, and says whether something that must hold of it does."""


def checked_model(state: State, path: Path) -> Trained:
    with suspecting(path):
        trained = Trained.from_state(state)
        require(_facts(trained), path)
    return trained


def require(facts: Facts, path: Path) -> None:
    """It stops at the first that fails, since a later one may rely on it."""
    for part, holds in facts:
        if not holds:
            raise damaged(path, f"has {part} that do not agree with the rest")


@contextmanager
def suspecting(path: Path) -> Generator[None]:
    """Within the block, an error that would otherwise be a bug means that the files at `path` are damaged."""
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
        yield "features", shape["tokens"] == sum(one.vocabulary for one in schema.subjects.values())
        yield "features", shape["nodes"] == sum(schema.counts[name] for name in schema.subjects)
        if ties := shape.get("ties"):
            yield "features", ties["tokens"] == sum(one.vocabulary for one in schema.edges.values())
            yield "features", ties["sides"] == schema.sides
    if trained.ranker is not None:
        yield from _ranker_facts(trained.ranker, trained)


def graph_facts(graph: Graph) -> Facts:
    rows = 0
    for nodes in graph.nodes.values():
        nodes.ids.values.validate(full=True)
        nodes.sheet.settled.validate(full=True)
        yield "nodes", nodes.start == rows
        yield "nodes", all(own is None or own.shape == (len(nodes),) for own in (nodes.times, nodes.alive))
        rows = nodes.end
    for relation in graph.relations:
        relation.sheet.settled.validate(full=True)

    edges = graph.edges
    items = len(graph.subjects) if graph.stride > 1 else None
    yield "edges", all(column.shape == (len(edges),) for column in edges.columns.values())
    yield "edges", _within(edges.source, rows, items or 0) and _within(edges.target, rows if items is None else items)
    yield "edges", edges.kind is None or _within(edges.kind, len(graph.events or graph.relations))

    offsets, neighbors, edge_rows, running = graph.adjacency.links.base
    yield "neighbour lists", offsets.shape == (rows + 1,) and _spans(offsets, neighbors, rows)
    yield "neighbour lists", edge_rows.shape == neighbors.shape and _within(edge_rows, len(edges))
    yield "neighbour lists", running.shape == (0 if edges.pull is None else len(neighbors),)
    if items is not None:  # items have only users as neighbours, and users only items
        yield "neighbour lists", _within(neighbors[: offsets[items]], rows, items)
        yield "neighbour lists", _within(neighbors[offsets[items] :], items)


def _ranker_facts(ranker: Ranker, trained: Trained) -> Facts:
    known, schemas = ranker.known, trained.schema.nodes
    items, width = known.vectors.shape
    content, tokens, index = known.content, known.content.tokens, known.index
    yield "counts", known.counts.shape == (items, 2) and known.lenders.shape == (items,)
    yield "counts", known.edges.time is None or (known.moments.ndim == 1 and len(known.moments) > 1)
    yield "vectors", known.taste is None or known.taste.shape == (width, width)
    yield "features", content.dense.shape == (items, schemas["item"].width)
    yield "features", content.vocabulary == schemas["item"].vocabulary
    yield "features", len(tokens) == items and _spans(tokens.offsets, tokens.places, content.vocabulary)
    yield "features", tokens.weights.shape == tokens.places.shape
    yield "events", known.events.weights.shape == (max(len(trained.graph.events), 1),)
    for scorer in ranker.for_you, ranker.related:
        yield "scorers", scorer.direct.shape == scorer.typical.shape == (len(SIGNALS),)
        yield "scorers", scorer.hidden.shape == (len(SIGNALS), len(scorer.biases))
        yield "scorers", scorer.outputs.shape == scorer.biases.shape
    if ranker.profile is not None:
        yield "profiles", ranker.profile.tokens.shape == (max(schemas["user"].vocabulary, 1), width)
    yield "indexes", index.size == items
    yield "indexes", _within(index.recent, items) and index.recent_codes.count == len(index.recent)
    yield "indexes", all(all(_index_facts(part, items, width)) for part in (index.settled, index.recent_codes))


def _index_facts(part: Codes | Cells | Hashes, items: int, width: int) -> Iterator[bool]:
    if isinstance(part, Codes):
        block_shape = Codes.of(np.empty((0, width), np.float32)).digits.shape[1:]
        room = len(part.digits) * block_shape[1]
        yield part.digits.shape[1:] == block_shape and part.measures.shape == (3, room)
        yield part.width == width and part.count <= min(room, items)
    elif isinstance(part, Cells):
        yield part.centres.shape == (part.lists.nlist, width) and part.lists.d == width
        yield _within(part.homes, len(part.centres))
    else:
        tables, bits, across = part.planes.shape
        yield across == width and part.centre.shape == (width,)
        yield part.offsets.shape == (tables, 2**bits + 1) and len(part.postings) == tables
        yield from (_spans(*table, items) for table in zip(part.offsets, part.postings, strict=True))


def _within(places: Array, end: int, start: int = 0) -> bool:
    if places.ndim != 1 or places.dtype.kind != "i":
        return False
    return not len(places) or bool(start <= places.min() and places.max() < end)


def _spans(offsets: Array, places: Array, end: int) -> bool:
    """Whether `offsets` cut `places` into lists, and those are all below `end`."""
    ascending = (offsets[1:] >= offsets[:-1]).all()
    return bool(offsets[0] == 0 and offsets[-1] == len(places) and ascending) and _within(places, end)
