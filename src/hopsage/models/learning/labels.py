"""Finding the user's labels and split, and deciding which rows train and which validate."""

import re
from collections.abc import Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.arrays import Ints
from hopsage.errors import HopsageError
from hopsage.features import tokens
from hopsage.models.graphs.columns import named_columns
from hopsage.models.graphs.conversions import as_array
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import NOW, Nodes
from hopsage.models.learning.classes import numbered, says
from hopsage.models.learning.splits import held_out
from hopsage.ranking.labels import Labels
from hopsage.sampling.keys import subkey
from hopsage.tables.cells import decoded, is_text
from hopsage.tables.columns import listed, match_column, missing_together
from hopsage.tables.formats.frames import read_frame
from hopsage.tables.ids import Ids, as_column
from hopsage.tables.layout import flag

_SPLITS = (["train", "training"], ["valid", "val", "validation"], ["test", "testing"])
_GLANCE = 64


@dataclass(frozen=True)
class Answers:
    labels: Labels
    classes: pa.Array
    """The label that each class number stands for."""
    columns: list[str]
    """The columns that they came from, which must not become features."""
    node_type: str
    until: int | None
    """If the nodes have times, the latest of those that train."""
    test: Ints
    """Rows for an evaluation, which training does not read."""


def read_answers(
    graph: Graph, labels: Any, split: Any, node_type: str | None, seed: int, *, testing: bool = False
) -> Answers:
    """With `testing`, some labelled nodes are set aside: those that the split says, or else as validation's are."""
    nodes = _labelled_type(graph, labels, node_type)
    with missing_together() as step:
        with step():
            given, names = _columns(nodes, labels, "labels")
        parts, split_names = (None, []) if split is None else _columns(nodes, split, "split")
    train, valid, test = np.ones(len(nodes), np.bool_), *np.zeros((2, len(nodes)), np.bool_)
    if parts is not None:
        if parts.num_columns > 1 or not is_text(parts.column(0)) or not says(parts.column(0), _SPLITS[0]).any():
            raise HopsageError(
                "No row of the split says 'train'. It must be one column, in which 'train' and 'valid' mark the rows "
                "whose labels may be read."
            )
        train, valid, test = (says(parts.column(0), words) for words in _SPLITS)
    readable = nodes.living(np.flatnonzero(train | valid | (test & testing)))
    names = names or _copies(nodes.columns, given, readable)
    if parts is not None:
        names += split_names or _copies(nodes.columns, parts, readable)
    found, classes = numbered(given.take(readable))
    whole = np.full((len(graph.adjacency), *found.shape[1:]), -1, found.dtype)
    (answers := whole[nodes.start : nodes.end])[readable] = found

    labelled = (answers >= 0).reshape(len(nodes), -1).any(1)
    train_rows = np.flatnonzero(train & labelled)
    valid_rows = np.flatnonzero(valid & labelled)
    if not len(train_rows):
        raise HopsageError("No node to train on has a label. Check the label column and the split.")
    if answers.ndim == 2 and not (answers[train_rows] == 1).any():
        raise HopsageError("Every training label is 0. Give some nodes a 1.")
    if answers.ndim == 1 and len(np.unique(answers[train_rows])) < 2:
        only = classes[answers[train_rows[0]]].as_py()
        raise HopsageError(f"Every training label is {only!r}. Label some nodes of another class too.")
    test_rows = np.flatnonzero(test & labelled)
    rare = Labels(answers, len(classes), train_rows, valid_rows).rare is not None
    if testing and not len(test_rows):
        train_rows, test_rows = held_out(nodes, answers, train_rows, True, subkey(seed, "test"))
    if not len(valid_rows):
        train_rows, valid_rows = held_out(nodes, answers, train_rows, rare, subkey(seed, "split"))
    until = None
    if (times := nodes.times) is not None:
        until = int(times[train_rows].max(where=times[train_rows] != NOW, initial=times.min()))
    found_labels = Labels(whole, len(classes), nodes.start + train_rows, nodes.start + valid_rows)
    return Answers(found_labels, classes, names, nodes.name, until, nodes.start + test_rows)


def moved_to(answers: Answers, given: Graph, graph: Graph, classes: pa.Array, several: bool) -> Answers:
    """Read from the graph `given`, as answers about the same nodes in another, numbered by a model's `classes`."""
    labels = answers.labels
    theirs = given.nodes[answers.node_type]
    ours = graph.nodes[answers.node_type]
    numbers = Ids.of(classes)[0].find(answers.classes)
    if (numbers < 0).any() or labels.several != several:
        raise HopsageError(
            f"These labels differ from the model's: {listed([*map(str, classes.to_pylist())])}. Train a new model."
        )
    moved = np.full((len(graph.adjacency), len(classes)) if several else len(graph.adjacency), -1, labels.answers.dtype)
    before = np.r_[labels.train, labels.valid]
    rows = ours.rows_at(ours.find(theirs.ids_of(before)))
    trains = np.arange(len(before)) < len(labels.train)
    train = rows[(rows >= 0) & trains]
    valid = rows[(rows >= 0) & ~trains]
    found = labels.answers[before[rows >= 0]]
    rows = rows[rows >= 0]
    if not len(train):
        raise HopsageError("Every labelled node has been removed from the model.")
    moved[(rows[:, None], numbers) if several else rows] = found if several else numbers[found]
    return replace(answers, labels=Labels(moved, len(classes), train, valid), classes=classes)


def _labelled_type(graph: Graph, labels: Any, node_type: str | None) -> Nodes:
    """The one that is named, or else the only one that has such columns, or as many nodes as there are labels."""
    if node_type is not None or len(graph.nodes) == 1:
        return graph.of_type(node_type)
    first = labels[0] if isinstance(labels, list | tuple) and labels else labels
    named = [
        own for own in graph.nodes.values() if isinstance(first, str | re.Pattern) and _matching(own.sheet.names, first)
    ]
    sized = [
        own
        for own in graph.nodes.values()
        if isinstance(labels, Sized) and not isinstance(labels, str | Mapping) and len(own) == len(labels)
    ]
    if len(found := named or sized) == 1:
        return found[0]
    if isinstance(labels, str) and not found:
        named_columns([*own.sheet.names for own in graph.nodes.values()], [labels], "take as labels")
    raise HopsageError(f"Say which type of node has the labels, with {flag('node_type')}: {listed(list(graph.nodes))}.")


def _matching(columns: list[str], name: str | re.Pattern[str]) -> list[str]:
    """The column of that name, or else those that fit it as a pattern such as `go_*`."""
    if isinstance(name, re.Pattern):
        return [column for column in columns if name.match(column)]
    found = match_column(columns, name)
    return [found] if found else [column for column in columns if fnmatchcase(column.casefold(), name.casefold())]


def _columns(nodes: Nodes, given: Any, role: str) -> tuple[pa.Table, list[str]]:
    """From a column's name, a list of names, or an array. Also the names, if they were names."""
    are_names = isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given)
    if are_names and len(given) == len(nodes):
        are_names = set(given) <= set(nodes.columns.column_names)
    if isinstance(given, str | re.Pattern) or are_names:
        asked = given if are_names else [given]
        wanted = [name for one in asked for name in _matching(nodes.sheet.names, one) or [getattr(one, "pattern", one)]]
        names = named_columns(nodes.sheet.names, wanted, f"take as {role}")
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
