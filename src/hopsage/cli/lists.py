"""`hopsage recommend`, `hopsage similar` and `hopsage explain`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer
lazy import pyarrow as pa

from hopsage.cli.flags import with_id_list_flags
from hopsage.cli.opening import open_model
from hopsage.cli.options import K, Model, Output, Unknown, file_option, ids_option
from hopsage.cli.output import emit
from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout
lazy from hopsage.models.answering.requests import ListOptions
lazy from hopsage.ranking.filters import parse_conditions
lazy from hopsage.tables.nodes import read_ids

Among = Annotated[str | None, file_option("Only the items in this table.")]
Where = Annotated[
    list[str] | None,
    typer.Option(help="Only such items: colour=red, 'price<20'. Repeat a column for 'or'.", metavar="COL=VALUE"),
]
Exclude = Annotated[list[str] | None, ids_option("Never this item.")]
Method = Annotated[
    str | None, typer.Option(help="blend (the default), embedding, walk, content, popular or profile.", metavar="NAME")
]
MaxPer = Annotated[str | None, typer.Option(help="At most N items of a list share a value: brand=2.", metavar="COL=N")]


@with_id_list_flags
def recommend(
    model: Model,
    user: Annotated[list[str] | None, ids_option("A user to list for, in place of all.")] = None,
    k: K = 20,
    among: Among = None,
    where: Where = None,
    exclude: Exclude = None,
    max_per: MaxPer = None,
    method: Method = None,
    include_seen: Annotated[
        bool | None, typer.Option(help="Allow items that the user has. Default: no, unless trained with --repeats.")
    ] = None,
    unknown: Unknown = "error",
    output: Output = None,
    **layout: Any,
) -> None:
    """List items for users. An unknown user gets popular items."""
    opened = open_model(model, output, "recommender")
    catalogue = opened.catalogue
    options = _options(_ids_in(among, opened, layout), where, exclude, max_per, method, unknown)
    options["include_seen"] = include_seen
    emit(_noting_none(catalogue.recommend(user, k, options), where), output, opened.trained)


@with_id_list_flags
def similar(
    model: Model,
    item: Annotated[list[str] | None, ids_option("An item to list for, in place of all.")] = None,
    k: K = 20,
    among: Among = None,
    where: Where = None,
    exclude: Exclude = None,
    max_per: MaxPer = None,
    method: Method = None,
    unknown: Unknown = "error",
    output: Output = None,
    **layout: Any,
) -> None:
    """List the items that are related to an item."""
    opened = open_model(model, output, "recommender")
    catalogue = opened.catalogue
    options = _options(_ids_in(among, opened, layout), where, exclude, max_per, method, unknown)
    emit(_noting_none(catalogue.similar_items(item, k, options), where), output, opened.trained)


def explain(
    model: Model,
    user: Annotated[str, typer.Option(help="The user.", metavar="ID")],
    item: Annotated[str, typer.Option(help="The item.", metavar="ID")],
    output: Output = None,
) -> None:
    """Show the signals, history items and neighbours behind one item's score for one user."""
    opened = open_model(model, output, "recommender")
    emit([opened.catalogue.explain(user, item)], output, opened.trained)


def _noting_none(lists: Iterable[pa.Table], where: Where) -> Iterator[pa.Table]:
    """A misspelt value is no error, and would otherwise give a bare header."""
    rows = 0
    for table in lists:
        rows += len(table)
        yield table
    if where and not rows:
        say(f"No item that may be listed meets --where {', '.join(where)}. Check that against the table of items.")


def _ids_in(among: Among, model: Any, layout: dict[str, Any]) -> pa.ChunkedArray | None:
    """The column may have the name that it had in either table of training."""
    how = Layout.of(**layout).expecting(item=model.graph.subjects.id_column)
    how = how.expecting(item=model.graph.relations[0].roles.get("item"))
    return None if among is None else read_ids(among, how, "item")


def _options(
    among: pa.ChunkedArray | None,
    where: Where,
    exclude: Exclude,
    max_per: MaxPer,
    method: Method,
    unknown: Unknown,
) -> ListOptions:
    column, _, most = (max_per or "").rpartition("=")
    if max_per is not None and not (column and most.strip().isdecimal()):
        raise HopsageError(f"--max-per takes COLUMN=NUMBER, such as restaurant=2, not {max_per!r}.")
    wanted, cap = parse_conditions(where or []), None if max_per is None else (column, int(most))
    return {"among": among, "where": wanted, "exclude": exclude, "max_per": cap, "method": method, "unknown": unknown}
