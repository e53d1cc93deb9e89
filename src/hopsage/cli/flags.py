"""A flag for every setting and every table option, made from their definitions."""

import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer

from hopsage.console import compiling
from hopsage.errors import HopsageError
from hopsage.presets import Kind, names_for
from hopsage.settings import Settings
from hopsage.tables.layout import Layout

INTERACTION_COLUMNS = ("user_col", "item_col", "time_col", "weight_col", "event_col")
GRAPH_COLUMNS = ("source_col", "target_col", "node_col", "graph_col", "time_col", "weight_col")

Command = TypeVar("Command", bound=Callable[..., None])

_ALIASES = {"random_state": ("--seed", "--random-state"), "verbose": ("--verbose/--quiet",)}


def with_flags(kind: Kind | None, *columns: str) -> Callable[[Command], Command]:
    """Replace a command's `**given` by flags: a model's settings, the named column options, and how to read files."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        options = {name: text for name, text in Layout.options().items() if name in columns or name[-4:] != "_col"}
        flags = [_flag(name, str, text, "Tables") for name, text in options.items()]
        flags += [_setting(name) for name in names_for(kind)] if kind else []
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *flags]}
        return command

    return decorate


def merged(config: Path | None, given: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, over the contents of the config file."""
    try:
        written = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except OSError as error:
        raise HopsageError(f"Cannot read {config}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise HopsageError(f"{config} is not TOML in UTF-8: {error}. Write lines such as: hidden = 128") from None
    names = ({"seed": "random_state"}.get(key, key.replace("-", "_")) for key in written)
    options = dict(zip(names, written.values(), strict=True)) | {k: v for k, v in given.items() if v is not None}
    compiling.command_is_verbose = bool(options.get("verbose", True))
    return options


def _setting(name: str) -> inspect.Parameter:
    """Values stay text, so that `Settings` checks them and Python and the command line give the same messages."""
    field = Settings.model_fields[name]
    kind = bool if field.annotation is bool else list[str] if field.default == () else str
    choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str)]
    text = f"{field.description} One of: {', '.join(choices)}." if choices else str(field.description)
    return _flag(
        name,
        kind,
        text,
        "Settings",
        "TEXT" if choices or kind is not str or name.endswith(("_model", "checkpoint")) or "event" in name else "N",
    )


def _flag(name: str, kind: Any, text: str, panel: str, metavar: str = "TEXT") -> inspect.Parameter:
    shown = None if kind is bool else metavar
    option = typer.Option(*_ALIASES.get(name, ()), help=text, rich_help_panel=panel, metavar=shown, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
