"""Category, tags and text cells to token hashes. The hashes are saved in models, so none of this may change them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pandas.util import hash_array

from hopsage.arrays import Array, Ints
from hopsage.features.lists import NUMBER_LIST
from hopsage.tables.cells import filled, is_list

MAX_TEXT = 10_000  # characters; the rest of a longer text is not read
SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"

_ELEMENT = r"""\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,]+))\s*,?"""
_ESCAPES = r"""(?:\\u[0-9a-fA-F]{4}|\\["\\/nt])+"""
_BREAK = "\x1f"


@dataclass(frozen=True)
class Occurrences:
    """Which token occurs in which row, once for each time that it does."""

    rows: Ints
    hashes: Array
    as_written: Array | None = None
    """The hashes without Unicode normalisation, which older models hold. None if they are the same."""


def category(column: pa.Array) -> Occurrences:
    return _hashed(np.arange(len(column)), labels(column))


def tags(column: pa.Array, separator: str) -> Occurrences:
    """From real lists, from lists written out as `['a', 'b']`, or from text such as `a|b`."""
    lists = column if is_list(column.type) else split(column.cast(pa.large_string()), separator)
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    return _hashed(rows, labels(lists.flatten()), _unescaped)


def text(column: pa.Array) -> Occurrences:
    """Words and pairs of adjacent words. In a script without spaces, each character counts as a word."""
    cells = pc.utf8_slice_codeunits(column.cast(pa.large_string()), 0, MAX_TEXT)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKD"), r"[\x{300}-\x{36f}]", "")  # accents
        cells = pc.replace_substring_regex(cells, rf"({SPACELESS}\pM*)", r" \1 ")
    lists = pc.ascii_split_whitespace(pc.replace_substring_regex(cells, r"[^\pL\pN\pM ]+", " "))
    pieces = lists.flatten()
    pieces = pc.if_else(pc.equal(pieces, ""), None, pieces)
    words = _hashed(pc.list_parent_indices(lists).to_numpy(), pieces, normalised=False)

    adjacent = words.rows[:-1] == words.rows[1:]
    pairs = words.hashes[:-1] * np.uint64(0x9E3779B97F4A7C15) + words.hashes[1:]
    return Occurrences(np.r_[words.rows, words.rows[1:][adjacent]], np.r_[words.hashes, pairs[adjacent]])


def labels(values: pa.Array) -> pa.Array:
    """One spelling for a value however it was typed or exported: 3, 3.0 and "3" agree, as do True and "true"."""
    encoded = values.dictionary_encode()
    distinct = encoded.dictionary
    spelled = distinct.cast(pa.large_string())
    if pa.types.is_floating(distinct.type):  # Arrow would spell a long whole number with an exponent.
        whole = distinct.cast(pa.float64()).cast(pa.int64(), safe=False)
        exact = pc.equal(whole.cast(pa.float64(), safe=False), distinct.cast(pa.float64()))
        spelled = pc.if_else(exact, whole.cast(pa.large_string()), spelled)
    spelled = pc.utf8_lower(filled(spelled))
    for pattern, replacement in (r"^(-?\d+)\.0*$", r"\1"), ("^true$", "1"), ("^false$", "0"):
        spelled = pc.replace_substring_regex(spelled, pattern, replacement)
    return spelled.take(encoded.indices)


def split(cells: pa.Array, separator: str) -> pa.Array:
    """Text as lists. Their elements may be blank."""
    cells = pc.utf8_trim_whitespace(cells)
    bracketed = pc.and_(pc.starts_with(cells, "["), pc.ends_with(cells, "]"))
    marked = pc.replace_substring(cells, separator, _BREAK)
    if pc.any(bracketed).as_py():
        inner = pc.utf8_slice_codeunits(cells, 1, -1)
        numbers = pc.replace_substring_regex(inner, r"[\s,]+", _BREAK)
        elements = pc.replace_substring_regex(inner, _ELEMENT, rf"\1\2\3{_BREAK}")
        listed = pc.if_else(pc.match_substring_regex(cells, NUMBER_LIST), numbers, elements)
        marked = pc.if_else(bracketed, listed, marked)
    return pc.split_pattern(marked, _BREAK)


def _unescaped(tag: str) -> str:
    """A tag without the backslashes that JSON or Python put in when its list was written out."""
    if "\\" in tag:
        tag = re.sub(_ESCAPES, lambda match: json.loads(f'"{match[0]}"'), tag.replace("\\'", "'"))
    return tag.encode(errors="replace").decode().casefold()


def _hashed(
    rows: Ints, tokens: pa.Array, fold: Callable[[str], str] = str.casefold, normalised: bool = True
) -> Occurrences:
    """Drops null tokens. Python sees each distinct token once."""
    encoded = tokens.drop_null().dictionary_encode()
    written = [fold(token) for token in encoded.dictionary.to_pylist()]
    normal = [normalize("NFKC", token) for token in written] if normalised else written
    hashes = (
        hash_array(np.array(distinct, object), categorize=False)[encoded.indices.to_numpy()]
        for distinct in ([normal] if normal == written else [normal, written])
    )
    return Occurrences(rows[tokens.is_valid().to_numpy(zero_copy_only=False)], *hashes)
