"""A flag for every setting and every table option, made from their definitions."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args

import typer

from hopsage.cli.options import Directed, Edges, Label, Nodes, NodeType, Relation, Split
from hopsage.presets import Kind, names_for
from hopsage.settings import Settings
from hopsage.tables.layout import Layout

type Command = Callable[..., None]

INTERACTION_COLUMNS = ("user_col", "item_col", "time_col", "weight_col", "event_col", "item_columns")
GRAPH_COLUMNS = ("source_col", "target_col", "node_col", "graph_col", "time_col", "weight_col", "node_columns")

_GRAPH = {"edges": Edges, "nodes": Nodes, "directed": Directed}
_TASKS: dict[Kind, dict[str, Any]] = {
    "recommender": {},
    "classifier": _GRAPH | {"label": Label, "split": Split, "node_type": NodeType},
    "embedder": _GRAPH,
    "link-predictor": _GRAPH | {"relation": Relation},
}
_ALIASES = {"random_state": ("--seed", "--random-state"), "verbose": ("--verbose/--quiet",)}
_METAVARS = {
    "fanouts": "N,N",
    "sampler": "NAME",
    "event_weights": "KIND=N,...",
    "target_event": "KIND",
    "seen_events": "KIND",
    "checkpoint": "FOLDER",
    "ignore": "COL",
    "metadata": "COL",
    "text_model": "NAME",
    "image_model": "NAME",
}
"""For the settings that are neither one number nor a plain choice."""


def with_flags(kind: Kind) -> Callable[[Command], Command]:
    """Fill a command's `**given` with all that a kind of model is trained from: its graph, tables and settings."""
    task = [_parameter(name, annotation) for name, annotation in _TASKS[kind].items()]
    columns = INTERACTION_COLUMNS if kind == "recommender" else GRAPH_COLUMNS
    return _adding([*task, *_table_flags(columns), *map(_setting_flag, names_for(kind))])


def with_table_flags(*columns: str) -> Callable[[Command], Command]:
    """Fill a command's `**layout` with these options for columns, and with those that say how to read a file."""
    return _adding(_table_flags(columns))


def with_id_list_flags(command: Command) -> Command:
    """Fill a command's `**layout` with the options that matter to a file of item ids."""
    wanted = "item_col", "sep", "columns", "encoding"
    return _adding([flag for flag in _table_flags(INTERACTION_COLUMNS) if flag.name in wanted])(command)


def _adding(flags: list[Parameter]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        own = [one for one in signature(command).parameters.values() if one.kind is not one.VAR_KEYWORD]
        command.__signature__ = Signature([*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *flags]}
        return command

    return decorate


def _table_flags(columns: tuple[str, ...]) -> list[Parameter]:
    idle = {*INTERACTION_COLUMNS, *GRAPH_COLUMNS} - {*columns}
    return [
        _flag(name, str, text, "Tables", "COL" if name.endswith("_col") else "TEXT")
        for name, text in Layout.options().items()
        if name not in idle
    ]


def _setting_flag(name: str) -> Parameter:
    """Values stay text, so that `Settings` checks them and Python and the command line give the same messages."""
    field = Settings.model_fields[name]
    text = str(field.description)
    if field.annotation is bool:
        return _flag(name, bool, text, "Settings", None)
    if choices := [choice for choice in get_args(field.annotation) if isinstance(choice, str)]:
        return _flag(name, str, f"{text} One of: {', '.join(choices)}.", "Settings", "NAME")
    if field.default == ():
        return _flag(name, list[str], f"{text} Repeat it for several.", "Settings", _METAVARS.get(name))
    return _flag(name, str, text, "Settings", _METAVARS.get(name, "N"))


def _flag(name: str, kind: Any, text: str, panel: str, metavar: str | None) -> Parameter:
    aliases = _ALIASES.get(name, ())
    option = typer.Option(*aliases, help=text, rich_help_panel=panel, metavar=metavar, show_default=False)
    return _parameter(name, Annotated[kind | None, option])


def _parameter(name: str, annotation: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
