"""Which columns show a person what an item is. Metadata counts, since it is kept for display."""

import pyarrow as pa

from hopsage.features.detection import IMAGE_PATHS, text_kinds
from hopsage.tables.cells import is_text
from hopsage.tables.columns import match_column

_SAMPLE_ROWS = 2000


def title_column(columns: pa.Table) -> str | None:
    named = (match_column(columns.column_names, name) for name in ("title", "name"))
    return next((name for name in named if name and is_text(columns[name])), None) or _first(columns, "text")


def picture_column(columns: pa.Table) -> str | None:
    return _first(columns, IMAGE_PATHS)


def _first(columns: pa.Table, kind: str) -> str | None:
    return next((name for name, found in text_kinds(columns[:_SAMPLE_ROWS]).items() if found == kind), None)
