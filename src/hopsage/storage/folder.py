"""A model folder: version folders, a log beside each, and a CURRENT file that names the one in use.

Two steps change what a reader sees, and each is atomic: replacing CURRENT, and finishing a line of its log. Writers
take turns under a lock. Readers take none and write nothing.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.storage import files, locks, log, prepared, version
from hopsage.storage.version import Manifest

CURRENT = "CURRENT"
NEXT = "CURRENT.next"
CHECKPOINT = "training-checkpoint"
"""A folder of this same kind, which may lie in a model's, even before there is a model."""
VERSION_NAME = re.compile(r"version-[0-9]{6,18}")

T = TypeVar("T")


class Unwritable(HopsageError):
    """The fault is the disk's or the folder's, and not that of what was to be written."""


@dataclass(frozen=True)
class Position:
    """A moment in a folder's history."""

    version: Path
    checksum: bytes
    """The manifest's, since a folder that is made anew counts its versions from 1 again."""
    logged: int = 0
    """Bytes of the version's log."""

    @property
    def folder(self) -> Path:
        return self.version.parent

    @property
    def number(self) -> int:
        return _number(self.version.name)

    @property
    def log(self) -> Path:
        return self.version.with_suffix(".log")


def save(path: str | PathLike[str], state: State, number: int | None = None) -> Position:
    """Make `state` the folder's current version. A failure at any point leaves the old state or the new, whole."""
    with saving(path) as folder, _writing(folder):
        try:
            name = f"version-{number or current_number(folder) + 1:06d}"
            version.write(folder / name, state)
            _publish(folder, name)
        finally:
            _prune(folder)
        files.sync_folder(folder)  # A removed user must not come back with an old version after a power cut.
        return _start_of(folder / name)


@contextmanager
def saving(path: str | PathLike[str]) -> Iterator[Path]:
    """Keep other writers waiting, in a folder that is made if need be. Gives its resolved path."""
    check_target(folder := _folder(path))
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _holding(locks.writer, folder):
        with _writing(folder):
            _prune(folder)  # What a killed writer left may be taking the space that this one needs.
        yield folder.resolve()


def changing(path: str | PathLike[str]) -> AbstractContextManager[None]:
    """Keep other writers waiting from before a load until after the save, so that neither's change is lost."""
    _read_current(path, _start_of)
    return _holding(locks.writer, _folder(path))


@contextmanager
def serving(path: str | PathLike[str]) -> Iterator[None]:
    """Be the one server that takes writes to a model. Old versions that a killed one left are deleted."""
    read_manifest(path)
    with ExitStack() as held:
        with saving(path) as folder:
            held.enter_context(_holding(locks.server, folder))
        yield


def append(position: Position, record: Any) -> Position:
    """Add to the log, durably. The caller is `changing` the folder, and has found that nothing follows `position`."""
    with _writing(position.folder):
        return replace(position, logged=log.append(position.log, position.logged, record))


def load(path: str | PathLike[str]) -> State:
    """The current version's state, checked and memory-mapped. Changing its arrays does not change the files."""
    return _read_current(path, version.read)


def load_with_log(path: str | PathLike[str]) -> tuple[State, list[Any], Position]:
    """The current version's state, the records of its log, and where those end."""
    return _read_current(path, lambda current: (version.read(current), *_records_after(_start_of(current))))


def has_log(path: str | PathLike[str]) -> bool:
    name = _current(folder := _folder(path))
    return name is not None and (folder / f"{name}.log").exists()


def since(position: Position) -> tuple[list[Any], Position] | None:
    """The records that follow `position`, and where they end. None if the folder has gone another way."""

    def read(current: Path) -> tuple[list[Any], Position] | None:
        if _start_of(current) != replace(position, logged=0):
            return None
        records, end = _records_after(position)
        return (records, end) if end.logged >= position.logged else None

    return _read_current(position.folder, read)


def current_number(folder: Path) -> int:
    """0 where there is no model yet."""
    return _number(name) if (name := _current(folder)) else 0


def read_manifest(path: str | PathLike[str]) -> Manifest:
    """Describe the current version without reading its arrays and tables."""
    return _read_current(path, version.read_manifest)


def check_target(path: str | PathLike[str]) -> None:
    """Refuse a path that `save` would refuse, so that nobody learns of it after training."""
    folder = _folder(path)
    with _writing(folder):
        nearest = next(place for place in (folder, *folder.parents) if place.exists() or place.is_symlink())
        if not nearest.is_dir():
            raise HopsageError(f"{nearest} is a file, and a model is a folder. Choose another path.")
        if nearest == folder and not _current(folder) and not _holds_only_debris(folder):
            raise HopsageError(f"{folder} holds other files and is not a hopsage model. Choose a new or empty folder.")
        tempfile.TemporaryFile(dir=nearest).close()


def _folder(path: str | PathLike[str]) -> Path:
    if not isinstance(path, str | PathLike):
        raise HopsageError(f"A model's path must be text or a Path, not {path!r}.")
    return Path(path).expanduser()


@contextmanager
def _holding(lock: Callable[[Path], AbstractContextManager[None]], folder: Path) -> Iterator[None]:
    with ExitStack() as held:
        with _writing(folder):
            held.enter_context(lock(folder))
        yield


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unwritable(
            f"Cannot save a model in {folder}: {error.strerror or error}. "
            "Choose a folder that you can write to, on a disk with free space."
        ) from error


def _read_current(path: str | PathLike[str], read: Callable[[Path], T]) -> T:
    folder = _folder(path)
    try:
        while name := _current(folder):
            try:
                if (folder / name).is_symlink():
                    raise version.damaged(folder / name, "points outside its folder")
                return read(folder / name)
            except (HopsageError, OSError):
                # If CURRENT has moved on, a writer pruned this version while we were opening it: open the new one.
                if _current(folder) == name:
                    raise
        if not folder.exists():
            raise HopsageError(f"There is no model at {folder}. Check the path, or make one with `hopsage train`.")
        if prepared.is_prepared(folder):
            raise HopsageError(f"{folder} is a prepared graph, not a model. Give it to `hopsage train` or Graph.open.")
        if (folder / CURRENT).exists():
            raise version.damaged(folder / CURRENT, "does not name a version")
        raise HopsageError(f"{folder} is not a hopsage model: it has no {CURRENT} file. Give a saved model's folder.")
    except OSError as error:
        raise HopsageError(f"Cannot read the model in {folder}: {error}. Check that you may read it.") from error


def _current(folder: Path) -> str | None:
    if not (folder / CURRENT).is_file():
        return None
    name = version.member(folder, CURRENT).read_text("ascii", errors="replace").strip()
    return name if VERSION_NAME.fullmatch(name) else None


def _number(name: str) -> int:
    return int(name.removeprefix("version-"))


def _start_of(current: Path) -> Position:
    return Position(current.resolve(), version.member(current, version.MANIFEST_CHECKSUM).read_bytes())


def _records_after(position: Position) -> tuple[list[Any], Position]:
    records, end = log.read(position.log, position.logged)
    if _current(position.folder) != position.version.name:
        raise HopsageError("The log may have been pruned before it was read.")  # so the new version is read
    return records, replace(position, logged=end)


def _publish(folder: Path, name: str) -> None:
    with files.durable(folder / NEXT) as file:
        file.write(f"{name}\n".encode())
    files.sync_folder(folder)  # The version must reach the disk before the pointer to it.
    (folder / NEXT).replace(folder / CURRENT)
    files.sync_folder(folder)


def _prune(folder: Path) -> None:
    """Delete all versions and logs but the current ones. A reader's memory maps outlive the names of their files."""
    current = _current(folder)
    (folder / NEXT).unlink(missing_ok=True)
    for entry in folder.iterdir():
        if VERSION_NAME.fullmatch(entry.name) and entry.name != current:
            shutil.rmtree(entry, ignore_errors=True)  # Windows keeps mapped files; a later save removes them.
        elif entry.suffix == ".log" and VERSION_NAME.fullmatch(entry.stem) and entry.stem != current:
            entry.unlink()


def _holds_only_debris(folder: Path) -> bool:
    """Whether the folder is empty but for what an unfinished or damaged save would leave."""
    names = {entry.name for entry in folder.iterdir()}
    versions = {name for name in names if VERSION_NAME.fullmatch(name.removesuffix(".log"))}
    return names - versions - {*locks.NAMES, CHECKPOINT} <= ({NEXT, CURRENT} if versions else set())
