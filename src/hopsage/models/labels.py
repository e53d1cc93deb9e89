"""Finding the user's labels and split, and deciding which rows train and which validate."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.arrays import Array, Ints
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.models.classes import numbered, says
from hopsage.models.columns import named_columns
from hopsage.models.conversions import as_array
from hopsage.models.nodes import Nodes
from hopsage.ranking.labels import Labels
from hopsage.sampling.keys import generator
from hopsage.tables.cells import decoded, is_text
from hopsage.tables.formats.frames import read_frame
from hopsage.tables.ids import as_column

_SPLITS = (["train", "training"], ["valid", "val", "validation"])
_VALIDATION_SHARE, _VALIDATION_NODES = 0.15, 5000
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
        if parts.num_columns > 1 or not is_text(parts.column(0)) or not says(parts.column(0), _SPLITS[0]).any():
            raise HopsageError(
                "No row of the split says 'train'. It must be one column, in which 'train' and 'valid' mark the rows "
                "whose labels may be read."
            )
        train, valid = (says(parts.column(0), words) for words in _SPLITS)
    readable = np.flatnonzero(train | valid)
    names = names or _copies(nodes.columns, given, readable)
    if split is not None:
        names += split_names or _copies(nodes.columns, parts, readable)
    found, classes = numbered(given.take(readable))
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


def _held_out(answers: Array, rows: Ints, seed: int) -> tuple[Ints, Ints]:
    """The same share of each class, and never a class's only member."""
    rows = generator(seed, "split").permutation(rows)
    groups = answers[rows] if answers.ndim == 1 else np.zeros(len(rows), np.int64)
    order = np.argsort(groups, kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(groups[order], groups[order])
    period = max(round(1 / _VALIDATION_SHARE), len(rows) // _VALIDATION_NODES)
    held = rank % period == min(period - 1, 3)
    return np.sort(rows[order][~held]), np.sort(rows[order][held])
