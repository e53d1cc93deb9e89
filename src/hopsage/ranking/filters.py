"""Which items a list may hold."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.features.column_types import COLUMN_TYPES
from hopsage.features.detection import detect
from hopsage.features.fitting import Unusable
from hopsage.tables.cells import decoded
from hopsage.tables.ids import as_sequence

_COMPARISONS = {">=": np.greater_equal, "<=": np.less_equal, ">": np.greater, "<": np.less}
_BOUNDS = _COMPARISONS | {"min": np.greater_equal, "max": np.less_equal}


def parse_conditions(conditions: Iterable[str]) -> dict[str, Any]:
    """From text such as `colour=red` and `price<20`. Values of one column are alternatives, and its bounds all hold."""
    where: dict[str, Any] = {}
    for condition in conditions:
        if not (parts := re.fullmatch(r"(?s)(.+?)(>=|<=|=|>|<)(.*)", condition)):
            raise HopsageError(
                f"A condition is COLUMN=VALUE or a bound, such as colour=red or price<20, not {condition!r}."
            )
        column, sign, value = parts.groups()
        if isinstance(so_far := where.setdefault(column.strip(), [] if sign == "=" else {}), list) != (sign == "="):
            raise HopsageError(f"Give column {column!r} either values or bounds, not both.")
        where[column.strip()] = [*so_far, value] if sign == "=" else so_far | {sign: value}
    return where


def matching(column: pa.ChunkedArray, name: str, condition: Any) -> Mask:
    """The rows that meet a value, a list of values, or bounds such as {">=": 5, "<": 20}. A blank meets none."""
    column, key = decoded(column), "category"
    with suppress(Unusable):
        key = detect(column, name)
    if isinstance(condition, Mapping):
        return _between(column, name, "date" if key == "date" else "number", condition)
    return _holds_any(column, name, key, list(as_sequence(condition)))


def groups_of(column: pa.ChunkedArray, name: str) -> Ints:
    """For each row, a number past all rows that it shares with those of the same value. A blank is alone."""
    if pa.types.is_nested(column.type):
        raise HopsageError(f"Column {name!r} holds {column.type}. max_per needs one value for each item.")
    labels = tokens.labels(decoded(column).combine_chunks())
    firsts = np.asarray(pc.index_in(labels, labels, skip_nulls=True).fill_null(-1), np.int64)
    return len(column) + np.where(firsts < 0, np.arange(len(column)), firsts)


def _between(column: pa.ChunkedArray, name: str, key: str, bounds: Mapping[str, Any]) -> Mask:
    if strange := [sign for sign in bounds if sign not in _BOUNDS]:
        raise HopsageError(f"A range has no bound {strange[0]!r}. Its bounds are: {', '.join(_BOUNDS)}.")
    try:
        cells = COLUMN_TYPES[key].read(column, name)
    except HopsageError as error:
        raise HopsageError(f"Bounds need a column that is all numbers or all dates. {error}") from None
    mask = cells == cells
    for sign, bound in bounds.items():
        if bound is not None:
            value = _read([bound], name, key)
            # A price that was stored in single precision is still the price that was typed.
            mask &= _BOUNDS[sign](cells, value.astype(np.float32) if column.type == pa.float32() else value)
    return np.asarray(mask)


def _spelled(values: Sequence[object]) -> pa.Array:
    return pa.array([str(value).encode(errors="replace").decode() for value in values], pa.large_string())


def _read(values: Sequence[object], name: str, key: str) -> Array:
    try:
        return np.asarray(COLUMN_TYPES[key].read(pa.chunked_array([_spelled(values)]), name))
    except HopsageError:
        raise HopsageError(f"Column {name!r} holds {key}s. Filter it by a {key}, not {values[0]!r}.") from None


def _holds_any(column: pa.ChunkedArray, name: str, key: str, values: Sequence[object]) -> Mask:
    """The rows whose cell is one of `values`, or has one among its tags. 3, 3.0 and "3" agree, and case is ignored."""
    if "vector" in key or (pa.types.is_nested(column.type) and not key.startswith("tags")):
        raise HopsageError(f"Column {name!r} holds {column.type}, which cannot be filtered by. Choose another column.")
    cells, mask = column.combine_chunks(), np.zeros(len(column), np.bool_)
    found = [] if pa.types.is_nested(column.type) else [tokens.category(cells)]
    for occurrences in [*found, tokens.tags(cells, key[-1])] if key.startswith("tags") else found:
        mask[occurrences.rows[np.isin(occurrences.hashes, tokens.category(_spelled(values)).hashes)]] = True
    if key in ("number", "date"):  # 2.50 and 2.5 differ as text
        read, targets = COLUMN_TYPES[key].read, _read(values, name, key)
        mask |= np.isin(read(column, name), targets if key == "date" else targets[abs(targets) < 2**53])
    return mask
