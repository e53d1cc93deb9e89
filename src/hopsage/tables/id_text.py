"""How ids are spelled: when they are whole numbers, and which spellings mean the same id."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError
from hopsage.tables.cells import decoded, is_text, refuse

TEXT = pa.large_string()
_WHOLE = r"^(0|-?[1-9][0-9]{0,18})(?:\.0+)?$"


def plain_ids(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type as int64 or text. NaN becomes null."""
    column = decoded(column)
    if is_text(column):
        return column
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_null(column.type):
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
    column, rounded = table[name], "has been rounded, so ids may have merged. Store them as integers or text."
    if pa.types.is_floating(column.type):
        exact = 2.0 ** (np.finfo(f"float{column.type.bit_width}").nmant + 1)
        refuse(column, pc.greater(pc.abs(column.cast(pa.float64())), exact), name, rounded)
    ids = plain_ids(column)
    if not is_text(ids):
        return ids
    if pc.any(pc.match_substring(ids, "+")).as_py():
        refuse(ids, pc.match_substring_regex(ids, r"^\d[.,]\d+[Ee]\+\d\d$"), name, rounded)
    blank = pc.or_(pc.equal(pc.binary_length(ids), 0), pc.utf8_is_space(ids))
    return pc.if_else(blank, None, ids) if pc.any(blank).as_py() else ids


def as_whole(ids: pa.Array) -> pa.Array | None:
    """The ids as int64, if every one is a plain whole number that fits: 7 or 7.0, but not 007."""
    if not is_text(ids):
        return ids
    if pc.all(pc.match_substring_regex(ids, _WHOLE), min_count=0).as_py():
        with suppress(pa.ArrowInvalid):
            return pc.replace_substring_regex(ids, r"\.0+$", "").cast(pa.int64())
    return None


def spellings(text: str) -> list[str]:
    """What an id may be stored as, best first. A column of text keeps 7.0 as it is, and 7 must still find it."""
    whole = re.fullmatch(_WHOLE, text)
    return [text, whole[1], f"{whole[1]}.0"] if whole else [text]


def places_in(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Where each id is among `known`, by the first of its `spellings` that is there; null for none."""
    if not is_text(known) and (whole := as_whole(ids)) is not None:
        return pc.index_in(whole, known)
    ids, known = ids.cast(TEXT), known.cast(TEXT)
    places = pc.index_in(ids, known)
    for spelling in (r"\1", r"\1.0"):
        if places.null_count:
            places = pc.coalesce(places, pc.index_in(pc.replace_substring_regex(ids, _WHOLE, spelling), known))
    return places
