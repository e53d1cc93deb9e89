"""Batches as lines of CSV or JSON. Whole columns are spelled at once, with no Python object per cell."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hopsage.tables.cells import decoded, is_list, is_number, is_text
from hopsage.tables.formats.formulas import guarded
from hopsage.tables.id_text import TEXT


def csv_lines(batch: pa.RecordBatch, sep: str) -> pa.Buffer:
    cells = [_csv_cells(decoded(column)) for column in batch.columns]
    return _bytes_of(_joined(*[part for cell in cells for part in (sep, cell)][1:], "\n"))


def json_lines(batch: pa.RecordBatch) -> pa.Buffer:
    parts = [
        part
        for place, (name, column) in enumerate(zip(batch.column_names, batch.columns, strict=True))
        for part in (f"{',' if place else '{'}{json.dumps(name)}:", _json_cells(decoded(column)))
    ]
    return _bytes_of(_joined(*parts, "}\n"))


def _csv_cells(column: pa.Array) -> pa.Array:
    if is_number(column.type):
        return column.cast(TEXT).fill_null("")
    if pa.types.is_nested(column.type):
        text = pc.if_else(column.is_valid(), _json_cells(column), None)
    else:
        text = guarded(column.cast(TEXT))
    # A spreadsheet may split at any of these, whichever we meant, and would then find an unguarded formula.
    special = pc.match_substring_regex(text, r'[,;\t"\r\n]')
    if pc.any(special).as_py():
        text = pc.if_else(special, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text)
    return text.fill_null("")


def _json_cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_floating(kind):
        text = pc.if_else(pc.is_finite(column), column.cast(TEXT), None)
    elif is_number(kind) or pa.types.is_boolean(kind):
        text = column.cast(TEXT)
    elif is_list(kind):
        offsets = np.append(0, np.cumsum(pc.list_value_length(column).fill_null(0), dtype=np.int64))
        lists = pa.LargeListArray.from_arrays(offsets, _json_cells(decoded(column.flatten())), mask=column.is_null())
        text = _joined("[", pc.binary_join(lists, pa.scalar(",", TEXT)), "]")
    elif is_text(column) and not pc.any(pc.match_substring_regex(column, r'["\\\x00-\x1f]')).as_py():
        text = _joined('"', column.cast(TEXT), '"')
    else:
        text = pa.array([json.dumps(value, ensure_ascii=False, default=str) for value in column.to_pylist()], TEXT)
    return text.fill_null("null")


def _joined(*parts: pa.Array | str) -> pa.Array:
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*texts)


def _bytes_of(lines: pa.Array) -> pa.Buffer:
    """A new array of text holds its values end to end, which is the file as it should be."""
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines), min_count=0).as_py()]
