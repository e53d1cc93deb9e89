"""Arrays and tables that may be larger than memory.

Past `THRESHOLD` bytes they live in a temporary file with no name, which the system pages in and out, and which is gone
when they are, even after a crash. The map is shared, so a forked process must not write to one that it inherited.
"""

import math
import mmap
import os
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike
from platformdirs import user_cache_path

from hopsage.arrays import Array
from hopsage.errors import HopsageError

THRESHOLD = 256 << 20


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    return np.ndarray(shape, dtype, memory(shape, dtype))


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    return empty(shape, dtype) if _size(shape, dtype) > THRESHOLD else np.zeros(shape, dtype)


def memory(shape: int | tuple[int, ...], dtype: DTypeLike) -> mmap.mmap | None:
    """The buffer to make a large array on, or None for a small one."""
    if (size := _size(shape, dtype)) <= THRESHOLD:
        return None
    with _scratch() as folder, tempfile.TemporaryFile(dir=folder) as file:
        # Without the space in hand, a full disk would end the process at some later write.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        file.truncate(size)
        return _mapped(file)


def taken(array: Array, rows: Array) -> Array:
    """`array[rows]`, for some row numbers or a mask."""
    masked, filled = rows.dtype == np.bool_, 0
    out = empty((int(np.count_nonzero(rows)) if masked else len(rows), *array.shape[1:]), array.dtype)
    for span in spans(len(rows), math.prod(array.shape[1:])):
        part = array[span][rows[span]] if masked else array[rows[span]]
        out[filled : filled + len(part)] = part
        filled += len(part)
    return out


def copy(array: Array) -> Array:
    return joined([array])


def joined(parts: Sequence[Array]) -> Array:
    """`np.concatenate(parts)`."""
    return np.concatenate(parts, out=empty((sum(map(len, parts)), *parts[0].shape[1:]), np.result_type(*parts)))


def spans(rows: int, width: int = 1) -> Iterator[slice]:
    """Slices that cover some rows, so small that whatever is made from one can stay in memory."""
    size = 1 + THRESHOLD // (256 * max(width, 1))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


class Pile:
    """An array whose length is known only once its last rows have been added."""

    def __init__(self, dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> None:
        self._parts: list[Array] = [np.empty((0, *row_shape), dtype)]
        self._file: IO[bytes] | None = None
        self._rows = 0

    def __len__(self) -> int:
        return self._rows

    def add(self, rows: Array) -> None:
        """`rows` may be kept as it is, and must not change afterwards."""
        self._parts.append(np.ascontiguousarray(rows, self._parts[0].dtype))
        self._rows += len(rows)
        if _size(self._shape, self._parts[0].dtype) > THRESHOLD:
            with _scratch() as folder:
                self._file = self._file or tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
                self._file.writelines(part.reshape(-1).view(np.uint8).data for part in self._parts[1:])
                self._file.flush()
            del self._parts[1:]

    def array(self) -> Array:
        """All the rows. Call it once, at the end."""
        if self._file is None:
            return np.concatenate(self._parts)
        with _scratch(), self._file as file:
            return np.ndarray(self._shape, self._parts[0].dtype, _mapped(file))

    @property
    def _shape(self) -> tuple[int, ...]:
        return (self._rows, *self._parts[0].shape[1:])


def joined_tables(tables: Iterable[pa.Table]) -> pa.Table:
    """One or more tables, end to end. Once they are large, only one of them is in memory at a time."""
    rest, held, size = iter(tables), list[pa.Table](), 0
    for table in rest:
        held.append(table)
        if (size := size + table.nbytes) > THRESHOLD:
            held = _through_a_file(chain(_drained(held), rest))
    return pa.concat_tables(held, promote_options="permissive")


def _drained(held: list[pa.Table]) -> Iterator[pa.Table]:
    """Lets go of each table as it is handed on."""
    while held:
        yield held.pop(0)


def _through_a_file(tables: Iterable[pa.Table]) -> list[pa.Table]:
    """Each is a stream of its own, so their types need not be quite the same."""
    with _scratch() as folder:
        file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
    with file:
        ends = [0]
        for table in tables:
            with _scratch(), open(file.fileno(), "wb", closefd=False) as sink:
                with pa.ipc.new_stream(sink, table.schema) as writer:
                    writer.write_table(table)
                ends.append(sink.tell())
        with _scratch():
            data = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return [pa.ipc.open_stream(data[start:end]).read_all() for start, end in pairwise(ends)]


def _size(shape: Any, dtype: DTypeLike) -> int:
    return math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize


def _mapped(file: IO[bytes]) -> mmap.mmap:
    """In huge pages where the system has them, which makes writing ten times as fast, and reading at random twice."""
    pages = mmap.mmap(file.fileno(), 0)
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


@contextmanager
def _scratch() -> Generator[Path]:
    """Not the system's temporary folder, which is often held in memory."""
    folder = Path(os.environ.get("HOPSAGE_SCRATCH") or user_cache_path("hopsage") / "scratch")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise HopsageError(
            f"Cannot keep working files in {folder}: {error.strerror or error}. "
            "Set HOPSAGE_SCRATCH to a folder on a disk with room."
        ) from None
