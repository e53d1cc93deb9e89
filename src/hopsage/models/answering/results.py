"""Results leave a model as batches of Arrow tables, so that a file can be written in bounded memory."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
lazy import pandas as pd

from hopsage.memory import require_memory

_BATCH_ROWS = 1 << 18
_BATCH_LISTS = 1 << 13
_ROW_BYTES = 64
_WORTH_THREADS = 1 << 16


def batches(count: int, k: int, held: int = 0) -> Iterator[slice]:
    """Of `count` lists of `k` rows. There is at least one, so that even an empty result has its columns.

    If the caller will hold `held` rows of every list at once, they must fit in memory.
    """
    advice = "Ask for fewer or shorter lists, or write them to a file with the command line."
    require_memory(_ROW_BYTES * count * held, f"{count:,} lists of {held:,}", advice)
    size = max(1, min(_BATCH_LISTS, _BATCH_ROWS // k))
    return (slice(start, min(start + size, count)) for start in range(0, max(count, 1), size))


def to_frame(tables: Iterable[pa.Table]) -> pd.DataFrame:
    table = pa.concat_tables(tables)
    frame: pd.DataFrame = table.to_pandas(use_threads=len(table) > _WORTH_THREADS)
    frame.attrs = {key.decode(): value.decode() for key, value in (table.schema.metadata or {}).items()}
    return frame
