"""Results leave a model as batches of Arrow tables, so that a file can be written in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from hopsage.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROWS = 1 << 18
_BATCH_LISTS = 1 << 13


def batches(count: int, k: int) -> Iterator[slice]:
    """Of `count` lists of `k` rows. There is at least one, so that even an empty result has its columns."""
    size = max(1, min(_BATCH_LISTS, _BATCH_ROWS // k))
    return (slice(start, min(start + size, count)) for start in range(0, max(count, 1), size))


def vector_tables(name: str, ids: pa.Array, vectors_of: Callable[[slice], Floats]) -> Iterator[pa.Table]:
    for part in batches(len(ids), 1):
        vectors = vectors_of(part)
        yield pa.table(
            {name: ids[part], "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}
        )


def to_frame(tables: Iterable[pa.Table]) -> "pd.DataFrame":
    frame: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    return frame
