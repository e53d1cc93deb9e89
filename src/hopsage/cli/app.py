"""The `hopsage` command."""

import gc
import sys
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hopsage.cli import demo, evaluate, info, lists, nodes, prepare, serve, train, update
from hopsage.cli.startup import prepare_to_exit
from hopsage.console import compiling, print_lines, say
from hopsage.errors import HopsageError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's own pace, a quarter of the time to import PyTorch goes on searching its objects for garbage."""


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        """Typer would list `train` and `evaluate` last, since they have commands of their own."""
        return list(dict.fromkeys(["demo", "train", "evaluate", *self.commands]))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _show_switches_bare(self, ctx)
        return super().parse_args(ctx, args)


def _show_switches_bare(command: Any, ctx: Any) -> None:
    """Typer's help would put `<bool>` after each, as if a value had to follow."""
    for parameter in command.get_params(ctx):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _show_switches_bare(inner, ctx)


app = typer.Typer(
    cls=_Commands,
    help="GraphSAGE and PinSage from plain tables. Start with `hopsage demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="evaluate")
for command in (
    demo.demo,
    lists.recommend,
    lists.similar,
    lists.explain,
    nodes.predict,
    nodes.embed,
    update.update,
    update.remove,
    update.refresh,
    serve.serve,
    prepare.prepare,
    info.info,
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        print_lines(f"hopsage {metadata.version('hopsage')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    compiling.command_is_verbose = True  # unless the command turns out to have --quiet


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name="hopsage")
    except HopsageError as error:
        say(f"Error: {error}")
        sys.exit(2)
    finally:
        prepare_to_exit()
