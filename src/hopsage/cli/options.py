"""The arguments and options that several commands have."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def file_option(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE")


def ids_option(text: str) -> Any:
    return typer.Option(help=f"{text} Repeat it for several.", metavar="ID")


Model = Annotated[Path, typer.Argument(help="A model folder.", metavar="MODEL")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", help="A .parquet, .csv or .jsonl file. Default: a table, or CSV in a pipe.", metavar="FILE"
    ),
]
Config = Annotated[Path | None, file_option("A TOML file of settings, and of a graph's tables. Flags override it.")]
K = Annotated[int, typer.Option("-k", help="The length of each list.", metavar="N")]
Unknown = Annotated[Literal["error", "skip"], typer.Option(help="What to do with an unknown item or node id.")]

Interactions = Annotated[
    str | None, typer.Argument(help="Who engaged with what: a file, a folder or a glob.", metavar="INTERACTIONS")
]
Items = Annotated[str | None, file_option("A table of items. Its other columns become features.")]
Users = Annotated[str | None, file_option("A table of users. Its other columns guide lists for users with no history.")]

Edges = Annotated[
    str | None, typer.Argument(help="A table of source and target: a file, a folder or a glob.", metavar="EDGES")
]
Nodes = Annotated[str | None, file_option("A table of nodes. Its other columns become features.")]
Directed = Annotated[bool | None, typer.Option("--directed", help="Edges lead one way, from source to target.")]
Label = Annotated[
    list[str] | None,
    typer.Option(help="The label column. For several 0/1 columns, repeat it or give a pattern: 'go_*'.", metavar="COL"),
]
Split = Annotated[str | None, typer.Option(help="A column that says train or valid.", metavar="COL")]
NodeType = Annotated[str | None, typer.Option(help="Which type of node, if there are several.", metavar="TYPE")]
Relation = Annotated[str | None, typer.Option(help="Which relation, if there are several.", metavar="NAME")]
Graph = Annotated[str | None, typer.Option(help="The graph that --node is in, if there are many.", metavar="ID")]
