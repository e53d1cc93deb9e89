"""CSV and its relatives. Every column comes out as text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hopsage.errors import HopsageError
from hopsage.tables.cells import is_bare
from hopsage.tables.formats.formulas import unguarded
from hopsage.tables.formats.records import Records, whole_lines, whole_records
from hopsage.tables.header import COMMENT, TOP_ROWS, Wanted, find_header, given_names
from hopsage.tables.layout import Layout, flag
from hopsage.tables.numerals import SEMICOLONS

_STAND_IN = "\x1f"  # for separators such as `::`, since the parsers take one byte
_SHARE = 1 << 20  # bytes that one of Arrow's threads parses at a time


@dataclass(frozen=True)
class _Head:
    sep: str
    names: list[str]
    lines: int  # above the first row of data
    named: bool  # by the file, not by the user

    @property
    def byte(self) -> str:
        """The separator that the parsers see."""
        return self.sep if len(self.sep.encode()) == 1 else _STAND_IN


def read_delimited(blocks: Iterator[bytes], layout: Layout, wanted: Wanted) -> Iterator[pa.Table]:
    csv.field_size_limit(2**31 - 1)  # a vector can be longer than the default
    lines = whole_lines(blocks)
    top = b"".join(islice(lines, 2))  # the last line comes on its own
    head = _head(top, layout)
    top = top[sum(len(line.encode()) for line in islice(_lines(top), head.lines)) :] or b"\n"
    lines = (_tidied(block, head) for block in chain([top], lines))
    for records in whole_records(lines, None if head.byte == _STAND_IN else head.byte, head.lines + 1):
        yield _table(records, head, wanted).replace_schema_metadata(SEMICOLONS if head.sep == ";" else None)


def _tidied(lines: bytes, head: _Head) -> bytes:
    """Without comments, and with one byte between fields. No line moves, and no block becomes empty."""
    if not lines:
        return lines
    if not head.named and (b"#" in lines or b"%" in lines):
        lines = _replaced(lines, f"(?m)^{COMMENT}", "")
    if head.sep == " ":
        lines = _replaced(_replaced(lines, r"[ \t]{2,}|\t", " "), r"(?m)^ | \r?$", "")
    return (lines if head.byte == head.sep else lines.replace(head.sep.encode(), head.byte.encode())) or b"\n"


def _table(records: Records, head: _Head, wanted: Wanted) -> pa.Table:
    if records.regular:
        with suppress(pa.ArrowInvalid):
            return _parse(records.data, head.byte, head.names, wanted, _SHARE)
    plain = _checked(records, head) or b"\n"
    return _parse(plain, ",", head.names, wanted, len(plain))


def _head(data: bytes, layout: Layout) -> _Head:
    """A file that names a column of ids has a header of its own, and then `columns` is meant for another file."""
    lines = [line.rstrip("\r\n") for line in islice(_lines(data), 10 * TOP_ROWS)]
    for given in dict.fromkeys([layout.sep, None]):
        at = find_header((_split(line, given or _sniffed(line, ",")) for line in lines), layout)
        if at is not None and (given is None or given in lines[at]):
            sep, named = given or _sniffed(lines[at], ","), True
            break
    else:
        at = next((at for at, line in enumerate(lines) if line.strip() and not re.match(COMMENT, line)), None)
        if at is None:
            raise HopsageError("It is empty.")
        sep = _separator(lines[at], layout)
        named = layout.columns is None
    cells = _split(lines[at], sep)
    names = cells if named else given_names(len(cells), layout.columns or ())
    return _Head(sep, names, at + named, named)


def _separator(line: str, layout: Layout) -> str:
    """Of a file with no header. One that does not hold `sep` is not the file that it was meant for."""
    if layout.sep and (layout.sep in line or layout.sep == " "):
        return layout.sep
    return _sniffed(line, layout.sep or (" " if len(layout.columns or ()) > 1 else ","))


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _sniffed(line: str, default: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", ","]
    try:
        return sniffer.sniff(line[:1000], "\t;,|").delimiter
    except csv.Error:
        return default


def _split(line: str, sep: str) -> list[str]:
    if len(sep) > 1:
        return line.split(sep)
    line = " ".join(line.split()) if sep == " " else line
    return next(csv.reader([line], delimiter=sep, skipinitialspace=True), [])


def _replaced(data: bytes, pattern: str, replacement: str) -> bytes:
    result: bytes = pc.replace_substring_regex(pa.scalar(data, pa.large_binary()), pattern, replacement).as_py()
    return result


def _parse(data: bytes, sep: str, names: list[str], wanted: Wanted, share: int) -> pa.Table:
    places = [str(place) for place in range(len(names))]  # names may repeat
    kept = [place for place, name in zip(places, names, strict=True) if wanted(name)]
    quoted = sep != _STAND_IN and b'"' in data
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=places, block_size=share),
        pyarrow.csv.ParseOptions(delimiter=sep, quote_char=quoted and '"', newlines_in_values=quoted),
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


def _checked(records: Records, head: _Head) -> bytes:
    """The rows again as plain CSV, by a parser that is slow but strict, and that knows which line it is on."""
    quote = None if head.byte == _STAND_IN else '"'
    reader = csv.reader(_lines(records.data), delimiter=head.byte, quotechar=quote, skipinitialspace=True, strict=True)
    plain, line = io.StringIO(), records.line
    writer = csv.writer(plain)
    try:
        for row in reader:
            if len(row) == len(head.names):
                writer.writerow(row)
            elif "".join(row).strip():
                raise HopsageError(
                    f"Line {line} should have {len(head.names)} fields, but has {len(row)}. The file may be cut short, "
                    f"a value with {head.sep!r} in it may need quotes, or {flag('sep')} may be needed."
                )
            line = records.line + reader.line_num
    except csv.Error:
        raise HopsageError(f"Line {line} has a quote that is not closed at the end of its value.") from None
    return plain.getvalue().encode()
