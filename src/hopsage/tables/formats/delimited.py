"""CSV and its relatives. Every column comes out as text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hopsage.errors import HopsageError
from hopsage.tables.formats.formulas import unguarded
from hopsage.tables.header import COMMENT, TOP_ROWS, Wanted, find_header, given_names
from hopsage.tables.layout import Layout, flag

_STAND_IN = "\x1f"  # for separators such as `::`, since the parsers take one byte


@dataclass(frozen=True)
class _Head:
    sep: str
    names: list[str]
    lines: int  # above the first row of data
    named: bool  # by the file, not by the user


def read_delimited(data: bytes, layout: Layout, wanted: Wanted) -> pa.Table:
    csv.field_size_limit(2**31 - 1)  # a vector can be longer than the default
    head = _head(data, layout)
    sep = head.sep
    if not head.named:
        data = _replaced(data, f"(?m)^{COMMENT}", "")
    if sep == " ":
        data = _replaced(_replaced(data, r"[ \t]{2,}|\t", " "), r"(?m)^ | \r?$", "")
    if len(sep.encode()) > 1:
        data, sep = data.replace(sep.encode(), _STAND_IN.encode()), _STAND_IN
    with suppress(pa.ArrowInvalid):
        table = _parse(data, sep, head.lines, head.names, wanted)
        if sep == _STAND_IN or not _has_doubtful_quotes(data, sep, head.lines + len(table)):
            return table
    return _parse(_checked(data, sep, head), ",", 0, head.names, wanted)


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
        sep = layout.sep or _sniffed(lines[at], " " if len(layout.columns or ()) > 1 else ",")
        named = layout.columns is None
    cells = _split(lines[at], sep)
    names = cells if named else given_names(len(cells), layout.columns or ())
    return _Head(sep, names, at + named, named)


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


def _parse(data: bytes, sep: str, skip: int, names: list[str], wanted: Wanted) -> pa.Table:
    places = [str(place) for place in range(len(names))]  # names may repeat
    kept = [place for place, name in zip(places, names, strict=True) if wanted(name)]
    quoted = sep != _STAND_IN and b'"' in data
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data or b"\n"),
        pyarrow.csv.ReadOptions(column_names=places, skip_rows=skip, block_size=1 << 24),
        pyarrow.csv.ParseOptions(delimiter=sep, quote_char=quoted and '"', newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.string()),
            include_columns=kept or places[:1],
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    cleaned = {place: unguarded(pc.utf8_trim_whitespace(table[place])) for place in kept}
    return pa.table([cleaned.get(place, pa.nulls(len(table))) for place in places], names)


def _has_doubtful_quotes(data: bytes, sep: str, lines: int) -> bool:
    """Arrow lets an unclosed quote swallow the lines after it, and overlooks a quote that follows a space."""
    return b'"' in data and (data.count(b'"') % 2 == 1 or data.count(b"\n") > lines or f'{sep} "'.encode() in data)


def _checked(data: bytes, sep: str, head: _Head) -> bytes:
    """The rows again as plain CSV, by a parser that is slow but strict, and that knows which line it is on."""
    lines = islice(_lines(data), head.lines, None)
    quote = None if sep == _STAND_IN else '"'
    reader = csv.reader(lines, delimiter=sep, quotechar=quote, skipinitialspace=True, strict=True)
    plain, line = io.StringIO(), head.lines + 1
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
            line = head.lines + reader.line_num + 1
    except csv.Error:
        raise HopsageError(f"Line {line} has a quote that is not closed at the end of its value.") from None
    return plain.getvalue().encode()
