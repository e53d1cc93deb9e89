"""Tables that are in memory already."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from hopsage.errors import HopsageError
from hopsage.tables.header import Wanted


def read_frame(frame: Any, wanted: Wanted) -> pa.Table:
    if isinstance(frame, pa.Table):
        return frame
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _from_pandas(frame, wanted)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        return frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
    if isinstance(frame, list) and all(isinstance(record, Mapping) for record in frame):
        return from_records(frame)
    raise HopsageError(f"Expected a path, a pandas or Polars DataFrame or an Arrow table, not {type(frame).__name__}.")


def from_records(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    names = dict.fromkeys(*record for record in records)
    return pa.table({str(name): to_column([record.get(name) for record in records]) for name in names})


def to_column(values: Any) -> pa.ChunkedArray:
    """Any sequence as a column. Values of mixed types, such as 7 and "A7", become text."""
    try:
        column = pa.array(values, from_pandas=True)
    except UnicodeError as error:
        raise HopsageError(
            f"Some text is not valid Unicode: {error}. Check the encoding that it was read in."
        ) from None
    except pa.ArrowException, OverflowError, TypeError:
        column = _mixed([value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in values])
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _text_of(value: object) -> str:
    """A value as an id would be spelled: 7.0 is 7."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def _mixed(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)  # NumPy cells that differed only in their dtype
    except pa.ArrowException, OverflowError, TypeError:
        return pa.array([None if pd.isna(value) is True else _text_of(value) for value in values], pa.string())


def _from_pandas(frame: Any, wanted: Wanted) -> pa.Table:
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    named = [*((name, frame.index.get_level_values(name)) for name in index), *frame.items()]
    columns = [to_column(values) if wanted(str(name)) else pa.nulls(len(frame)) for name, values in named]
    return pa.table(columns, [str(name) for name, _ in named])
