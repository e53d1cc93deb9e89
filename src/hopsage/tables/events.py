"""The names of kinds of events, such as view and purchase."""

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError
from hopsage.tables.id_text import TEXT, plain_ids, without_zero_fraction


def event_names(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Case and spaces around a name do not matter, and 2.0 is 2."""
    names = pc.utf8_lower(pc.utf8_trim_whitespace(plain_ids(column).cast(TEXT)))
    names = without_zero_fraction(names) if pc.any(pc.ends_with(names, "0")).as_py() else names
    return pc.if_else(pc.equal(names, ""), None, names)


def checked_events(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        raise HopsageError(f"Column {name!r} holds {column.type}. A kind of event is a word or a number.")
    return event_names(column)
