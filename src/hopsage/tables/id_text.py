"""How ids are spelled: when they are whole numbers, and which spellings mean the same id."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError
from hopsage.tables.cells import GLANCE, contains, decoded, is_bare, is_number, is_text, refuse

TEXT = pa.large_string()
_WHOLE = r"^(0|-?[1-9][0-9]{0,18})(?:\.0+)?$"
_EXPONENT = "has an exponent, so ids may have been rounded. Save them with all their digits, as integers or text."
_ROUNDED = "has been rounded, so ids may have merged. Store them as integers or text."


def plain_ids(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type as int64 or text. NaN becomes null."""
    column = decoded(column)
    if is_text(column):
        return column
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if is_number(column.type) or pa.types.is_null(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    if column.type == pa.uuid():
        return pa.chunked_array([[value and str(value) for value in column.to_pylist()]], TEXT)
    try:
        return column.cast(TEXT)
    except pa.ArrowException:
        raise HopsageError(f"Ids must be whole numbers or text, not {column.type}.") from None


def checked_ids(table: pa.Table, name: str) -> pa.ChunkedArray:
    """A table's column of ids, with null for blanks. Refuses ids that have lost digits."""
    column = table[name]
    if pa.types.is_floating(column.type):
        exact = 2.0 ** (np.finfo(f"float{column.type.bit_width}").nmant + 1)
        refuse(column, pc.greater(pc.abs(column.cast(pa.float64())), exact), name, _ROUNDED)
    ids = plain_ids(column)
    if not is_text(ids):
        return ids
    blank = pc.equal(pc.binary_length(ids), 0)
    if not is_bare(ids):
        blank = pc.or_(blank, pc.utf8_is_space(ids))
        if contains(ids, "+"):
            refuse(ids, pc.match_substring_regex(ids, r"^\d([.,]\d+)?[Ee]\+\d\d$"), name, _EXPONENT)
    return pc.if_else(blank, None, ids) if pc.any(blank).as_py() else ids


def as_whole(ids: pa.Array) -> pa.Array | None:
    """The ids as int64, if every one is a plain whole number that fits: 7 or 7.0, but not 007."""
    if not is_text(ids):
        return ids
    if len(ids) > GLANCE and as_whole(ids[:GLANCE]) is None:
        return None
    with suppress(pa.ArrowInvalid):  # most ids need no pattern, which costs more than all else in a small query
        if (whole := ids.cast(pa.int64())).cast(ids.type).equals(ids):
            return whole
    if pc.all(pc.match_substring_regex(ids, _WHOLE), min_count=0).as_py():
        with suppress(pa.ArrowInvalid):
            return pc.replace_substring_regex(ids, r"\.0+$", "").cast(pa.int64())
    return None


def without_zero_fraction(ids: pa.Array) -> pa.Array:
    """As text, in which 7.0 has become 7."""
    return pc.replace_substring_regex(ids.cast(TEXT), _WHOLE, r"\1")


def other_spellings(stored: pa.DataType) -> list[Callable[[pa.Array], pa.Array]]:
    """What else an id may be stored as, best first. A column of text keeps 7.0 as it is, and 7 must still find it."""
    if stored == TEXT:
        return [without_zero_fraction, lambda ids: pc.replace_substring_regex(ids.cast(TEXT), _WHOLE, r"\1.0")]
    return [_whole_ones]


def places_in(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Where each id is among the text `known`, by the first of its spellings that is there; null for none."""
    places = pc.index_in(ids.cast(TEXT), known)
    for respell in other_spellings(TEXT):
        if places.null_count:
            places = pc.coalesce(places, pc.index_in(respell(ids), known))
    return places


def _whole_ones(ids: pa.Array) -> pa.Array:
    """As int64, with null for each that is no such number."""
    numbers = pc.if_else(pc.match_substring_regex(ids, _WHOLE), without_zero_fraction(ids), None)
    numbers = numbers.cast(pa.decimal128(19))
    fits = pc.and_(pc.greater_equal(numbers, -(2**63)), pc.less_equal(numbers, 2**63 - 1))
    return pc.if_else(fits, numbers, None).cast(pa.int64())
