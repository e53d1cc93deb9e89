"""Numbers as people write them."""

from contextlib import suppress
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.cells import GLANCE, filled, is_text, refuse
from hopsage.tables.layout import flag
from hopsage.tables.pieces import pieces, rewritten

SEMICOLONS = {b"separator": b";"}
"""The metadata of a table from such a file, as is written where the comma is the decimal mark."""

_THOUSANDS = {".": ",", ",": "."}  # by decimal mark
_SPACERS = r"\p{Zs}'\x{2019}"
_EITHER = f"may have a decimal {{0}} or a thousands {{0}}. Give the decimal mark with {flag('decimal')}."


def parse_numbers(text: pa.ChunkedArray, name: str, decimal: str | None = None) -> pa.ChunkedArray:
    """Text to float64. With no `decimal`, the column as a whole must show which mark it uses."""
    mark = cache(lambda: decimal or _shown_mark(text))

    def parse(piece: pa.ChunkedArray) -> pa.ChunkedArray:
        if (numbers := _plain(piece)) is not None and (not _has(piece, ".") or mark() != ","):
            return numbers
        bare, point = _bare(piece), mark() or "."
        refuse(piece, pc.invert(_fits(bare, point)), name, f"is not a number with {point!r} as its decimal mark.")
        if mark() is None:
            refuse(piece, pc.match_substring(bare, ","), name, _EITHER.format("comma"))
        digits = pc.replace_substring_regex(bare, f"[{_THOUSANDS[point]}{_SPACERS}]", "")
        return pc.replace_substring(digits, point, ".").cast(pa.float64())

    return rewritten(text, parse)


def semicolon_mark(table: pa.Table, name: str) -> str | None:
    """In a file with semicolons, 1.234 is as likely to be over a thousand. Its other columns must then tell."""
    if table.schema.metadata != SEMICOLONS or not _is_numeric(column := table[name]):
        return None
    if not _has(column, ".") or _shown_mark(column) or not all(map(all_numbers, pieces(column))):
        return None
    marks = {_shown_mark(other) for other in table.columns if _is_numeric(other)} - {None}
    if len(marks) != 1:
        refuse(column, pc.match_substring(column, "."), name, _EITHER.format("point"))
    return marks.pop()


def all_numbers(text: pa.ChunkedArray) -> bool:
    """Whether every filled cell is a number, all with one decimal mark. Zero-padded codes are not numbers."""
    bare = _bare(text)
    if pc.any(pc.match_substring_regex(bare, r"^0\d+$")).as_py():
        return False
    return any(pc.all(_fits(bare, mark), min_count=0).as_py() for mark in _THOUSANDS)


def _shown_mark(text: pa.ChunkedArray) -> str | None:
    """The mark that more cells fit, in the first piece where there is a difference."""
    for piece in pieces(text):
        if _has(piece, ".") or _has(piece, ","):
            bare = _bare(piece)
            points, commas = (pc.sum(_fits(bare, mark), min_count=0).as_py() for mark in ".,")
            if points != commas:
                return "." if points > commas else ","
    return None


def _plain(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The numbers, if they are spelled as programs spell them."""
    with suppress(pa.ArrowInvalid):
        text[:GLANCE].cast(pa.float64())  # failing is slow
        return text.cast(pa.float64())
    return None


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return is_text(column) and all_numbers(column[:GLANCE])


def _has(text: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    unpriced = pc.replace_substring_regex(filled(text), r"\p{Zs}?\p{Sc}\p{Zs}?", "")
    return pc.replace_substring(unpriced, "\N{MINUS SIGN}", "-")


def _fits(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_THOUSANDS[mark]}{_SPACERS}]\d{{3}})+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    return pc.match_substring_regex(text, rf"(?i)^[+-]?({number}|inf|infinity)$")
