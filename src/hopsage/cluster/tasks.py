"""What executors run. Each result depends on its input alone, so Spark may run a task twice, or anywhere."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import torch

from hopsage.cluster.blocks import blocks_of
from hopsage.cluster.job import Job
from hopsage.cluster.plan import Plan, plan_of
from hopsage.cluster.records import block_in, block_record, vector_records, vectors_in
from hopsage.errors import HopsageError
from hopsage.models.answering.exports import vector_tables
from hopsage.models.node_models import with_type
from hopsage.models.stored.trained import Trained
from hopsage.nn.runtime import own_defaults, tuned
from hopsage.ranking.queries import pooled
from hopsage.sampling.block import Bags
from hopsage.tables.write import write_table

_BLOCK_BYTES = 1 << 25
_MOST_ROWS = 1 << 17


@lru_cache(1)
def opened(job: Job) -> tuple[Trained, Plan]:
    """Once for each process, which runs many tasks."""
    if not job.scratch.is_dir():
        raise HopsageError(
            f"An executor cannot find {job.scratch}. Write to storage that all machines have at the same path."
        )
    with own_defaults():
        return (trained := job.open()), plan_of(trained, job.lenders)


def block_size(job: Job) -> int:
    """About the most vectors that a task holds at once."""
    return job.block_size or min(_BLOCK_BYTES // (4 * opened(job)[1].width), _MOST_ROWS)


def encode(job: Job, start: int, stop: int) -> Iterator[pa.RecordBatch]:
    with _running(job) as plan:
        vectors = plan.first(rows := np.arange(start, stop))
    yield vector_records(rows, vectors)


def sample(job: Job, hop: int, start: int, stop: int) -> Iterator[pa.RecordBatch]:
    with _running(job) as plan:
        assert plan.neighborhoods is not None
        for block, pieces in blocks_of(plan.neighborhoods, np.arange(start, stop), hop, block_size(job), plan.evenly):
            yield block_record(block, piece=False)
            yield from (block_record(piece, piece=True) for piece in pieces)


def project(job: Job, layer: int, vectors: pa.RecordBatch) -> pa.RecordBatch:
    with _running(job) as plan:
        projection = plan.layers[layer].project
        assert projection is not None
        return vector_records(vectors["row"], projection(vectors_in(vectors)))


def add_up(record: pa.Table, joined: pa.Table) -> pa.RecordBatch:
    """One piece of a hub's neighbours."""
    piece = block_in(record)
    return vector_records(piece.rows, pooled(piece.neighbors, vectors_in(_in_order(joined, piece.size))))


def pool(job: Job, layer: int, apart: bool, record: pa.Table, joined: pa.Table) -> pa.RecordBatch:
    """`joined` has the sources' messages. If the rows' own vectors are `apart` from those, they come next."""
    block = block_in(record)
    joined = _in_order(joined, block.size + apart * len(block.rows))
    own = messages = vectors_in(joined[: block.size])
    if apart:
        own, block = vectors_in(joined[block.size :]), replace(block, own=Bags.each(np.arange(len(block.rows))))
    with _running(job) as plan:
        return vector_records(block.rows, plan.layers[layer].combine(own, messages, block))


def export(job: Job, vectors: pa.Table) -> str:
    """A run of rows to a file, under the user's ids."""
    trained, vectors = opened(job)[0], vectors.sort_by("row")
    graph, rows, values = trained.graph, vectors["row"].to_numpy(), vectors_in(vectors)
    types, tables = [graph.nodes[name] for name in job.types], list[pa.Table]()
    for nodes in types:
        places = rows - nodes.start
        at = nodes.living(places[(places >= 0) & (places < len(nodes))]) - places[0]  # the rows are consecutive
        name = "item_id" if trained.ranker else "node_id"
        for table in vector_tables(nodes, rows[at], values[at].__getitem__, job.lineage, name):
            tables.append(table if trained.ranker or len(graph.nodes) == 1 else with_type(table, nodes, types))
    write_table(tables, path := job.scratch / f"part-{rows[0]:012d}.parquet")
    return path.name


@contextmanager
def _running(job: Job) -> Generator[Plan]:
    """On one thread: Spark runs a task for each core."""
    with own_defaults(), tuned(1), torch.no_grad():
        yield opened(job)[1]


def _in_order(joined: pa.Table, count: int) -> pa.Table:
    """The count is checked here, since kernels check no bounds."""
    if len(joined) != count:
        raise HopsageError(f"A task got {len(joined):,} vectors in place of {count:,}. Check the job's storage.")
    return joined.sort_by("place")
