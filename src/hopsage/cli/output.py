"""Where results go: a file, CSV down a pipe, or a table for a person."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table
lazy import pyarrow as pa

from hopsage.console import printable, say, stdout, writing_stdout
lazy from hopsage.models.graphs.display import title_column
lazy from hopsage.models.stored.trained import Trained
lazy from hopsage.tables.write import write_csv, write_table

_MOST_SHOWN = 200


def emit(tables: Iterable[pa.Table], output: Path | None, trained: Trained) -> None:
    if output:
        write_table(tables, output)
        return
    with writing_stdout():
        if sys.stdout.isatty():
            _show_first(tables, trained)
        else:
            write_csv(tables, sys.stdout.buffer)


def _show_first(tables: Iterable[pa.Table], trained: Trained) -> None:
    """Tables are computed as they are taken, so it takes no more than it needs."""
    taken = []
    for table in tables:
        taken.append(table)
        if sum(map(len, taken)) > _MOST_SHOWN:
            break
    rows = pa.concat_tables(taken)
    show(titled(rows[:_MOST_SHOWN], trained))
    if len(rows) > _MOST_SHOWN:
        say(f"These are the first {_MOST_SHOWN} rows. For all of them, add -o FILE.")


def titled(table: pa.Table, trained: Trained) -> pa.Table:
    """With the items' titles beside their ids, if they have any."""
    items = trained.graph.subjects
    if "item_id" not in table.column_names or (title := title_column(items.columns)) is None:
        return table
    rows = items.places(table["item_id"], "skip")
    titles = items.columns[title].take(pa.array(rows, mask=rows < 0))
    return table.add_column(table.column_names.index("item_id") + 1, title, titles)


def show(table: pa.Table) -> None:
    shown = Table(*map(printable, table.column_names), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
        shown.add_row(*map(_cell, row))
    stdout.print(shown)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value[:4]))}, ...]"
    return f"{value:.3f}" if isinstance(value, float) else printable("" if value is None else str(value))[:80]
