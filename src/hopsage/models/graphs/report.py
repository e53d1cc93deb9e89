"""What `fit` tells the user about their tables."""

from collections.abc import Mapping

from hopsage.features.schema import FeatureSchema
from hopsage.tables.edges import EdgeTable
from hopsage.tables.layout import flag
from hopsage.tables.nodes import NodeTable
lazy from hopsage.models.graphs.nodes import Nodes


def describe_edges(table: EdgeTable, content: str, once: bool = False) -> list[str]:
    roles = ", ".join(f"{column} as {role}" for role, column in table.roles.items())
    unused = [f"  unused: {', '.join(table.unused)}"] if table.unused else []
    if unused and "time" not in table.roles:
        unused.append(f"  no column is read as a time. If one holds times, name it with {flag('time_col')}")
    mirrors = ["  those listed from both ends count once"] if once else []
    return [f"{len(table):,} {content}: {roles}", *mirrors, *unused, *describe_skipped(table.skipped)]


def describe_nodes(table: NodeTable | None, nodes: Nodes) -> list[str]:
    if table is None:
        return [f"{len(nodes):,} {nodes.name}s, with no table of their own"]
    strays = len(nodes) - len(table)
    absent = [f"  not in that table, so without features: {strays:,}"] if strays else []
    return [f"{len(nodes):,} {nodes.name}s: {table.id_column} as id", *absent, *describe_skipped(table.skipped)]


def describe_features(whose: str, schema: FeatureSchema) -> list[str]:
    sections = {"features": schema.kinds, "unused": schema.unused}
    return [f"  {whose}{title}: {_listed(columns)}" for title, columns in sections.items() if columns]


def _listed(columns: Mapping[str, str], most: int = 30) -> str:
    shown = [f"{name} ({what})" for name, what in columns.items()]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_skipped(reasons: Mapping[str, int]) -> list[str]:
    return [f"  skipped {counted(count, 'row')}: {why}" for why, count in reasons.items() if count]
