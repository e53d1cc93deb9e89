"""Where the records of a CSV file end, given that a value in quotes may hold line breaks."""

from hopsage.arrays import Array
from hopsage.kernels.jit import kernel

_QUOTE, _SPACE, _LF, _CR = b'" \n\r'


@kernel
def scan_quotes(data: Array, sep: int) -> tuple[int, bool]:
    """Of whole lines: where the last whole record ends, and whether all quotes are ones that Arrow reads rightly.

    Arrow overlooks a quote that follows a space, and lets one that was never closed swallow lines up to the next.
    """
    end, regular, at, fresh = 0, True, 0, True
    while at < len(data):
        byte = data[at]
        if byte == _QUOTE and fresh:
            regular &= at == 0 or data[at - 1] != _SPACE or sep == _SPACE
            broken = False
            at += 1
            while at < len(data) and (data[at] != _QUOTE or (at + 1 < len(data) and data[at + 1] == _QUOTE)):
                broken |= data[at] in (_LF, _CR)
                at += 2 if data[at] == _QUOTE else 1
            if at == len(data):
                return end, regular
            regular &= not broken or at + 1 == len(data) or data[at + 1] in (sep, _LF, _CR)
        elif byte in (_LF, _CR):
            end = at + 1
        fresh = byte in (sep, _LF, _CR) or (fresh and byte == _SPACE)
        at += 1
    return len(data), regular
