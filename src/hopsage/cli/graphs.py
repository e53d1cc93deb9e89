"""The tables of a graph, as flags and a config file name them."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli.flags import merged
from hopsage.errors import HopsageError
from hopsage.tables.layout import take_layout

Config = Annotated[Path | None, typer.Option(help="A TOML file of settings and tables. Flags override it.")]
Edges = Annotated[str | None, typer.Argument(help="A table of source and target: a file, a folder or a glob.")]
Nodes = Annotated[str | None, typer.Option(help="A table of nodes. Its other columns become features.")]
Directed = Annotated[bool | None, typer.Option("--directed", help="Edges lead one way, from source to target.")]
Label = Annotated[
    list[str] | None,
    typer.Option(help="The label column. For several 0/1 columns, repeat it or give a pattern: 'go_*'.", metavar="COL"),
]
Split = Annotated[str | None, typer.Option(help="A column that says train or valid.", metavar="COL")]
NodeType = Annotated[str | None, typer.Option(help="Which type of node is meant, if there are several.")]
Relation = Annotated[str | None, typer.Option(help="Which relation is meant, if there are several.")]


def options_of(config: Path | None, given: dict[str, Any]) -> dict[str, Any]:
    """The flags over the config file, with its `edges` and `nodes` as `Graph.from_tables` takes them."""
    options = merged(config, given)
    for name in ("edges", "nodes"):
        if config and given.get(name) is None and name in options:
            options[name] = _tables(options[name], name, config)
    return options


def take_graph(options: dict[str, Any], like: "hopsage.Graph | None" = None) -> "Callable[[], hopsage.Graph]":
    """Remove the options that describe a graph. It is read later, so that a bad setting is refused at once."""
    from hopsage.storage.prepared import is_prepared

    edges, nodes, layout = options.pop("edges", None), options.pop("nodes", None), take_layout(options)
    if is_prepared(edges):
        if nodes is not None or layout or "directed" in options:
            raise HopsageError(f"{edges} is a prepared graph. Options for its tables go to `hopsage prepare`.")
        return lambda: hopsage.Graph.open(edges)
    directed = options.pop("directed", like is not None and like.adjacency.directed)
    if like is not None:
        usual = {"graph_col": like.subjects.graph_column, "date_order": like.date_order}
        layout |= {name: layout.get(name) or value for name, value in usual.items()}
    if edges is None:
        raise HopsageError("Give a table of edges, or a --config file that names the graph's tables.")
    return lambda: hopsage.Graph.from_tables(edges, nodes, directed=directed, **layout)


def tables_of(config: Path | None, given: dict[str, Any]) -> dict[str, Any]:
    """Only the tables and how to read them, so that a training's config file can serve as a pattern."""
    options = options_of(config, given)
    return {name: options.get(name) for name in ("edges", "nodes")} | take_layout(options)


def take_labels(options: dict[str, Any]) -> dict[str, Any]:
    if not (labels := options.pop("label", None)):
        raise HopsageError("Name the column that holds the labels, with --label.")
    return {"labels": labels, "split": options.pop("split", None), "node_type": options.pop("node_type", None)}


def _tables(written: Any, section: str, config: Path) -> Any:
    """A path; or paths by type, or by source type, relation and target type. Paths start from the config's folder."""

    def source(value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("table"), str):
            return value | {"table": source(value["table"])}
        if not isinstance(value, str):
            example = 'account.uses.device = "logins.csv"' if section == "edges" else 'account = "accounts.csv"'
            raise HopsageError(f"In {config}, [{section}] must have lines such as: {example}")
        return str(config.parent / Path(value).expanduser())

    def flattened(value: Any, key: tuple[str, ...], depth: int) -> dict[tuple[str, ...], Any]:
        if len(key) == depth or not isinstance(value, dict) or isinstance(value.get("table"), str):
            return {key: source(value)}
        return {
            full: table
            for name, inner in value.items()
            for full, table in flattened(inner, (*key, name), depth).items()
        }

    if isinstance(written, str):
        return source(written)
    tables = flattened(written, (), 3 if section == "edges" else 1)
    return {key[0] if len(key) == 1 else key: table for key, table in tables.items()}
