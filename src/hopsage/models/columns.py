"""Which of a table's columns become features."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.features.merging import self_contained
from hopsage.features.schema import FeatureSchema
from hopsage.models.graph import Graph
from hopsage.models.pretrained import plan_embedding, with_embedded
from hopsage.models.report import describe_features
from hopsage.settings import Settings
from hopsage.tables.columns import listed, match_column


def prepare(graph: Graph, settings: Settings, answers: Iterable[str] = ()) -> tuple[Graph, FeatureSchema, list[str]]:
    """The graph as a model keeps it, the schema of its features, and the report on both, which the user is shown.

    Ignored columns are dropped, and so are `answers`, the labels and split. Metadata is kept, but is no feature.
    """
    nodes = graph.subjects
    ignored = named_columns(nodes.columns, settings.ignore, "ignore")
    dropped = {*ignored, *answers}
    kept = [name for name in named_columns(nodes.columns, settings.metadata, "keep as metadata") if name not in dropped]
    columns = nodes.columns.drop_columns([*dropped])
    plan = plan_embedding(columns.drop_columns(kept), settings)
    columns, notes = with_embedded(columns, nodes.folder, plan, settings)
    for one in plan:
        if columns[one.name].null_count == len(columns):
            raise HopsageError(
                f"No image in column {one.column!r} can be read: {notes[-1].strip()}. "
                "A path must be absolute, or start from the folder that the table is in."
            )

    schema = FeatureSchema.fit(columns.drop_columns([*kept, *(one.column for one in plan if one.medium == "image")]))
    for name, kind in schema.kinds.items():
        columns = columns.set_column(columns.column_names.index(name), name, self_contained(columns[name], name, kind))
    reasons = {"metadata": kept, "ignored": ignored, "labels or split": answers}
    unused = schema.unused | {name: why for why in reasons for name in reasons[why]}
    schema = replace(schema, unused=unused, embedded=tuple(plan))
    report = [*graph.notes, *notes, *describe_features(schema.kinds, unused)]
    if settings.verbose:
        say(*report)
    return replace(graph, nodes=graph.nodes | {nodes.name: replace(nodes, columns=columns)}), schema, report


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
