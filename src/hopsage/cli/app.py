"""The `hopsage` command."""

import sys

import typer

from hopsage.cli import answer, demo, info, train
from hopsage.console import say
from hopsage.errors import HopsageError

app = typer.Typer(
    help="GraphSAGE and PinSage from plain tables. Start with `hopsage demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.add_typer(train.app, name="train")
for command in (answer.recommend, answer.similar, answer.embed, info.info):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="hopsage")
    except HopsageError as error:
        say(f"Error: {error}")
        sys.exit(2)
