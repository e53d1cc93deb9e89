"""Opening a model, and refusing what does not apply to its kind."""

from pathlib import Path
from typing import Any

import hopsage
from hopsage.cli.startup import import_sparingly, without_collection
from hopsage.errors import HopsageError
from hopsage.presets import Kind
lazy from hopsage.tables.write import check_output

_COMMANDS = {"recommender": "recommend, similar or embed", "embedder": "embed"}


def open_model(path: Path, output: Path | None, *kinds: Kind) -> Any:
    """A model of one of `kinds`, or of any kind if none are named. A bad `output` is refused first."""
    with without_collection():
        if output:
            check_output(output)
        import_sparingly()
        model = hopsage.load(path)
    if kinds and model.kind not in kinds:
        raise HopsageError(
            f"The model in {path} is of the kind {model.kind}. Use {_COMMANDS.get(model.kind, 'predict or embed')}."
        )
    return model


def refuse(model: Any, **flags: object) -> None:
    if flag := first_given(**flags):
        raise HopsageError(f"{flag} does not apply to a model of the kind {model.kind}. Leave it out.")


def first_given(**flags: object) -> str | None:
    """As it is typed."""
    given = (name for name, value in flags.items() if value is not None and value is not False)
    return next((f"--{name.replace('_', '-')}" for name in given), None)
