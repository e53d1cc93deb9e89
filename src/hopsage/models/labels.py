"""The user's labels and split, as class numbers by row."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.features.lists import is_list
from hopsage.models.columns import named_columns
from hopsage.models.conversions import as_array
from hopsage.models.nodes import Nodes
from hopsage.ranking.labels import Labels
from hopsage.sampling.keys import generator
from hopsage.tables.cells import decoded, filled, is_text
from hopsage.tables.formats.frames import read_frame
from hopsage.tables.id_text import as_whole
from hopsage.tables.ids import as_column
from hopsage.tables.values import as_numbers, holds_numbers

_SPLITS = (["train", "training"], ["valid", "val", "validation"])
_FLAGS = (["0", "0.0", "false", "no"], ["1", "1.0", "true", "yes"])
_VALIDATION_SHARE, _VALIDATION_NODES = 0.15, 5000
_MOST_CLASSES = 20_000
_GLANCE = 64


@dataclass(frozen=True)
class Answers:
    labels: Labels
    classes: pa.Array
    """The label that each class number stands for."""
    columns: list[str]
    """The columns that they came from, which must not become features."""


def read_answers(nodes: Nodes, labels: Any, split: Any, seed: int) -> Answers:
    given, names = _columns(nodes, labels, "labels")
    train, valid = np.ones(len(nodes), np.bool_), np.zeros(len(nodes), np.bool_)
    if split is not None:
        parts, split_names = _columns(nodes, split, "split")
        if parts.num_columns > 1 or not is_text(parts.column(0)) or not _says(parts.column(0), _SPLITS[0]).any():
            raise HopsageError(
                "No row of the split says 'train'. It must be one column, in which 'train' and 'valid' mark the rows "
                "whose labels may be read."
            )
        train, valid = (_says(parts.column(0), words) for words in _SPLITS)
    readable = np.flatnonzero(train | valid)
    names = names or _copies(nodes.columns, given, readable)
    if split is not None:
        names += split_names or _copies(nodes.columns, parts, readable)
    found, classes = _numbered(given.take(readable))
    answers = np.full((len(nodes), *found.shape[1:]), -1, found.dtype)
    answers[readable] = found

    labelled = (answers >= 0).reshape(len(nodes), -1).any(1)
    train_rows, valid_rows = np.flatnonzero(train & labelled), np.flatnonzero(valid & labelled)
    if not len(train_rows):
        raise HopsageError("No node to train on has a label. Check the label column and the split.")
    if answers.ndim == 2 and not (answers[train_rows] == 1).any():
        raise HopsageError("Every training label is 0. Give some nodes a 1.")
    if answers.ndim == 1 and len(np.unique(answers[train_rows])) < 2:
        only = classes[answers[train_rows[0]]].as_py()
        raise HopsageError(f"Every training label is {only!r}. Label some nodes of another class too.")
    if not len(valid_rows):
        train_rows, valid_rows = _held_out(answers, train_rows, seed)
    return Answers(Labels(answers, len(classes), train_rows, valid_rows), classes, names)


def _columns(nodes: Nodes, given: Any, role: str) -> tuple[pa.Table, list[str]]:
    """From a column's name, a list of names, or an array. Also the names, if they were names."""
    are_names = isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given)
    if are_names and len(given) == len(nodes):
        are_names = set(given) <= set(nodes.columns.column_names)
    if isinstance(given, str) or are_names:
        names = named_columns(nodes.columns, [given] if isinstance(given, str) else given, f"take as {role}")
        return nodes.columns.select(names), names
    table = _table(nodes, given, role)
    if len(table) != len(nodes):
        raise HopsageError(f"{role} must be a column's name or have one row for each of the {len(nodes):,} nodes.")
    return table, []


def _table(nodes: Nodes, given: Any, role: str) -> pa.Table:
    """From a frame, a matrix, a sequence, or a dict by id."""
    if isinstance(given, Mapping):
        places = np.full(len(nodes), -1)
        places[nodes.places(list(given))] = np.arange(len(given))
        return pa.table({role: as_column(list(given.values())).take(pa.array(places, mask=places < 0))})
    if hasattr(type(given), "columns"):
        return read_frame(given, lambda _: True)
    given = as_array(given, role) if hasattr(given, "detach") or hasattr(given, "toarray") else given
    if getattr(given, "ndim", 1) == 2:
        return pa.table({str(place): as_column(column) for place, column in enumerate(np.asarray(given).T)})
    return pa.table({str(getattr(given, "name", None) or role): as_column(given)})


def _copies(columns: pa.Table, given: pa.Table, readable: Ints) -> list[str]:
    """The node columns that arrays were taken from, going by a series' name or by the values that may be read."""

    def same(first: pa.ChunkedArray, second: pa.ChunkedArray, rows: Ints) -> bool:
        cells = [decoded(column.take(rows)).combine_chunks() for column in (first, second)]
        with suppress(pa.ArrowException):  # lists and the like have no spelling, and are compared as they are
            cells = [tokens.labels(one) for one in cells]
        return len(rows) > 0 and bool(cells[0].equals(cells[1]))

    found = {name for name in given.column_names if not name.isdigit()} & set(columns.column_names)
    for array in given.drop_columns([*found]).columns:
        rows = readable[np.asarray(array.is_valid())[readable]]
        found |= {
            name
            for name in columns.column_names
            if same(array, columns[name], rows[:_GLANCE]) and same(array, columns[name], rows)
        }
    return sorted(found)


def _numbered(table: pa.Table) -> tuple[Array, pa.Array]:
    """Each row's class number, or its 0 or 1 for each class; and the classes."""
    if table.num_columns == 1:
        column = _as_lists(decoded(table.column(0)))
        if not _is_multi_hot(column):
            return _classes(column, table.column_names[0])
        width = pc.max(pc.list_value_length(column)).as_py()
        table = pa.table({str(place): pc.list_element(column, place) for place in range(width)})
    return _flags(table)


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
        shortest == longest and (longest or 0) > 1 and _says(pc.list_flatten(column), [*_FLAGS[0], *_FLAGS[1]]).all()
    )


def _says(column: pa.ChunkedArray, words: list[str]) -> Mask:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(decoded(column).cast(pa.large_string())))
    return np.asarray(pc.is_in(text, pa.array(words)))


def _flags(table: pa.Table) -> tuple[Array, pa.Array]:
    """One column for each label."""
    answers = np.full((len(table), table.num_columns), -1, np.int8)
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        _refuse_nested(column, name)
        answers[_says(column, _FLAGS[0]), place], answers[_says(column, _FLAGS[1]), place] = 0, 1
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
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed) if whole is None else whole


def _refuse_nested(values: pa.ChunkedArray, name: str) -> None:
    if pa.types.is_nested(values.type):
        raise HopsageError(f"Column {name!r} holds values of type {values.type}. A label is text or a whole number.")


def _held_out(answers: Array, rows: Ints, seed: int) -> tuple[Ints, Ints]:
    """The same share of each class, and never a class's only member."""
    rows = generator(seed, "split").permutation(rows)
    groups = answers[rows] if answers.ndim == 1 else np.zeros(len(rows), np.int64)
    order = np.argsort(groups, kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(groups[order], groups[order])
    period = max(round(1 / _VALIDATION_SHARE), len(rows) // _VALIDATION_NODES)
    held = rank % period == min(period - 1, 3)
    return np.sort(rows[order][~held]), np.sort(rows[order][held])
