"""JSON Lines: one object on each line, or else one array of them. Values keep their JSON types."""

import json
import re
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from hopsage.errors import HopsageError
from hopsage.tables.formats.frames import from_records, read_frame
from hopsage.tables.header import every_column


def read_jsonl(data: bytes) -> pa.Table:
    if re.match(rb"\s*\[", data):
        with suppress(ValueError, RecursionError):
            return read_frame(json.loads(data), every_column)
    with suppress(pa.ArrowException):
        table = _parse(data, [])
        # Arrow takes text that looks like a date for one, and integers past 64 bits for floats. Either may be an id.
        if dates := [field.name for field in table.schema if pa.types.is_timestamp(field.type)]:
            table = _parse(data, dates).select(table.column_names)
        if not any(map(_may_be_rounded, table.columns)):
            return table
    # Mixed types end up here too, and so does a broken line, whose number Arrow does not know.
    return from_records([_record(line, number) for number, line in enumerate(data.splitlines(), 1) if line.strip()])


def _parse(data: bytes, as_text: list[str]) -> pa.Table:
    schema = pa.schema([(name, pa.string()) for name in as_text])
    return pyarrow.json.read_json(pa.py_buffer(data), parse_options=pyarrow.json.ParseOptions(explicit_schema=schema))


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type) and pc.any(pc.greater(pc.abs(column), 2.0**53)).as_py())


def _record(line: bytes, number: int) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    raise HopsageError(f"Line {number} is not one whole JSON object. Each line must be, as in JSON Lines.")
