"""Blocks of delimited text, cut again so that each holds whole lines, and then whole records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hopsage.errors import HopsageError
from hopsage.kernels.quotes import scan_quotes
from hopsage.tables.pieces import pieces

LONGEST = 64 << 20


@dataclass(frozen=True)
class Records:
    data: bytes
    line: int
    """The line of the file that they start on."""
    regular: bool
    """False if there are quotes that only a strict parser can judge."""


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        # A carriage return at the very end may be half of a line break.
        if cut := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            yield b"".join([rest, memoryview(block)[:cut]])
            rest = b""
        if len(rest := rest + block[cut:]) > LONGEST:
            raise HopsageError(f"It has a line of over {LONGEST >> 20} MB, which is the limit.")
    yield rest


def whole_records(lines: Iterable[bytes], sep: str | None, line: int) -> Iterator[Records]:
    """With no `sep`, quotes mean nothing. A quote that is still open at the end comes last, as irregular."""
    rest = b""
    for block in lines:
        data = rest + block
        end, regular = scan_quotes(np.frombuffer(data, np.uint8), ord(sep)) if sep and b'"' in data else (None, True)
        data, rest = (data, b"") if end is None else (data[:end], data[end:])
        if data:
            yield Records(data, line, regular)
            line += _count(data, b"\n") or _count(data, b"\r")
        if len(rest) > LONGEST:
            break
    if rest:
        yield Records(rest, line, False)


def _count(data: bytes, byte: bytes) -> int:
    """Several times as fast as bytes.count. By pieces, the comparison's result stays in the cache."""
    return sum(int(np.count_nonzero(piece == ord(byte))) for piece in pieces(np.frombuffer(data, np.uint8)))
