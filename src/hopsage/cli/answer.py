"""`hopsage recommend`, `similar` and `embed`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import hopsage
from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout

if TYPE_CHECKING:
    from hopsage.models.catalogue import Catalogue, ListOptions

Model = Annotated[Path, typer.Argument(help="A model folder.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .parquet, .csv or .jsonl file. Default: a table, or CSV in a pipe."),
]
K = Annotated[int, typer.Option("-k", help="The length of each list.")]
Among = Annotated[str | None, typer.Option(help="Only the items in this table.", metavar="FILE")]
Where = Annotated[
    list[str] | None, typer.Option(help="Only such items. Repeat a column for 'or'.", metavar="COL=VALUE")
]
Exclude = Annotated[list[str] | None, typer.Option(help="Never this item.", metavar="ID")]
Method = Annotated[str | None, typer.Option(help="embedding (the default) or popular.")]
Unknown = Annotated[Literal["error", "skip"], typer.Option(help="What to do with an unknown item id.")]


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

    catalogue = _open(model, output)
    options = _options(catalogue, among, where, exclude, method, unknown)
    options["include_seen"] = include_seen
    emit(catalogue.recommend(user, k, options), output, catalogue)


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

    catalogue = _open(model, output)
    emit(
        catalogue.similar_items(item, k, _options(catalogue, among, where, exclude, method, unknown)), output, catalogue
    )


def embed(
    model: Model,
    users: Annotated[bool, typer.Option("--users", help="The users' vectors, in place of the items'.")] = False,
    output: Output = None,
) -> None:
    """Export vectors. They have length 1, and a score is the dot product of two."""
    from hopsage.cli.output import emit

    catalogue = _open(model, output)
    emit(catalogue.embeddings("users" if users else "items"), output, catalogue)


def _open(model: Path, output: Path | None) -> "Catalogue":
    from hopsage.tables.write import check_output

    if output:
        check_output(output)
    return hopsage.load(model).catalogue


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
