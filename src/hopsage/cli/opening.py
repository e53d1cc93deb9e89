"""What the commands that read a model share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import hopsage
from hopsage.cli.startup import without_collection
from hopsage.errors import HopsageError
from hopsage.presets import Kind

Model = Annotated[Path, typer.Argument(help="A model folder.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .parquet, .csv or .jsonl file. Default: a table, or CSV in a pipe."),
]
K = Annotated[int, typer.Option("-k", help="The length of each list.")]
Unknown = Annotated[Literal["error", "skip"], typer.Option(help="What to do with an unknown item or node id.")]

_COMMANDS = {"recommender": "recommend, similar or embed", "embedder": "embed"}


def open_model(path: Path, output: Path | None, *kinds: Kind) -> Any:
    """A model of one of `kinds`, or of any kind if none are named."""
    with without_collection():
        from hopsage.tables.write import check_output

        if output:
            check_output(output)
        model = hopsage.load(path)
    if kinds and model.kind not in kinds:
        raise HopsageError(
            f"The model in {path} is of the kind {model.kind}. Use {_COMMANDS.get(model.kind, 'predict or embed')}."
        )
    return model


def refuse(model: Any, **flags: object) -> None:
    for name, given in flags.items():
        if given is not None and given is not False:
            raise HopsageError(
                f"--{name.replace('_', '-')} does not apply to a model of the kind {model.kind}. Leave it out."
            )
