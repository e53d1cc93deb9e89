"""Numbers as people write them."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.cells import filled, refuse
from hopsage.tables.layout import flag

_THOUSANDS = {".": ",", ",": "."}  # by decimal mark
_SPACERS = r"\p{Zs}'\x{2019}"


def parse_numbers(text: pa.ChunkedArray, name: str, decimal: str | None = None) -> pa.ChunkedArray:
    """Text to float64. With no `decimal`, the column as a whole must show which mark it uses."""
    if decimal != ",":
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
    bare = _bare(text)
    mark = decimal or max(_THOUSANDS, key=lambda mark: pc.sum(_fits(bare, mark), min_count=0).as_py())
    refuse(text, pc.invert(_fits(bare, mark)), name, f"is not a number with {mark!r} as its decimal mark.")
    if decimal is None and mark == "." and pc.all(_fits(bare, ",")).as_py():
        problem = f"may have a decimal comma or a thousands comma. Give the decimal mark with {flag('decimal')}."
        refuse(text, pc.match_substring(bare, ","), name, problem)
    digits = pc.replace_substring_regex(bare, f"[{_THOUSANDS[mark]}{_SPACERS}]", "")
    return pc.replace_substring(digits, mark, ".").cast(pa.float64())


def all_numbers(text: pa.ChunkedArray) -> bool:
    """Whether every filled cell is a number, all with one decimal mark. Zero-padded codes are not numbers."""
    bare = _bare(text)
    if pc.any(pc.match_substring_regex(bare, r"^0\d+$")).as_py():
        return False
    return any(pc.all(_fits(bare, mark), min_count=0).as_py() for mark in _THOUSANDS)


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    unpriced = pc.replace_substring_regex(filled(text), r"\p{Zs}?\p{Sc}\p{Zs}?", "")
    return pc.replace_substring(unpriced, "\N{MINUS SIGN}", "-")


def _fits(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_THOUSANDS[mark]}{_SPACERS}]\d{{3}})+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    return pc.match_substring_regex(text, rf"(?i)^[+-]?({number}|inf|infinity)$")
