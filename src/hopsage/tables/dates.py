"""Times as people write them. Every result is in microseconds, UTC; a time with no zone is taken as UTC."""

import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hopsage.tables.cells import filled, refuse
from hopsage.tables.layout import flag

TIME = pa.timestamp("us")

_YEAR_LAST = r"^(?P<first>\d\d?)[/.-] ?(?P<second>\d\d?)[/.-] ?(?P<rest>\d\d(?:\d\d)?\b.*)"
# pandas would complete "May" or "10:30" to a date, so a cell must show a year and a month.
_DATE = (
    rf"(?i){_YEAR_LAST}|^[12]\d{{3}}[/.-][01]?\d([/.-]|$)|^\d{{8}}T\d"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4}|^\d\d?[ -][a-z]{3}[ -]\d\d\b|^\d{4}[ -][a-z]{3}"
)


def parse_dates(text: pa.ChunkedArray, name: str, order: str | None = None) -> pa.ChunkedArray:
    """Text to timestamps. With no `order`, the column as a whole must show whether day or month comes first."""
    cells = filled(text)
    times = _parsed(_month_first(cells, name, order))
    refuse(text, pc.and_(cells.is_valid(), times.is_null()), name, "is not a date. Write it like 2024-04-03 08:26.")
    return times


def all_dates(text: pa.ChunkedArray) -> bool:
    """Whether every filled cell is a date, in one order of day and month or the other."""
    cells = filled(text)
    return bool(_parsed(cells).null_count == cells.null_count)


def from_epoch(numbers: NDArray[np.float64]) -> pa.ChunkedArray:
    """Numbers to timestamps. One unit serves the column, so numbers that are only an order keep it."""
    known = np.isfinite(numbers)
    numbers = np.where(known, numbers, 0)
    largest = np.abs(numbers).max(initial=0)
    if 19000101 <= numbers.min(where=known, initial=np.inf) <= largest <= 21001231:
        digits = pa.chunked_array([pa.array(numbers, mask=~known)]).cast(pa.string())
        with suppress(pa.ArrowInvalid):
            return pc.replace_substring_regex(digits, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3").cast(TIME)
    per_unit = 1e6  # seconds, then milliseconds and so on: the first that ends before the year 5000
    while largest * per_unit > 1e17:
        per_unit /= 1000
    return pa.chunked_array([pa.array(np.rint(numbers * per_unit).astype(np.int64), TIME, mask=~known)])


def _month_first(cells: pa.ChunkedArray, name: str, order: str | None) -> pa.ChunkedArray:
    """Rewrites 31.12.2024 as 12/31/2024, so that pandas has no order to guess."""
    parts = pc.extract_regex(cells, _YEAR_LAST)
    if parts.null_count == len(parts):
        return cells
    first, second = (pc.struct_field(parts, part).cast(pa.int8()) for part in ("first", "second"))
    if order is None and max(pc.max(first).as_py(), pc.max(second).as_py()) <= 12:
        problem = f"may have its day or its month first. Say dmy or mdy with {flag('date_order')}."
        refuse(cells, pc.not_equal(first, second), name, problem)
    day_first = order == "dmy" if order else pc.max(first).as_py() > 12
    problem = f"does not have its {'day' if day_first else 'month'} first, as the column should."
    refuse(cells, pc.greater(second if day_first else first, 12), name, problem)
    return pc.replace_substring_regex(cells, _YEAR_LAST, r"\2/\1/\3" if day_first else r"\1/\2/\3")


def _parsed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where a cell is no date. Arrow reads ISO 8601 quickly; pandas reads the rest, each distinct value once."""
    for kind in (TIME, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return cells.cast(kind).cast(TIME)
    import pandas as pd

    distinct = cells.unique()
    distinct = distinct.filter(pc.match_substring_regex(distinct, _DATE))
    spelled = distinct.to_numpy(zero_copy_only=False)
    times = np.full(len(spelled), "NaT", "datetime64[us]")
    with warnings.catch_warnings(action="ignore"):
        for spelling in ("ISO8601", None, "mixed"):  # quickest first; None is that of the first value left
            left = np.isnat(times)
            read = pd.to_datetime(spelled[left], format=spelling, utc=True, errors="coerce")
            times[left] = read.tz_localize(None).to_numpy("datetime64[us]")
    return pa.chunked_array([pa.array(times, TIME, from_pandas=True)]).take(pc.index_in(cells, distinct))
