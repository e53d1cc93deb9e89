"""Where a table starts in a text file or a sheet, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.tables.columns import id_keys, listed, name_key
from hopsage.tables.layout import Layout, flag

type Wanted = Callable[[str], bool]
"""Says by name which columns a caller needs. A reader may leave the others as nulls, which cost nothing."""

COMMENT = r"[#%]+([ \t][^\r\n]*)?\r?$"
"""A line such as `# nodes: 5`. The space tells it from a row that starts with the id `#python`."""

TOP_ROWS = 50
_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


def every_column(_: str) -> bool:
    return True


def find_header(rows: Iterable[Sequence[str]], layout: Layout) -> int | None:
    """The first row that names a column of ids.

    Rows above it must be narrower, as titles are and data is not. Above a single column, a blank row tells.
    """
    keys, widest = id_keys(layout), 0
    for number, row in enumerate(islice(rows, TOP_ROWS)):
        cells = [cell for cell in row if cell.strip()]
        is_comment = bool(cells and re.match(f"{COMMENT}|sep=.?$", cells[0]))
        if len(cells) > widest and keys.intersection(map(name_key, cells)) and not (is_comment and layout.columns):
            return number
        if not is_comment:
            widest = 0 if widest == 1 and not cells else max(widest, len(cells))
    return None


def given_names(width: int, columns: Sequence[str]) -> list[str]:
    """The user's names for a table with no header."""
    if width != len(columns):
        raise HopsageError(
            f"Its first row has {width} fields, but {flag('columns')} names {len(columns)}: {listed(columns)}. "
            f"Check those names and {flag('sep')}. A second file with no header takes its names from "
            f"{flag('item_columns')} or {flag('node_columns')}."
        )
    return list(columns)


def is_nameless(name: str) -> bool:
    """Whether the name is one that we gave. Such a column is left out of the batches in which it is empty."""
    return bool(re.fullmatch(r"column \d+", name))


def with_clean_names(table: pa.Table) -> pa.Table:
    """Strips the names. Drops a column with no name if it is empty, or first, where pandas writes its index."""
    names, columns = [], []
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        name = name.strip()
        if _UNNAMED.fullmatch(name):
            if place == 0 or name.startswith("__") or column.null_count == len(column):
                continue
            name = f"column {place + 1}"
        names.append(name)
        columns.append(column)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise HopsageError(f"More than one column is named {listed(repeated)}. Rename or remove one.")
    return pa.table(columns, names, metadata=table.schema.metadata)
