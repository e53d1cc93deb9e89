"""A prepared graph's folder. Its files are like those of a model's version, but neither is ever taken for the other."""

import os
import shutil
import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeGuard

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.storage import files, locks, version
from hopsage.storage.targets import folder_at, writing

GRAPH, _NEXT, _OLD = "prepared-graph", "prepared-graph.next", "prepared-graph.old"


def is_prepared(path: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(path, str | PathLike) and os.path.isdir(Path(path).expanduser() / GRAPH)  # noqa: PTH112


def check_target(path: str | PathLike[str]) -> Path:
    """Refuse a path that `save` would refuse, so that nobody learns of it after reading the tables."""
    with writing(folder := folder_at(path, "graph"), "graph"):
        if folder.exists() and {entry.name for entry in folder.iterdir()} - {GRAPH, _NEXT, _OLD, *locks.NAMES}:
            raise HopsageError(f"{folder} holds a model or other files, and not a graph. Choose a new or empty folder.")
        tempfile.TemporaryFile(dir=next(place for place in (folder, *folder.parents) if place.exists())).close()
    return folder


def save(path: str | PathLike[str], state: State) -> None:
    """A graph that is there already stays until the new one is whole, and its readers are not disturbed."""
    with writing(folder := check_target(path), "graph"):
        folder.mkdir(parents=True, exist_ok=True)
        with locks.writer(folder):
            _prune(folder)
            try:
                version.write(folder / _NEXT, state)
                if (folder / GRAPH).exists():
                    (folder / GRAPH).rename(folder / _OLD)
                (folder / _NEXT).rename(folder / GRAPH)
                files.sync_folder(folder)
            finally:
                _prune(folder)


@contextmanager
def opened(path: str | PathLike[str]) -> Generator[State]:
    """Checked and memory-mapped. Damage that the block finds is reported as the graph's too."""
    if not is_prepared(path):
        raise HopsageError(f"There is no prepared graph at {path}. Check the path, or make one with `hopsage prepare`.")
    try:
        yield version.read(Path(path).expanduser() / GRAPH)
    except version.Damaged as error:
        raise HopsageError(f"The graph is damaged: {error.fault}. Prepare it again.") from error
    except OSError as error:
        raise HopsageError(f"Cannot read the graph in {path}: {error}. Check that you may read it.") from error


def _prune(folder: Path) -> None:
    for name in (_NEXT, _OLD):
        shutil.rmtree(folder / name, ignore_errors=True)
