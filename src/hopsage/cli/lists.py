"""`hopsage recommend` and `hopsage similar`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from hopsage.cli.opening import K, Model, Output, Unknown, open_model
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout

if TYPE_CHECKING:
    from hopsage.models.catalogue import Catalogue, ListOptions

Among = Annotated[str | None, typer.Option(help="Only the items in this table.", metavar="FILE")]
Where = Annotated[
    list[str] | None, typer.Option(help="Only such items. Repeat a column for 'or'.", metavar="COL=VALUE")
]
Exclude = Annotated[list[str] | None, typer.Option(help="Never this item.", metavar="ID")]
Method = Annotated[str | None, typer.Option(help="blend (the default), embedding, walk, content or popular.")]


def recommend(
    model: Model,
    user: Annotated[list[str] | None, typer.Option(help="A user to list for. Default: all.", metavar="ID")] = None,
    k: K = 20,
    among: Among = None,
    where: Where = None,
    exclude: Exclude = None,
    method: Method = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Allow items that the user has.")] = False,
    unknown: Unknown = "error",
    output: Output = None,
) -> None:
    """List items for users. An unknown user gets popular items."""
    from hopsage.cli.output import emit

    opened = open_model(model, output, "recommender")
    catalogue = opened.catalogue
    options = _options(catalogue, among, where, exclude, method, unknown)
    options["include_seen"] = include_seen
    emit(catalogue.recommend(user, k, options), output, opened.trained)


def similar(
    model: Model,
    item: Annotated[list[str] | None, typer.Option(help="An item to list for. Default: all.", metavar="ID")] = None,
    k: K = 20,
    among: Among = None,
    where: Where = None,
    exclude: Exclude = None,
    method: Method = None,
    unknown: Unknown = "error",
    output: Output = None,
) -> None:
    """List related items."""
    from hopsage.cli.output import emit

    opened = open_model(model, output, "recommender")
    catalogue = opened.catalogue
    emit(
        catalogue.similar_items(item, k, _options(catalogue, among, where, exclude, method, unknown)),
        output,
        opened.trained,
    )


def explain(
    model: Model,
    user: Annotated[str, typer.Option(help="The user.", metavar="ID")],
    item: Annotated[str, typer.Option(help="The item.", metavar="ID")],
    output: Output = None,
) -> None:
    """Show the signals, history items and neighbours behind one score of the blend."""
    from hopsage.cli.output import emit

    opened = open_model(model, output, "recommender")
    emit([opened.catalogue.explain(user, item)], output, opened.trained)


def _options(
    catalogue: "Catalogue", among: Among, where: Where, exclude: Exclude, method: Method, unknown: Unknown
) -> "ListOptions":
    from hopsage.tables.nodes import read_ids

    wanted = defaultdict(list)
    for condition in where or []:
        column, equals, value = condition.partition("=")
        if not equals:
            raise HopsageError(f"--where takes COLUMN=VALUE, such as colour=red, not {condition!r}.")
        wanted[column].append(value)
    ids = None if among is None else read_ids(among, Layout(item_col=catalogue.items.id_column), "item")
    return {"among": ids, "where": wanted, "exclude": exclude, "method": method, "unknown": unknown}
