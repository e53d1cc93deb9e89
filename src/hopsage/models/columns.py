"""Which of a table's columns become features."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.features.schema import FeatureSchema
from hopsage.models.nodes import Nodes
from hopsage.settings import Settings
from hopsage.tables.columns import listed, match_column


def fit_schema(nodes: Nodes, settings: Settings, answers: Iterable[str]) -> tuple[Nodes, FeatureSchema]:
    """The nodes without their ignored columns, and the schema of those that are neither ignored nor metadata.

    `answers`, the labels and split, are dropped too.
    """
    ignored = named_columns(nodes.columns, settings.ignore, "ignore")
    kept = [
        name
        for name in named_columns(nodes.columns, settings.metadata, "keep as metadata")
        if name not in {*ignored, *answers}
    ]
    nodes = replace(nodes, columns=nodes.columns.drop_columns([*{*ignored, *answers}]))
    schema = FeatureSchema.fit(nodes.columns.drop_columns(kept))
    reasons = {"metadata": kept, "ignored": ignored, "labels or split": answers}
    return nodes, replace(schema, unused=schema.unused | {name: why for why in reasons for name in reasons[why]})


def named_columns(table: pa.Table, names: Iterable[str], purpose: str) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        if (column := match_column(table.column_names, str(name))) is None:
            choices = (
                f"Choose from {listed(table.column_names)}."
                if table.column_names
                else "It must be a column of the items or nodes table."
            )
            raise HopsageError(f"There is no column {name!r} to {purpose}. {choices}")
        found[column] = None
    return list(found)
