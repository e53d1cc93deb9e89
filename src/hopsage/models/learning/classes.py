"""Cells of labels, however they are written, as class numbers."""

from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array, Mask
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.tables.cells import decoded, filled, is_list, is_text
from hopsage.tables.id_text import as_whole
from hopsage.tables.values import as_numbers, holds_numbers

_FLAGS = (["0", "0.0", "false", "no"], ["1", "1.0", "true", "yes"])
_MOST_CLASSES = 20_000


def numbered(table: pa.Table) -> tuple[Array, pa.Array]:
    """Each row's class number, or its 0 or 1 for each class; and the classes."""
    if table.num_columns == 1:
        column = _as_lists(decoded(table.column(0)))
        if not _is_multi_hot(column):
            return _classes(column, table.column_names[0])
        width = pc.max(pc.list_value_length(column)).as_py()
        table = pa.table({str(place): pc.list_element(column, place) for place in range(width)})
    return _flags(table)


def lookalike_warnings(classes: pa.Array) -> list[str]:
    """Spam and spam are likely to be one class, but A and a may be two, so it is for the user to say."""
    first = dict[str, str]()
    for label in classes.to_pylist() if is_text(classes) else ():
        if (other := first.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)) != label:
            return [f"Warning: the labels {other!r} and {label!r} count as two. If they are one, spell them alike."]
    return []


def _as_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A text file holds lists as `a|b` or `["a", "b"]`. Other columns stay as they are."""
    if not is_text(column):
        return column
    cells = filled(column).cast(pa.large_string()).combine_chunks()
    written = pc.any(pc.match_substring(cells, "|")), pc.all(pc.match_substring_regex(cells, r"^\[.*\]$"))
    return pa.chunked_array([tokens.split(cells, "|")]) if any(test.as_py() for test in written) else column


def _is_multi_hot(column: pa.ChunkedArray) -> bool:
    """Whether the cells are lists of 0 and 1, of one length: the rows of a matrix, and not the labels 0 and 1."""
    if not is_list(column.type) or pa.types.is_nested(column.type.value_type):
        return False
    shortest, longest = pc.min_max(pc.list_value_length(column)).as_py().values()
    return bool(
        shortest == longest and (longest or 0) > 1 and says(pc.list_flatten(column), [*_FLAGS[0], *_FLAGS[1]]).all()
    )


def says(column: pa.ChunkedArray, words: list[str]) -> Mask:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(decoded(column).cast(pa.large_string())))
    return np.asarray(pc.is_in(text, pa.array(words)))


def _flags(table: pa.Table) -> tuple[Array, pa.Array]:
    """One column for each label."""
    answers = np.full((len(table), table.num_columns), -1, np.int8)
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        _refuse_nested(column, name)
        answers[says(column, _FLAGS[0]), place], answers[says(column, _FLAGS[1]), place] = 0, 1
        present = np.asarray(filled(decoded(column).cast(pa.large_string())).is_valid())
        if len(wrong := np.flatnonzero(present & (answers[:, place] < 0))):
            raise HopsageError(f"Label column {name!r} holds {column[wrong[0]].as_py()!r}. Each must hold 0 or 1.")
    return answers, pa.array(table.column_names)


def _classes(column: pa.ChunkedArray, name: str) -> tuple[Array, pa.Array]:
    """One label in each cell, or a list of them."""
    several = is_list(column.type)
    values = _typed(decoded(pc.list_flatten(column) if several else column), name)
    classes = values.unique().drop_null().sort()
    if len(classes) > _MOST_CLASSES:
        raise HopsageError(f"Column {name!r} has {len(classes):,} different labels, and the most is {_MOST_CLASSES:,}.")
    numbers = np.asarray(pc.index_in(values, classes).fill_null(-1), np.int64)
    if not several:
        return numbers, classes
    answers = np.zeros((len(column), len(classes)), np.int8)
    answers[np.asarray(column.is_null())] = -1
    answers[np.asarray(pc.list_parent_indices(column))[numbers >= 0], numbers[numbers >= 0]] = 1
    return answers, classes


def _typed(values: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """Whole numbers come back as integers, however they were saved. Among words, only a blank is no label."""
    _refuse_nested(values, name)
    if pa.types.is_floating(values.type) or holds_numbers(values):
        numbers = as_numbers(values, name)
        if len(measured := np.flatnonzero((np.abs(numbers) >= 2**63) | (np.floor(numbers) < numbers))):
            raise HopsageError(
                f"Column {name!r} holds {numbers[measured[0]]:g}, which is a measurement, not a class. "
                "Put such values in bands first."
            )
        if not is_text(values):
            return pa.chunked_array([pa.array(numbers, pa.int64(), from_pandas=True)])
    if not is_text(values):
        return values.cast(pa.int64()) if pa.types.is_null(values.type) else values
    trimmed, plain = pc.utf8_trim_whitespace(values), filled(values)
    whole = as_whole(plain) if plain.null_count < len(plain) else None
    return _spelled_alike(pc.if_else(pc.equal(trimmed, ""), None, trimmed)) if whole is None else whole


def _spelled_alike(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """An accent may be part of its letter or a character of its own. Each label takes its first spelling."""
    spellings, first = text.unique().drop_null(), dict[str, str]()
    chosen = [first.setdefault(normalize("NFC", label), label) for label in spellings.to_pylist()]
    return pa.chunked_array([chosen], text.type).take(pc.index_in(text, spellings))


def _refuse_nested(values: pa.ChunkedArray, name: str) -> None:
    if pa.types.is_nested(values.type):
        raise HopsageError(f"Column {name!r} holds values of type {values.type}. A label is text or a whole number.")
