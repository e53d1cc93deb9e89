"""A path as one table: a file in any format, or a folder or glob of them."""

import glob
import lzma
import zipfile
import zlib
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from hopsage.errors import HopsageError
from hopsage.tables.columns import listed, match_column
from hopsage.tables.formats.content import as_utf8, unpacked
from hopsage.tables.formats.delimited import read_delimited
from hopsage.tables.formats.excel import read_excel
from hopsage.tables.formats.jsonl import read_jsonl
from hopsage.tables.header import Wanted, with_clean_names
from hopsage.tables.layout import Layout

_PARQUET = {".parquet", ".pq"}
_JSON = {".jsonl", ".ndjson", ".json"}
_EXCEL = {".xlsx", ".xlsm", ".xls", ".ods"}
_IN_FOLDERS = {"", ".csv", ".tsv", ".txt", ".dat", ".gz", ".bz2", ".zst", ".xz", ".zip", *_PARQUET, *_JSON, *_EXCEL}
_DAMAGE = (OSError, EOFError, UnicodeError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def read_path(path: Path, layout: Layout, wanted: Wanted) -> pa.Table:
    if path.is_dir():
        files = [
            file for file in sorted(path.rglob("*")) if file.suffix.lower() in _IN_FOLDERS and _is_part(file, path)
        ]
        parts = {file: _with_partitions(_read_file(file, layout, wanted), file.relative_to(path)) for file in files}
    else:
        matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        files = [file for file in matches if file == path or _is_part(file, file.parent)]
        parts = {file: _read_file(file, layout, wanted) for file in files}
    if not parts:
        raise HopsageError(f"The folder {path} holds no table." if path.is_dir() else f"There is no file {path}.")
    return _joined(parts)


def _is_part(file: Path, folder: Path) -> bool:
    """Spark leaves markers such as _SUCCESS, checksums and empty parts beside the data."""
    hidden = any(name.startswith((".", "_", "~$")) for name in file.relative_to(folder).parts)
    return not hidden and file.is_file() and file.stat().st_size > 0


def _read_file(path: Path, layout: Layout, wanted: Wanted) -> pa.Table:
    try:
        return with_clean_names(_read_format(path, layout, wanted))
    except (HopsageError, *_DAMAGE) as error:
        raise HopsageError(f"Cannot read {path}. {getattr(error, 'strerror', None) or error}") from None


def _read_format(path: Path, layout: Layout, wanted: Wanted) -> pa.Table:
    if path.suffix.lower() in _PARQUET:
        return _read_parquet(pa.OSFile(str(path)), wanted)
    data, suffix = unpacked(path)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _read_parquet(pa.BufferReader(data), wanted)
    if suffix in _EXCEL:
        return read_excel(data, layout)
    data = as_utf8(data, layout.encoding)
    return read_jsonl(data) if suffix in _JSON else read_delimited(data, layout, wanted)


def _read_parquet(stream: pa.NativeFile, wanted: Wanted) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with stream:
        file = ParquetFile(stream)
        names = file.schema_arrow.names
        table = file.read([name for name in names if wanted(name)])
        read = dict(zip(table.column_names, table.columns, strict=True))
        return pa.table([read.get(name, pa.nulls(file.metadata.num_rows)) for name in names], names)


def _with_partitions(table: pa.Table, file: Path) -> pa.Table:
    """In a partitioned folder, `country=FR/part-0.parquet` holds a column in its path."""
    for name, equals, value in (unquote(folder).partition("=") for folder in file.parent.parts):
        if equals and name not in table.column_names:
            cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
            table = table.append_column(name, pa.repeat(cell, len(table)))
    return table


def _joined(parts: dict[Path, pa.Table]) -> pa.Table:
    first, *others = parts
    names, tables = parts[first].column_names, [parts[first]]
    for file in others:
        own = parts[file].column_names
        matched = [match_column(own, name) for name in names]
        if set(matched) != set(own):
            raise HopsageError(
                f"{file} has the columns {listed(own)}, but {first} has {listed(names)}. They must agree."
            )
        tables.append(parts[file].select(matched).rename_columns(names))
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise HopsageError(f"The files beside {first} disagree about the type of a column. {error}") from None
