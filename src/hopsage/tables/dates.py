"""Times as people write them. Every result is in microseconds, UTC; a time with no zone is taken as UTC."""

import warnings
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy import pandas as pd

from hopsage.tables.cells import GLANCE, filled, is_number, is_text, refuse
from hopsage.tables.layout import flag
from hopsage.tables.pieces import pieces, piecewise, rewritten

TIME = pa.timestamp("us")

_DAY_NUMBERS = 32874, 54789  # 1990 to 2050, as a spreadsheet counts
_DAY_OF_1970 = 25569

_YEAR = r"^\s*([12]\d{3})(?:\.0)?\s*$"
_YEAR_LAST = r"^(?P<first>\d\d?)[/.-] ?(?P<second>\d\d?)[/.-] ?(?P<rest>\d\d(?:\d\d)?\b.*)"
# pandas would complete "May" or "10:30" to a date, so a cell must show a year and a month.
_DATE = (
    rf"(?i){_YEAR_LAST}|^[12]\d{{3}}[/.-][01]?\d([/.-]|$)|^\d{{8}}T\d"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4}|^\d\d?[ -][a-z]{3}[ -]\d\d\b|^\d{4}[ -][a-z]{3}"
)


def parse_dates(text: pa.ChunkedArray, name: str, order: str | None = None) -> pa.ChunkedArray:
    """Text to timestamps. With no `order`, the column as a whole must show whether day or month comes first."""
    chosen = cache(lambda: order or _shown_order(text))

    def parse(piece: pa.ChunkedArray) -> pa.ChunkedArray:
        if (times := _iso(piece)) is not None:
            return times
        cells = filled(piece)
        times = _parsed(_month_first(cells, name, chosen()))
        problem = "is not a date. Write it like 2024-04-03 08:26."
        refuse(piece, pc.and_(cells.is_valid(), times.is_null()), name, problem)
        return times

    return rewritten(text, parse)


def all_dates(text: pa.ChunkedArray) -> bool:
    """Whether every filled cell is a year or a date, in one order of day and month or the other."""
    cells = years_as_dates(filled(text))
    return bool(_parsed(cells).null_count == cells.null_count)


def years_as_dates(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """With its first day in place of each bare year. A column of numbers stays as it is, unless all are years."""
    if is_text(column):
        return rewritten(column, lambda piece: pc.replace_substring_regex(piece, _YEAR, r"\1-01-01"))
    if is_number(column.type):
        spelled = filled(column.cast(pa.string()))
        return years_as_dates(spelled) if pc.all(pc.match_substring_regex(spelled, _YEAR)).as_py() else column
    return column


def from_numbers(numbers: NDArray[np.float64], dated: bool | None) -> NDArray[np.datetime64]:
    """Digits such as 20240403, a spreadsheet's day numbers, or counts since 1970. `dated` is as in a Layout.

    One unit serves the whole column, so that numbers which only order the rows keep their order.
    """
    low, high, whole = np.inf, -np.inf, True
    for piece in pieces(numbers):
        known = piece[np.isfinite(piece)]
        low, high = known.min(initial=low), known.max(initial=high)
        whole = whole and np.array_equal(known, np.rint(known))
    if dated is not False and 19000101 <= low <= high <= 21001231:
        with suppress(pa.ArrowInvalid):
            return piecewise(numbers, _from_digits, "datetime64[us]")
    start, per_unit = 0, 1e6  # seconds, then milliseconds and so on: the first that ends before the year 5000
    while max(-low, high) * per_unit > 1e17:
        per_unit /= 1000
    if _DAY_NUMBERS[0] <= low <= high <= _DAY_NUMBERS[1] and (not whole if dated is None else dated):
        start, per_unit = _DAY_OF_1970, 86_400e6

    def counted(piece: NDArray[np.float64]) -> NDArray[np.datetime64]:
        known = np.isfinite(piece)
        micros = np.where(known, piece - start, 0) * per_unit
        micros = np.round(micros, -3 if start else 0).astype(np.int64)  # a spreadsheet keeps milliseconds
        return np.where(known, micros.view("datetime64[us]"), np.datetime64("NaT", "us"))

    return piecewise(numbers, counted, "datetime64[us]")


def _from_digits(numbers: NDArray[np.float64]) -> pa.Array:
    digits = pa.array(numbers, mask=~np.isfinite(numbers)).cast(pa.string())
    return pc.replace_substring_regex(digits, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3").cast(TIME)


def _day_and_month(cells: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    """In either order, of the cells that end in a year."""
    parts = pc.extract_regex(cells, _YEAR_LAST)
    return [pc.struct_field(parts, part).cast(pa.int8()) for part in ("first", "second")]


def _shown_order(text: pa.ChunkedArray) -> str | None:
    for piece in pieces(text):
        for order, days in zip(("dmy", "mdy"), _day_and_month(filled(piece)), strict=True):
            if pc.any(pc.greater(days, 12)).as_py():
                return order
    return None


def _month_first(cells: pa.ChunkedArray, name: str, order: str | None) -> pa.ChunkedArray:
    """Rewrites 31.12.2024 as 12/31/2024, so that pandas has no order to guess."""
    first, second = _day_and_month(cells)
    if first.null_count == len(first):
        return cells
    if order is None:
        problem = f"may have its day or its month first. Say dmy or mdy with {flag('date_order')}."
        refuse(cells, pc.not_equal(first, second), name, problem)
    day_first = order == "dmy"
    problem = f"does not have its {'day' if day_first else 'month'} first, as the column should."
    refuse(cells, pc.greater(second if day_first else first, 12), name, problem)
    return pc.replace_substring_regex(cells, _YEAR_LAST, r"\2/\1/\3" if day_first else r"\1/\2/\3")


def _iso(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    for kind in (TIME, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:GLANCE].cast(kind)  # failing is slow
            return cells.cast(kind).cast(TIME)
    return None


def _parsed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where a cell is no date. Arrow reads ISO 8601 quickly; pandas reads the rest, each distinct value once."""
    if (quick := _iso(cells)) is not None:
        return quick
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
