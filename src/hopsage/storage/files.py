"""One file of a model: an array or a table, written durably and opened by memory map."""

import mmap
import os
import sys
import zlib
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from hopsage.arrays import Array

_NORESERVE = 0x4000
_COPY_ON_WRITE: dict[str, Any] = (
    {"flags": mmap.MAP_PRIVATE | _NORESERVE} if sys.platform == "linux" else {"access": mmap.ACCESS_COPY}
)
"""Linux would otherwise set memory aside for a copy of every page, and refuse a file that is larger than memory."""


@contextmanager
def durable(path: Path) -> Generator[BinaryIO]:
    """Open a file for writing. When the block ends, its bytes are on the disk."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Put a folder's list of names on the disk. Windows has no call for this."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write(path: Path, value: Array | pa.Table) -> None:
    with durable(path) as file:
        if isinstance(value, np.ndarray):
            # np.save writes through a C stream of its own, and can miss a full disk on that stream's last bytes.
            array = np.asarray(value, order="C")
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
            file.write(array.reshape(-1).view(np.uint8).data)
        else:
            options = pa.ipc.IpcWriteOptions(unify_dictionaries=True)
            with pa.ipc.new_file(file, value.schema, options=options) as writer:
                writer.write_table(value)


def read(path: Path) -> Array | pa.Table:
    if path.suffix == ".npy":
        # Writable, and not the memmap subclass: Numba then compiles for one array type, loaded or fresh.
        header = np.load(path, mmap_mode="r", allow_pickle=False)
        with path.open("rb") as file:
            return np.ndarray(header.shape, header.dtype, mmap.mmap(file.fileno(), 0, **_COPY_ON_WRITE), header.offset)
    with pa.memory_map(str(path)) as source:
        return pa.ipc.open_file(source).read_all()


def checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc
