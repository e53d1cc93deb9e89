"""What the top of a delimited file shows: its separator, the names of its columns, and where its rows start."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from hopsage.errors import HopsageError
from hopsage.tables.header import COMMENT, TOP_ROWS, find_header, given_names
from hopsage.tables.layout import Layout

_STAND_IN = "\x1f"  # for separators such as `::`, since the parsers take one byte


@dataclass(frozen=True)
class Dialect:
    sep: str
    names: list[str]
    lines_above: int
    """The first row of data comes after so many."""
    has_header: bool

    @property
    def byte(self) -> str:
        """The separator that the parsers see."""
        return self.sep if len(self.sep.encode()) == 1 else _STAND_IN

    @property
    def has_quotes(self) -> bool:
        """Beside a separator such as `::`, a quote is text like any other."""
        return self.byte != _STAND_IN


def dialect_of(top: bytes, layout: Layout) -> Dialect:
    """A file that names a column of ids has a header of its own, and then `columns` is meant for another file."""
    lines = [line.rstrip("\r\n") for line in islice(lines_of(top), 10 * TOP_ROWS)]
    sniffed = cache(_sniffed)
    for given in dict.fromkeys([layout.sep, None]):
        at = find_header((_split(line, given or sniffed(line)) for line in lines), layout)
        if at is not None and (given is None or given in lines[at]):
            sep = given or sniffed(lines[at])
            return Dialect(sep, _split(lines[at], sep), at + 1, has_header=True)

    at = next((at for at, line in enumerate(lines) if line.strip() and not re.match(COMMENT, line)), None)
    if at is None:
        raise HopsageError("It is empty.")
    cells = _split(lines[at], sep := _separator(lines[at], layout))
    if layout.columns is None:
        return Dialect(sep, cells, at + 1, has_header=True)
    return Dialect(sep, given_names(len(cells), layout.columns), at, has_header=False)


def _separator(line: str, layout: Layout) -> str:
    """Of a file with no header. One that does not hold `sep` is not the file that it was meant for."""
    if layout.sep and (layout.sep in line or layout.sep == " "):
        return layout.sep
    return _sniffed(line, layout.sep or (" " if len(layout.columns or ()) > 1 else ","))


def lines_of(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _sniffed(line: str, default: str = ",") -> str:
    """From one line, since titles above the header would mislead the sniffer."""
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
