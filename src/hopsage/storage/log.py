"""The changes made since a version was saved: an append-only file, with a checksum and some JSON on each line.

A line is synced before the next is written, so only the last can be torn, and nobody was told that it had been kept.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from hopsage.storage import files, version


def read(path: Path, start: int = 0) -> tuple[list[Any], int]:
    """The whole records from byte `start` on, and the byte after them. No file is an empty log."""
    if not os.path.lexists(path):
        return [], 0
    with version.member(path.parent, path.name).open("rb") as file:
        end = min(start, file.seek(0, os.SEEK_END))
        file.seek(end)
        lines, records = file.readlines(), []
    for number, line in enumerate(lines, 1):
        text = line[9:-1]
        if line != _line(text):
            if number < len(lines):
                raise version.damaged(path, f"has changed since it was written, after byte {end:,}")
            break
        try:
            records.append(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise version.damaged(path, f"holds no record at byte {end:,}") from error
        end += len(line)
    return records, end


def append(path: Path, end: int, record: Any) -> int:
    """Put a record on the disk after byte `end`, over any torn one, and give the new end. A failure leaves none."""
    line = _line(json.dumps(record, separators=(",", ":")).encode())
    try:
        with path.open("ab") as file:
            file.truncate(end)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        if not end:
            files.sync_folder(path.parent)
    except OSError:
        with suppress(OSError):
            os.truncate(path, end)
        raise
    return end + len(line)


def _line(text: bytes) -> bytes:
    return b"%08x %s\n" % (zlib.crc32(text), text)
