"""Vectors that have been computed before, on disk, by a hash of the model and of what it was shown."""

import os
import sqlite3
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from hopsage.arrays import Floats
from hopsage.errors import HopsageError


class Cache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("create table if not exists vectors (key blob primary key, vector blob not null)")

    def get(self, key: bytes) -> Floats | None:
        found = self._database.execute("select vector from vectors where key = ?", [key]).fetchone()
        return found and np.frombuffer(found[0], np.float32)

    def put(self, keys: list[bytes], vectors: Floats) -> None:
        """Each batch is committed, so a run that is stopped keeps what it has done."""
        with self._database:
            rows = zip(keys, map(np.ndarray.tobytes, vectors), strict=True)
            self._database.executemany("insert or replace into vectors values (?, ?)", rows)


@contextmanager
def open_cache() -> Generator[Cache]:
    path = Path(os.environ.get("HOPSAGE_CACHE") or user_cache_path("hopsage")) / "vectors.sqlite"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as database:
            yield Cache(database)
    except (OSError, sqlite3.Error) as error:
        raise HopsageError(
            f"Cannot use the cache {path}: {error}. Delete it, or set HOPSAGE_CACHE to a folder that you can write to."
        ) from error
