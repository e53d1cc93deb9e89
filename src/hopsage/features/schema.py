"""The fitted encoders of a table's columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from hopsage import spill
from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.features.column_types import COLUMN_TYPES, DenseEncoder, Encoder
from hopsage.features.detection import detect
from hopsage.features.fitting import Unusable
from hopsage.features.matrix import Bag, Features
from hopsage.tables.cells import decoded, is_list
from hopsage.tables.columns import match_column


@dataclass(frozen=True)
class FittedColumn:
    name: str
    type: str
    """A key of COLUMN_TYPES."""
    encoder: Encoder


@dataclass(frozen=True)
class Embedded:
    """A column that goes through a pretrained model before the schema sees it."""

    column: str
    medium: str
    """text or image."""
    model: str
    fingerprint: str

    @property
    def name(self) -> str:
        """Of the column that holds its vectors."""
        return f"{self.column} ({self.medium} model)"

    @staticmethod
    def is_name(name: str) -> bool:
        return name.endswith((" (text model)", " (image model)"))


@dataclass(frozen=True)
class FeatureSchema:
    """Turns node columns into Features, always with the statistics of the table that it was fitted on."""

    columns: tuple[FittedColumn, ...]
    unused: dict[str, str]
    """Why each of the other columns was left out."""
    embedded: tuple[Embedded, ...] = ()

    @classmethod
    def fit(cls, columns: pa.Table) -> Self:
        """Learns from one row per node, without the id column."""
        fitted, unused = [], {}
        for name in columns.column_names:
            column = _plain(columns[name])
            try:
                key = detect(column, name)
                column_type = COLUMN_TYPES[key]
                fitted.append(FittedColumn(name, key, column_type.encoder.fit(column_type.read(column, name))))
            except Unusable as reason:
                unused[name] = str(reason)
        return cls(tuple(fitted), unused)

    @property
    def kinds(self) -> dict[str, str]:
        """What each column was taken for: number, category, tags, text, date or vector."""
        return {column.name: COLUMN_TYPES[column.type].kind for column in self.columns}

    @property
    def widths(self) -> dict[str, int]:
        """The number of dense features that each column gives, in order."""
        return {
            column.name: column.encoder.width for column in self.columns if isinstance(column.encoder, DenseEncoder)
        }

    @cached_property
    def width(self) -> int:
        return sum(self.widths.values())

    @property
    def vocabulary(self) -> int:
        return sum(column.encoder.size for column in self.columns if not isinstance(column.encoder, DenseEncoder))

    def transform(self, columns: pa.Table) -> Features:
        """A missing column counts as nulls. Extra columns, and tokens that fitting did not keep, are dropped."""
        dense = spill.zeros((columns.num_rows, self.width), np.float32)
        bags: list[Bag] = []
        filled = vocabulary = 0
        strangers = sorted(set(columns.column_names) - {*self.kinds, *self.unused})
        for column in self.columns:
            encoder = column.encoder
            cells = _cells(columns, column.name, strangers)
            try:
                values = COLUMN_TYPES[column.type].read(cells, column.name)
                if isinstance(encoder, DenseEncoder):
                    encoder.fill(values, dense[:, filled : filled + encoder.width])
                    filled += encoder.width
                else:
                    bags += [replace(bag, tokens=bag.tokens + vocabulary) for bag in encoder.bags(values)]
                    vocabulary += encoder.size
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
                raise HopsageError(
                    f"Column {column.name!r} was learned as {self.kinds[column.name]}, and now holds {cells.type}. "
                    "Give it the kind of values that it had in training."
                ) from error
        return Features.from_bags(dense, bags, vocabulary)

    def state(self) -> State:
        columns = [{**vars(column), "encoder": dict(vars(column.encoder))} for column in self.columns]
        return {"columns": columns, "unused": self.unused, "embedded": [vars(one) for one in self.embedded]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns = (
            FittedColumn(saved["name"], saved["type"], COLUMN_TYPES[saved["type"]].encoder(**saved["encoder"]))
            for saved in state["columns"]
        )
        return cls(tuple(columns), state["unused"], tuple(Embedded(**saved) for saved in state["embedded"]))


def _cells(table: pa.Table, name: str, strangers: list[str]) -> pa.ChunkedArray:
    """The column of that name, or else another spelling of it among those that fitting did not see, or else nulls."""
    found = name if table.schema.get_field_index(name) >= 0 else match_column(strangers, name)
    if found is None or table[found].null_count == len(table):
        return pa.chunked_array([pa.nulls(len(table), pa.large_string())])
    return _plain(table[found])


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the wrappers that do not change a value: dictionaries, views, and extensions such as tensors."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if is_list(column.type) and column.type.value_type == pa.string_view():
        return column.cast(pa.large_list(pa.large_string()))
    return decoded(column)
