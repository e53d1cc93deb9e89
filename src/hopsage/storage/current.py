"""The CURRENT file, which names the version of a model folder that is in use: following it, and moving it on."""

import re
import shutil
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from hopsage.errors import HopsageError
from hopsage.storage import files, prepared, version
from hopsage.storage.targets import folder_at

CURRENT = "CURRENT"
NEXT = "CURRENT.next"
VERSION_NAME = re.compile(r"version-[0-9]{6,18}")


def name_of(number: int) -> str:
    return f"version-{number:06d}"


def number_of(name: str) -> int:
    return int(name.removeprefix("version-"))


def current_name(folder: Path) -> str | None:
    if not (folder / CURRENT).is_file():
        return None
    name = version.member(folder, CURRENT).read_text("ascii", errors="replace").strip()
    return name if VERSION_NAME.fullmatch(name) else None


def read_current[T](path: str | PathLike[str], read: Callable[[Path], T]) -> T:
    """`read` is given the folder of the current version."""
    folder = folder_at(path)
    try:
        while name := current_name(folder):
            try:
                if (folder / name).is_symlink():
                    raise version.damaged(folder / name, "points outside its folder")
                return read(folder / name)
            except HopsageError, OSError:
                # If CURRENT has moved on, a writer pruned this version while we were opening it: open the new one.
                if current_name(folder) == name:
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


def publish(folder: Path, name: str) -> None:
    with files.durable(folder / NEXT) as file:
        file.write(f"{name}\n".encode())
    files.sync_folder(folder)  # The version must reach the disk before the pointer to it.
    (folder / NEXT).replace(folder / CURRENT)
    files.sync_folder(folder)


def prune(folder: Path) -> None:
    """Delete all versions and logs but the current ones. A reader's memory maps outlive the names of their files."""
    current = current_name(folder)
    (folder / NEXT).unlink(missing_ok=True)
    for entry in folder.iterdir():
        if VERSION_NAME.fullmatch(entry.name) and entry.name != current:
            shutil.rmtree(entry, ignore_errors=True)  # Windows keeps mapped files; a later save removes them.
        elif entry.suffix == ".log" and VERSION_NAME.fullmatch(entry.stem) and entry.stem != current:
            entry.unlink()
