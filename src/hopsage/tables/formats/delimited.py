"""CSV and its relatives. Every column comes out as text."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hopsage.errors import HopsageError
from hopsage.tables.cells import is_bare
from hopsage.tables.formats.dialect import Dialect, dialect_of, lines_of
from hopsage.tables.formats.formulas import unguarded
from hopsage.tables.formats.records import Records, whole_lines, whole_records
from hopsage.tables.header import COMMENT, Wanted
from hopsage.tables.layout import Layout, flag
from hopsage.tables.numerals import SEMICOLONS

_SHARE = 1 << 20  # bytes that one of Arrow's threads parses at a time


def read_delimited(blocks: Iterator[bytes], layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    csv.field_size_limit(2**31 - 1)  # a vector can be longer than the default
    lines = whole_lines(blocks)
    if len(top := next(lines)) < _SHARE:
        top += next(lines, b"")  # in a file of one block, a last line with no break comes on its own
    dialect = dialect_of(top, layout)
    start = sum(len(line.encode()) for line in islice(lines_of(top), dialect.lines_above))
    lines = (_tidied(block, dialect) for block in chain([top[start:] or b"\n"], lines))
    for records in whole_records(lines, dialect.byte if dialect.has_quotes else None, dialect.lines_above + 1):
        yield _table(records, dialect, wanted).replace_schema_metadata(SEMICOLONS if dialect.sep == ";" else None)


def _tidied(lines: bytes, dialect: Dialect) -> bytes:
    """Without comments, and with one byte between fields. No line moves, and no block becomes empty."""
    if not lines:
        return lines
    if not dialect.has_header and (b"#" in lines or b"%" in lines):
        lines = _replaced(lines, f"(?m)^{COMMENT}", "")
    if dialect.sep == " ":
        lines = _replaced(_replaced(lines, r"[ \t]{2,}|\t", " "), r"(?m)^ | \r?$", "")
    return (
        lines if dialect.byte == dialect.sep else lines.replace(dialect.sep.encode(), dialect.byte.encode())
    ) or b"\n"


def _table(records: Records, dialect: Dialect, wanted: Wanted) -> pa.Table:
    if records.regular:
        with suppress(pa.ArrowInvalid):
            return _parse(records.data, dialect, wanted, _SHARE)
    plain = _as_plain_csv(records, dialect) or b"\n"
    return _parse(plain, replace(dialect, sep=","), wanted, len(plain))


def _replaced(data: bytes, pattern: str, replacement: str) -> bytes:
    result: bytes = pc.replace_substring_regex(pa.scalar(data, pa.large_binary()), pattern, replacement).as_py()
    return result


def _parse(data: bytes, dialect: Dialect, wanted: Wanted, share: int) -> pa.Table:
    names = dialect.names
    places = [str(place) for place in range(len(names))]  # names may repeat
    kept = [place for place, name in zip(places, names, strict=True) if wanted(name)]
    quoted = dialect.has_quotes and b'"' in data
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=places, block_size=share),
        pyarrow.csv.ParseOptions(delimiter=dialect.byte, quote_char=quoted and '"', newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.string()),
            include_columns=kept or places[:1],
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    cleaned = {place: _cleaned(table[place]) for place in kept}
    return pa.table([cleaned.get(place, pa.nulls(len(table))) for place in places], names)


def _cleaned(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells if is_bare(cells) else unguarded(pc.utf8_trim_whitespace(cells))


def _as_plain_csv(records: Records, dialect: Dialect) -> bytes:
    """The rows again as plain CSV, by a parser that is slow but strict, and that knows which line it is on."""
    quote = '"' if dialect.has_quotes else None
    reader = csv.reader(
        lines_of(records.data), delimiter=dialect.byte, quotechar=quote, skipinitialspace=True, strict=True
    )
    plain, line = io.StringIO(), records.line
    writer = csv.writer(plain)
    try:
        for row in reader:
            if len(row) == len(dialect.names):
                writer.writerow(row)
            elif "".join(row).strip():
                raise HopsageError(
                    f"Line {line} should have {len(dialect.names)} fields, but has {len(row)}. "
                    f"The file may be cut short, a value with {dialect.sep!r} in it may need quotes, "
                    f"or {flag('sep')} may be needed."
                )
            line = records.line + reader.line_num
    except csv.Error:
        raise HopsageError(f"Line {line} has a quote that is not closed at the end of its value.") from None
    return plain.getvalue().encode()
