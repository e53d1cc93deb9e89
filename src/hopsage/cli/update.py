"""`hopsage update`."""

from typing import Annotated, Any

import typer

from hopsage.cli.flags import with_flags
from hopsage.cli.opening import Model, open_model


@with_flags(None, "item_col")
def update(
    model: Model,
    items: Annotated[str, typer.Option(help="A table of new or changed items.", metavar="FILE")],
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not say what changed.")] = False,
    **layout: Any,
) -> None:
    """Add items to a recommender, or change their columns, with no training."""
    from hopsage.storage.folder import changing

    with changing(model):
        open_model(model, None, "recommender").update(items=items, verbose=not quiet, **layout).save(model)
