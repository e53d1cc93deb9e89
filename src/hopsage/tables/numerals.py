"""Numbers as people write them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.cells import GLANCE, contains, filled, is_text, refuse
from hopsage.tables.layout import flag
from hopsage.tables.pieces import pieces, rewritten

SEMICOLONS = {b"separator": b";"}
"""Marks a table from a file with semicolons, which are usual where the comma is the decimal mark."""

_THOUSANDS = {".": ",", ",": "."}  # by decimal mark
_SPACERS = r"\p{Zs}'\x{2019}"
_EITHER = f"may have a decimal {{0}} or a thousands {{0}}. Give the decimal mark with {flag('decimal')}."


def parse_numbers(text: pa.ChunkedArray, name: str, decimal: str | None = None) -> pa.ChunkedArray:
    """Text to float64. With no `decimal`, the column as a whole must show which mark it uses."""
    mark = cache(lambda: decimal or _shown_mark(text))

    def parse(piece: pa.ChunkedArray) -> pa.ChunkedArray:
        if (numbers := _plain(piece)) is not None and (not contains(piece, ".") or mark() != ","):
            return numbers
        bare, point = _undecorated(piece), mark() or "."
        refuse(piece, pc.invert(_fits(bare, point)), name, f"is not a number with {point!r} as its decimal mark.")
        if mark() is None:
            refuse(piece, pc.match_substring(bare, ","), name, _EITHER.format("comma"))
        digits = pc.replace_substring_regex(bare, f"[{_THOUSANDS[point]}{_SPACERS}]", "")
        return pc.replace_substring(digits, point, ".").cast(pa.float64())

    return rewritten(text, parse)


def borrowed_marks(table: pa.Table, names: Iterable[str]) -> dict[str, str]:
    """For those of the columns that could be read with either decimal mark, the one that the table's others show.

    With none shown, 1.234 has a decimal point, except in a file with semicolons.
    """
    doubtful = {name: mark for name in names if (mark := _doubtful_mark(table[name]))}
    if not doubtful:
        return {}
    shown = {mark for column in table.columns if _is_numeric(column) and (mark := _shown_mark(column))}
    # In a sheet or a frame, commas may be in typed text only, and points in true numbers.
    points_unclear = len(shown) != 1 if table.schema.metadata == SEMICOLONS else shown == {","}
    for name, mark in doubtful.items():
        if mark == "." and points_unclear:
            refuse(table[name], pc.match_substring(table[name], "."), name, _EITHER.format("point"))
    return dict.fromkeys(doubtful, shown.pop()) if len(shown) == 1 else {}


def all_numbers(text: pa.ChunkedArray) -> bool:
    """Whether every filled cell is a number, all with one decimal mark. Zero-padded codes are not numbers."""
    bare = _undecorated(text)
    if pc.any(pc.match_substring_regex(bare, r"^0\d+$")).as_py():
        return False
    return any(pc.all(_fits(bare, mark), min_count=0).as_py() for mark in _THOUSANDS)


def _doubtful_mark(column: pa.ChunkedArray) -> str | None:
    """The mark in a column of numbers such as 1,234, where it may be for decimals or for thousands."""
    mark = next((mark for mark in ".," if is_text(column) and contains(column, mark)), None)
    doubtful = mark and _is_numeric(column) and not _shown_mark(column)
    return mark if doubtful and all(map(all_numbers, pieces(column))) else None


def _shown_mark(text: pa.ChunkedArray) -> str | None:
    """The mark that more cells fit, in the first piece where there is a difference."""
    for piece in chain([text[:GLANCE]], pieces(text)):
        if contains(piece, ".") or contains(piece, ","):
            bare = _undecorated(piece)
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


def _undecorated(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without currency signs, and with ASCII for wide digits and the minus sign."""
    cells = filled(text)
    if pc.any(wide := pc.match_substring_regex(cells, r"[\x{ff10}-\x{ff19}]")).as_py():
        cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
    unpriced = pc.replace_substring_regex(cells, r"\p{Zs}?\p{Sc}\p{Zs}?", "")
    return pc.replace_substring(unpriced, "\N{MINUS SIGN}", "-")


def _fits(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_THOUSANDS[mark]}{_SPACERS}]\d{{3}})+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    return pc.match_substring_regex(text, rf"(?i)^[+-]?({number}|inf|infinity)$")
