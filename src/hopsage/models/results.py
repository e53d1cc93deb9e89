"""Results leave a model as batches of Arrow tables, so that a file can be written in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROWS = 1 << 18
_BATCH_LISTS = 1 << 13


def batches(count: int, k: int) -> Iterator[slice]:
    """Of `count` lists of `k` rows. There is at least one, so that even an empty result has its columns."""
    size = max(1, min(_BATCH_LISTS, _BATCH_ROWS // k))
    return (slice(start, min(start + size, count)) for start in range(0, max(count, 1), size))


def to_frame(tables: Iterable[pa.Table]) -> "pd.DataFrame":
    frame: pd.DataFrame = (table := pa.concat_tables(tables)).to_pandas()
    frame.attrs = {key.decode(): value.decode() for key, value in (table.schema.metadata or {}).items()}
    return frame
