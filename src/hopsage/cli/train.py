"""`hopsage train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hopsage
from hopsage.cli.flags import merged, with_settings
from hopsage.console import say

app = typer.Typer(help="Train a model and save it in a folder.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags override it.")]


@app.command()
@with_settings("user_col", "item_col", "time_col", "weight_col")
def recommender(
    interactions: Annotated[str, typer.Argument(help="Who engaged with what: a file, a folder or a glob.")],
    output: Output,
    items: Annotated[str | None, typer.Option(help="A table of items. Its other columns become features.")] = None,
    config: Config = None,
    **given: Any,
) -> None:
    """Learn recommendations and related items from a table of interactions."""
    from hopsage.storage.folder import check_target

    model = hopsage.Recommender(**merged(config, given))
    check_target(output)
    model.fit(interactions, items).save(output)
    if model.settings.verbose:
        say(f"Saved in {output}")
