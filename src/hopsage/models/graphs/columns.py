"""Which of a table's columns become features."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from hopsage.arrays import Mask
from hopsage.console import say
from hopsage.errors import HopsageError, NoColumn
from hopsage.features.merging import self_contained
from hopsage.features.schema import FeatureSchema
from hopsage.models.graphs.graph import Graph
from hopsage.models.graphs.nodes import NOW
from hopsage.models.graphs.pretrained import plan_embedding, require_embedded, with_embedded
from hopsage.models.graphs.report import describe_features
from hopsage.models.graphs.schemas import GraphSchema, follows_edges
from hopsage.models.graphs.sheets import Sheet
from hopsage.settings import Settings
from hopsage.tables.columns import listed, match_column, missing_together


def prepare(
    graph: Graph, settings: Settings, answers: Iterable[str] = (), until: int | None = None
) -> tuple[Graph, GraphSchema, list[str]]:
    """The graph as a model keeps it, the schema of its features, and the report on both, which the user is shown.

    Ignored columns are dropped from every table, and so are `answers`, the labels and split. Metadata is kept, but is
    no feature. With `until`, nodes are judged at their own times, and the features' statistics are those of that time.
    """
    sheets = [*(nodes.sheet for nodes in graph.nodes.values()), *(relation.sheet for relation in graph.relations)]
    names = list(dict.fromkeys(*sheet.names for sheet in sheets))
    with missing_together() as step:
        with step():
            ignored = named_columns(names, settings.ignore, "ignore")
        metadata = named_columns(names, settings.metadata, "keep as metadata")
    reasons = {"metadata": metadata, "ignored": ignored, "labels or split": list(answers)}
    report = list(graph.notes)

    nodes, node_schemas = {}, {}
    for name, own in graph.nodes.items():
        if until is None or own.time_column in ignored:
            own = replace(own, time_column=None, times=None)
        past = None if own.times is None or until is None else (own.times <= until) | (own.times == NOW)
        own_reasons = reasons | {"time": [own.time_column or ""]}
        columns, node_schemas[name], notes = _fitted(own.columns, own_reasons, past, settings, own.folder)
        nodes[name] = own.with_columns(columns)
        is_named = graph.typed and not (name == "item" and graph.stride > 1)
        report += [*notes, *describe_features(f"{name} " if is_named else "", node_schemas[name])]
    require_embedded([*schema.embedded for schema in node_schemas.values()], settings)

    relations, edge_schemas = [], {}
    for kind, relation in enumerate(graph.relations):
        table, edges, past = relation.sheet.whole, graph.edges, None
        if until is not None and edges.time is not None and table.num_columns:
            past = edges.time[edges.kinds_at(np.arange(len(edges))) == kind] <= until
        unread = {} if follows_edges(settings) else {"this sampler does not read edges": table.column_names}
        columns, edge_schemas[relation.key], _ = _fitted(table, unread | reasons, past, settings, None)
        relations.append(replace(relation, sheet=Sheet.of(columns, relation.sheet.length)))
        report += describe_features(f"{relation.key.name if graph.typed else 'edge'} ", edge_schemas[relation.key])

    if settings.verbose:
        say(*report)
    schema = GraphSchema(node_schemas, edge_schemas, {name: len(own) for name, own in nodes.items()}, until is not None)
    return replace(graph, nodes=nodes, relations=tuple(relations)), schema, report


def _fitted(
    table: pa.Table, reasons: dict[str, list[str]], rows: Mask | None, settings: Settings, folder: Path | None
) -> tuple[pa.Table, FeatureSchema, list[str]]:
    """The columns to keep, their schema, and notes. `reasons` lists the columns that are no features, by why not.

    It is fitted on some `rows`, or all. With no `folder`, nothing goes through a pretrained model.
    """
    why = {
        name: reason for reason, names in reasons.items() for name in table.column_names if match_column(names, name)
    }
    kept = [name for name in why if why[name] in ("metadata", "time")]
    columns = table.drop_columns([name for name in why if name not in kept])
    plan = [] if folder is None else plan_embedding(columns.drop_columns(kept), settings)
    columns, notes = with_embedded(columns, folder or Path(), plan, settings)
    for one in plan:
        if columns[one.name].null_count == len(columns):
            raise HopsageError(
                f"No image in column {one.column!r} can be read: {notes[-1].strip()}. "
                "A path must be absolute, or start from the folder that the table is in."
            )
    features = columns.drop_columns([*kept, *(one.column for one in plan if one.medium == "image")])
    schema = FeatureSchema.fit(features if rows is None or not features.num_columns else features.filter(rows))
    for name, kind in schema.kinds.items():
        columns = columns.set_column(columns.column_names.index(name), name, self_contained(columns[name], name, kind))
    return columns, replace(schema, unused=schema.unused | why, embedded=tuple(plan)), notes


def named_columns(columns: Sequence[str], names: Iterable[str], purpose: str) -> list[str]:
    found = {name: match_column(columns, name) for name in map(str, names)}
    if missing := " or ".join(repr(name) for name, column in found.items() if column is None):
        hint = f"Choose from {listed(columns)}." if columns else "It must be a column of the items or nodes table."
        raise NoColumn(f"There is no column {missing} to {purpose}. {hint}")
    return list(dict.fromkeys(column for column in found.values() if column is not None))
