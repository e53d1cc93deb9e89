"""A path as batches of one table: a file in any format, or a folder or glob of them."""

import glob
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.tables.columns import listed, match_column
from hopsage.tables.formats.content import as_utf8, unpacked
from hopsage.tables.formats.delimited import read_delimited
from hopsage.tables.formats.excel import read_excel
from hopsage.tables.formats.jsonl import read_jsonl
from hopsage.tables.formats.parquet import read_parquet
from hopsage.tables.header import Wanted, is_nameless, with_clean_names
from hopsage.tables.layout import Layout

_PARQUET = {".parquet", ".pq"}
_JSON = {".jsonl", ".ndjson", ".json"}
_EXCEL = {".xlsx", ".xlsm", ".xls", ".ods"}
_IN_FOLDERS = {"", ".csv", ".tsv", ".txt", ".dat", ".gz", ".bz2", ".zst", ".xz", ".zip", *_PARQUET, *_JSON, *_EXCEL}
_DAMAGE = (
    OSError,
    NotImplementedError,
    EOFError,
    UnicodeError,
    pa.ArrowException,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)
_PARQUET_START = b"PAR1\x15"


def read_path(path: Path, layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    """One or more batches, whose columns are named as in the first."""
    files = _files(path)
    names: list[str] = []
    for file in files:
        for batch in _read_file(file, layout, wanted):
            batch = _with_partitions(batch, file.relative_to(path)) if path.is_dir() else batch
            names = names or batch.column_names
            yield batch if file == files[0] else _agreeing(batch, file, names, files[0])


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        matches: Iterable[Path] = sorted(path.rglob("*"))
        files = [file for file in matches if file.suffix.lower() in _IN_FOLDERS and _is_part(file, path)]
    else:
        matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        files = [file for file in matches if file == path or _is_part(file, file.parent)]
    if not files:
        raise HopsageError(f"The folder {path} holds no table." if path.is_dir() else f"There is no file {path}.")
    return files


def _is_part(file: Path, folder: Path) -> bool:
    """Spark leaves markers such as _SUCCESS, checksums and empty parts beside the data."""
    hidden = any(name.startswith((".", "_", "~$")) for name in file.relative_to(folder).parts)
    return not hidden and file.is_file() and file.stat().st_size > 0


def _read_file(path: Path, layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    try:
        yield from map(with_clean_names, _read_format(path, layout, wanted))
    except (HopsageError, *_DAMAGE) as error:
        raise HopsageError(f"Cannot read {path}. {getattr(error, 'strerror', None) or error}") from None


def _read_format(path: Path, layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    if path.suffix.lower() in _PARQUET:
        yield from read_parquet(pa.OSFile(str(path)), wanted)
        return
    with unpacked(path) as (blocks, suffix):
        top = next(blocks, b"")
        blocks = chain([top], blocks)
        if top.startswith(_PARQUET_START):
            on_disk = suffix == path.suffix.lower() and path.is_file()
            yield from read_parquet(pa.OSFile(str(path)) if on_disk else pa.BufferReader(b"".join(blocks)), wanted)
        elif suffix in _EXCEL:
            yield read_excel(b"".join(blocks), layout)
        elif suffix in _JSON:
            yield read_jsonl(b"".join(as_utf8(blocks, layout.encoding)))
        else:
            yield from read_delimited(as_utf8(blocks, layout.encoding), layout, wanted)


def _with_partitions(table: pa.Table, file: Path) -> pa.Table:
    """In a partitioned folder, `country=FR/part-0.parquet` holds a column in its path."""
    for name, equals, value in (unquote(folder).partition("=") for folder in file.parent.parts):
        if equals and name not in table.column_names:
            cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
            table = table.append_column(name, pa.repeat(cell, len(table)))
    return table


def _agreeing(batch: pa.Table, file: Path, names: list[str], first: Path) -> pa.Table:
    """With the names that the first file has."""
    own = batch.column_names
    renamed = [match_column(names, name) or name for name in own]
    if len(set(renamed)) < len(own) or not all(map(is_nameless, set(renamed) ^ set(names))):
        raise HopsageError(f"{file} has the columns {listed(own)}, but {first} has {listed(names)}. They must agree.")
    return batch.rename_columns(renamed).replace_schema_metadata(batch.schema.metadata)
