"""A model folder: version folders, a log beside each, and a CURRENT file that names the one in use.

Two steps change what a reader sees, and each is atomic: replacing CURRENT, and finishing a line of its log. Writers
take turns under a lock. Readers take none and write nothing.
"""

import tempfile
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.storage import files, locks, log, version
from hopsage.storage.current import (
    CURRENT,
    NEXT,
    VERSION_NAME,
    current_name,
    name_of,
    number_of,
    prune,
    publish,
    read_current,
)
from hopsage.storage.position import Position
from hopsage.storage.targets import folder_at, writing
from hopsage.storage.version import Manifest

CHECKPOINT = "training-checkpoint"
"""A folder of this same kind, which may lie in a model's, even before there is a model."""


def save(path: str | PathLike[str], state: State, number: int | None = None) -> Position:
    """Make `state` the folder's current version. A failure at any point leaves the old state or the new, whole."""
    with saving(path) as folder, writing(folder):
        try:
            name = name_of(number or current_number(folder) + 1)
            version.write(folder / name, state)
            publish(folder, name)
        finally:
            prune(folder)
        files.sync_folder(folder)  # A removed user must not come back with an old version after a power cut.
        return Position.start_of(folder / name)


@contextmanager
def saving(path: str | PathLike[str]) -> Generator[Path]:
    """Keep other writers waiting, in a folder that is made if need be. Gives its resolved path."""
    check_target(folder := folder_at(path))
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _holding(locks.writer, folder):
        with writing(folder):
            prune(folder)  # What a killed writer left may be taking the space that this one needs.
        yield folder.resolve()


def changing(path: str | PathLike[str]) -> AbstractContextManager[None]:
    """Keep other writers waiting from before a load until after the save, so that neither's change is lost."""
    read_current(path, Position.start_of)
    return _holding(locks.writer, folder_at(path))


@contextmanager
def serving(path: str | PathLike[str]) -> Generator[None]:
    """Be the one server that takes writes to a model. Old versions that a killed one left are deleted."""
    read_manifest(path)
    with ExitStack() as held:
        with saving(path) as folder:
            held.enter_context(_holding(locks.server, folder))
        yield


def append(position: Position, record: Any) -> Position:
    """Add to the log, durably. The caller is `changing` the folder, and has found that nothing follows `position`."""
    with writing(position.folder):
        return replace(position, logged=log.append(position.log, position.logged, record))


def load(path: str | PathLike[str]) -> State:
    """The current version's state, checked and memory-mapped. Changing its arrays does not change the files."""
    return read_current(path, version.read)


def load_with_log(path: str | PathLike[str]) -> tuple[State, list[Any], Position]:
    """The current version's state, the records of its log, and where those end."""
    return read_current(path, lambda current: (version.read(current), *_records_after(Position.start_of(current))))


def has_log(path: str | PathLike[str]) -> bool:
    name = current_name(folder := folder_at(path))
    return name is not None and (folder / f"{name}.log").exists()


def since(position: Position) -> tuple[list[Any], Position] | None:
    """The records that follow `position`, and where they end. None if the folder has gone another way."""

    def read(current: Path) -> tuple[list[Any], Position] | None:
        if Position.start_of(current) != replace(position, logged=0):
            return None
        records, end = _records_after(position)
        return (records, end) if end.logged >= position.logged else None

    return read_current(position.folder, read)


def current_number(folder: Path) -> int:
    """0 where there is no model yet."""
    return number_of(name) if (name := current_name(folder)) else 0


def read_manifest(path: str | PathLike[str]) -> Manifest:
    """Describe the current version without reading its arrays and tables."""
    return read_current(path, version.read_manifest)


def check_target(path: str | PathLike[str]) -> None:
    """Refuse a path that `save` would refuse, so that nobody learns of it after training."""
    folder = folder_at(path)
    with writing(folder):
        nearest = next(place for place in (folder, *folder.parents) if place.exists() or place.is_symlink())
        if not nearest.is_dir():
            raise HopsageError(f"{nearest} is a file, and a model is a folder. Choose another path.")
        if nearest == folder and not current_name(folder) and not _holds_only_debris(folder):
            raise HopsageError(f"{folder} holds other files and is not a hopsage model. Choose a new or empty folder.")
        tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def _holding(lock: Callable[[Path], AbstractContextManager[None]], folder: Path) -> Generator[None]:
    with ExitStack() as held:
        with writing(folder):
            held.enter_context(lock(folder))
        yield


def _records_after(position: Position) -> tuple[list[Any], Position]:
    records, end = log.read(position.log, position.logged)
    if current_name(position.folder) != position.version.name:
        raise HopsageError("The log may have been pruned before it was read.")  # so the new version is read
    return records, replace(position, logged=end)


def _holds_only_debris(folder: Path) -> bool:
    """Whether the folder is empty but for what an unfinished or damaged save would leave."""
    names = {entry.name for entry in folder.iterdir()}
    versions = {name for name in names if VERSION_NAME.fullmatch(name.removesuffix(".log"))}
    return names - versions - {*locks.NAMES, CHECKPOINT} <= ({NEXT, CURRENT} if versions else set())
