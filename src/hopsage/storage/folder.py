"""A model folder: version folders, and a CURRENT file that names the one in use.

Replacing CURRENT is the only step that changes what a reader sees, and it is atomic. Writers take turns under a
lock. Readers take none and write nothing.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeVar

from filelock import BaseFileLock, FileLock

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.storage import files, version
from hopsage.storage.version import Manifest

CURRENT = "CURRENT"
NEXT = "CURRENT.next"
LOCK = ".writer.lock"
VERSION_NAME = re.compile(r"version-[0-9]{6,18}")

T = TypeVar("T")


def save(path: str | PathLike[str], state: State) -> None:
    """Make `state` the folder's current version. A failure at any point leaves the old state or the new, whole."""
    folder = _folder(path)
    check_target(folder)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            _prune(folder)  # What a killed writer left may be taking the space that this one needs.
            try:
                name = _name_after(_current(folder))
                version.write(folder / name, state)
                _publish(folder, name)
            finally:
                _prune(folder)


@contextmanager
def changing(path: str | PathLike[str]) -> Iterator[None]:
    """Keep other writers waiting from before a load until after the save, so that neither's change is lost."""
    read_manifest(folder := _folder(path))
    with ExitStack() as held:
        with _writing(folder):
            held.enter_context(_lock(folder))
        yield


def load(path: str | PathLike[str]) -> State:
    """The current state, checked and memory-mapped. Changing its arrays does not change the files."""
    return _read_current(path, version.read)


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


def _lock(folder: Path) -> BaseFileLock:
    """A thread that holds it may take it again."""
    return FileLock(folder.resolve() / LOCK, is_singleton=True)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HopsageError(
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


def _name_after(name: str | None) -> str:
    number = int(name.removeprefix("version-")) if name else 0
    return f"version-{number + 1:06d}"


def _publish(folder: Path, name: str) -> None:
    with files.durable(folder / NEXT) as file:
        file.write(f"{name}\n".encode())
    files.sync_folder(folder)  # The version must reach the disk before the pointer to it.
    (folder / NEXT).replace(folder / CURRENT)
    files.sync_folder(folder)


def _prune(folder: Path) -> None:
    """Delete all versions but the current one. A reader's memory maps outlive the names of their files."""
    current = _current(folder)
    (folder / NEXT).unlink(missing_ok=True)
    for entry in folder.iterdir():
        if VERSION_NAME.fullmatch(entry.name) and entry.name != current:
            shutil.rmtree(entry, ignore_errors=True)  # Windows keeps mapped files; a later save removes them.


def _holds_only_debris(folder: Path) -> bool:
    """Whether the folder is empty but for what an unfinished or damaged save would leave."""
    names = {entry.name for entry in folder.iterdir()}
    versions = set(filter(VERSION_NAME.fullmatch, names))
    return names - versions <= ({LOCK, NEXT, CURRENT} if versions else {LOCK})
