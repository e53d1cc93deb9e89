"""The user's labels and split, as class numbers by row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.arrays import Array, Ints, Mask
from hopsage.errors import HopsageError
from hopsage.models.columns import named_columns
from hopsage.models.conversions import as_array
from hopsage.models.nodes import Nodes
from hopsage.ranking.labels import Labels
from hopsage.sampling.keys import generator
from hopsage.tables.cells import decoded, filled, is_text, refuse
from hopsage.tables.id_text import as_whole
from hopsage.tables.ids import as_column

_SPLITS = (["train", "training"], ["valid", "val", "validation"])
_FLAGS = (["0", "0.0", "false", "no"], ["1", "1.0", "true", "yes"])
_VALIDATION_SHARE, _VALIDATION_NODES = 0.15, 5000
_MOST_CLASSES = 20_000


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
        (train, valid), names = (_says(parts.column(0), words) for words in _SPLITS), names + split_names
    readable = np.flatnonzero(train | valid)
    if not train.any():
        raise HopsageError("No row of the split says 'train'. Mark rows as train or valid; all others are left unread.")
    given = given.take(readable)
    found, classes = _flags(given) if given.num_columns > 1 else _classes(given.column(0), given.column_names[0])
    answers = np.full((len(nodes), *found.shape[1:]), -1, found.dtype)
    answers[readable] = found

    labelled = (answers >= 0).reshape(len(nodes), -1).any(1)
    train_rows, valid_rows = np.flatnonzero(train & labelled), np.flatnonzero(valid & labelled)
    if not len(train_rows):
        raise HopsageError("No node to train on has a label. Check the label column and the split.")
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
    if hasattr(given, "detach") or hasattr(given, "toarray") or getattr(given, "ndim", 1) == 2:
        titles, matrix = getattr(given, "columns", None), as_array(given, role)
        columns = matrix.reshape(len(matrix), -1).T
        table = pa.table(
            list(map(as_column, columns)), list(map(str, range(len(columns)) if titles is None else titles))
        )
    else:
        table = pa.table({role: as_column(given)})
    if len(table) != len(nodes):
        raise HopsageError(f"{role} must be a column's name or have one row for each of the {len(nodes):,} nodes.")
    return table, []


def _says(column: pa.ChunkedArray, words: list[str]) -> Mask:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(decoded(column).cast(pa.large_string())))
    return np.asarray(pc.is_in(text, pa.array(words)))


def _flags(table: pa.Table) -> tuple[Array, pa.Array]:
    """One column for each label."""
    answers = np.full((len(table), table.num_columns), -1, np.int8)
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        answers[_says(column, _FLAGS[0]), place], answers[_says(column, _FLAGS[1]), place] = 0, 1
        present = np.asarray(filled(decoded(column).cast(pa.large_string())).is_valid())
        if len(wrong := np.flatnonzero(present & (answers[:, place] < 0))):
            raise HopsageError(f"Label column {name!r} holds {column[wrong[0]].as_py()!r}. Each must hold 0 or 1.")
    return answers, pa.array(table.column_names)


def _classes(column: pa.ChunkedArray, name: str) -> tuple[Array, pa.Array]:
    """One label in each cell, or a list of them."""
    several = isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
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
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
        fractional = pc.or_(pc.not_equal(pc.round(values), values), pc.is_inf(values))
        refuse(values, fractional, name, "is a measurement, not a class. Put such values in bands first.")
        return values.cast(pa.int64())
    if not is_text(values):
        return values.cast(pa.int64()) if pa.types.is_null(values.type) else values
    trimmed, plain = pc.utf8_trim_whitespace(values), filled(values)
    whole = as_whole(plain) if plain.null_count < len(plain) else None
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed) if whole is None else whole


def _held_out(answers: Array, rows: Ints, seed: int) -> tuple[Ints, Ints]:
    """The same share of each class, and never a class's only member."""
    rows = generator(seed, "split").permutation(rows)
    groups = answers[rows] if answers.ndim == 1 else np.zeros(len(rows), np.int64)
    order = np.argsort(groups, kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(groups[order], groups[order])
    period = max(round(1 / _VALIDATION_SHARE), len(rows) // _VALIDATION_NODES)
    held = rank % period == min(period - 1, 3)
    return np.sort(rows[order][~held]), np.sort(rows[order][held])
