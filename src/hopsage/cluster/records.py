"""Vectors and blocks as Spark's rows. Both travel as bytes, which the JVM moves without looking inside."""

from io import BytesIO

import numpy as np
import pyarrow as pa

from hopsage.arrays import Array, Floats, Ints
from hopsage.sampling.block import Bags, Block, Ties

VECTORS = "row long, vector binary"
BLOCKS = "block long, rows array<long>, sources array<long>, arrays binary"


def vector_records(rows: Ints, vectors: Floats) -> pa.RecordBatch:
    memory = pa.py_buffer(np.ascontiguousarray(vectors, np.float32))
    column = pa.Array.from_buffers(pa.binary(4 * vectors.shape[1]), len(vectors), [None, memory])
    return pa.record_batch({"row": rows, "vector": column.cast(pa.binary())})


def vectors_in(records: pa.Table | pa.RecordBatch) -> Floats:
    """A copy, of one record or more."""
    column = records["vector"]
    column = column.cast(pa.binary(len(column[0].as_py())))
    column = pa.concat_arrays(pa.chunked_array(column).chunks)
    return np.frombuffer(column.buffers()[1], np.float32).reshape(len(column), -1)


def block_record(block: Block, *, piece: bool) -> pa.RecordBatch:
    """A block's key is its first row."""
    ties, packed = block.ties, BytesIO()
    more: list[Array] = [] if ties is None else [ties.sides, ties.numbers, *vars(ties.tokens).values()]
    np.savez(packed, block.own.places, block.counts, *vars(block.neighbors).values(), *more)
    lists = {"rows": [block.rows], "sources": [block.sources]}
    return pa.record_batch({"piece": [piece], "block": block.rows[:1], **lists, "arrays": [packed.getvalue()]})


def block_in(record: pa.Table) -> Block:
    rows, sources = (np.array(record[name][0].values) for name in ("rows", "sources"))
    own, counts, offsets, places, weights, *more = np.load(BytesIO(record["arrays"][0].as_py())).values()
    ties = Ties(more[0], more[1], Bags(*more[2:])) if more else None
    return Block(rows, Bags.each(own), Bags(offsets, places, weights), counts, len(sources), sources, ties)
