"""Results to files and pipes, one batch at a time."""

import os
import secrets
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
lazy from pyarrow.parquet import ParquetWriter

from hopsage.errors import HopsageError
from hopsage.tables.formats.lines import csv_lines, json_lines

_BATCH_ROWS = 1 << 14  # bounds the text that is in memory at once, even for wide vectors


def check_output(path: Path) -> None:
    """Refuses a path that cannot be written, before any work is spent on what would go there."""
    if path.suffix.lower() not in _WRITERS:
        raise HopsageError(f"Cannot tell a format from the name {path}. End it with one of {', '.join(_WRITERS)}.")
    check_writable(path)


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise HopsageError(f"Cannot write {path}: it is a folder. Name a file.")
    if not path.parent.is_dir():
        raise HopsageError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise HopsageError(f"Cannot write {path}: the folder {path.parent} is read-only.")


def write_table(tables: Iterable[pa.Table], path: Path) -> None:
    """Writes one or more tables of one schema."""
    check_output(path)
    with replacing(path) as stream:
        _WRITERS[path.suffix.lower()](tables, stream)


@contextmanager
def replacing(path: Path) -> Generator[BinaryIO]:
    """Whatever happens, `path` is the old file or the new one, whole. A link to it still leads to it."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".hopsage-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            with suppress(OSError):  # there may be no old file, or no modes on this disk
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise HopsageError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def write_csv(tables: Iterable[pa.Table], stream: BinaryIO, sep: str = ",") -> None:
    """Quotes only where needed. A vector is one cell, spelled as in JSON."""
    schema, tables = _with_schema(tables)
    stream.write(csv_lines(pa.record_batch([[name] for name in schema.names], schema.names), sep))
    for batch in _batches(tables):
        stream.write(csv_lines(batch, sep))


def _write_jsonl(tables: Iterable[pa.Table], stream: BinaryIO) -> None:
    for batch in _batches(tables):
        stream.write(json_lines(batch))


def _write_parquet(tables: Iterable[pa.Table], stream: BinaryIO) -> None:
    schema, tables = _with_schema(tables)
    with ParquetWriter(stream, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _with_schema(tables: Iterable[pa.Table]) -> tuple[pa.Schema, Iterable[pa.Table]]:
    rest = iter(tables)
    first = next(rest)
    return first.schema, chain([first], rest)


def _batches(tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    return (batch for table in tables for batch in table.to_batches(_BATCH_ROWS) if len(batch))


_WRITERS: dict[str, Callable[[Iterable[pa.Table], BinaryIO], None]] = {
    ".parquet": _write_parquet,
    ".csv": write_csv,
    ".tsv": partial(write_csv, sep="\t"),
    ".jsonl": _write_jsonl,
}
