"""Which items a list may hold."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from hopsage.arrays import Mask
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.features.column_types import COLUMN_TYPES
from hopsage.features.detection import detect
from hopsage.features.fitting import Unusable
from hopsage.tables.cells import decoded


def holds_any(column: pa.ChunkedArray, name: str, values: Sequence[object]) -> Mask:
    """The rows whose cell is one of `values`, or has one among its tags. 3, 3.0 and "3" agree, and case is ignored."""
    column, key = decoded(column), "category"
    wanted = pa.array([str(value).encode(errors="replace").decode() for value in values], pa.large_string())
    with suppress(Unusable):
        key = detect(column, name)
    if "vector" in key or (pa.types.is_nested(column.type) and not key.startswith("tags")):
        raise HopsageError(f"Column {name!r} holds {column.type}, which cannot be filtered by. Choose another column.")
    cells, mask = column.combine_chunks(), np.zeros(len(column), np.bool_)
    found = [] if pa.types.is_nested(column.type) else [tokens.category(cells)]
    for occurrences in [*found, tokens.tags(cells, key[-1])] if key.startswith("tags") else found:
        mask[occurrences.rows[np.isin(occurrences.hashes, tokens.category(wanted).hashes)]] = True
    if key in ("number", "date"):  # 2.50 and 2.5 differ as text
        read = COLUMN_TYPES[key].read
        try:
            targets = read(pa.chunked_array([wanted]), name)
        except HopsageError:
            raise HopsageError(f"Column {name!r} holds {key}s. Filter it by a {key}, not {values[0]!r}.") from None
        mask |= np.isin(read(column, name), targets if key == "date" else targets[abs(targets) < 2**53])
    return mask
