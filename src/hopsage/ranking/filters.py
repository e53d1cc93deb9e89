"""Which items a list may hold."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from hopsage.arrays import Mask
from hopsage.features import tokens
from hopsage.features.column_types import COLUMN_TYPES
from hopsage.features.detection import detect
from hopsage.features.fitting import Unusable
from hopsage.tables.cells import decoded


def holds_any(column: pa.ChunkedArray, name: str, values: Sequence[object]) -> Mask:
    """The rows whose cell is one of `values`, or has one among its tags. 3, 3.0 and "3" agree, and case is ignored."""
    column, key = decoded(column), "category"
    wanted = pa.array([str(value) for value in values], pa.large_string())
    with suppress(Unusable):
        key = detect(column, name)
    if key in ("number", "date"):
        read = COLUMN_TYPES[key].read
        return np.isin(read(column, name), read(pa.chunked_array([wanted]), name))
    cells = column.combine_chunks()
    found = tokens.tags(cells, key[-1]) if key.startswith("tags") else tokens.category(cells)
    mask = np.zeros(len(column), np.bool_)
    mask[found.rows[np.isin(found.hashes, tokens.category(wanted).hashes)]] = True
    return mask
