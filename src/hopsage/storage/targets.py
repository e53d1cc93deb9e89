"""The folder that a user names for a model or a graph, and what they are told when it cannot be written."""

from collections.abc import Generator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Literal

from hopsage.errors import HopsageError

type Content = Literal["model", "graph"]


class Unwritable(HopsageError):
    """The fault is the disk's or the folder's, and not that of what was to be written."""


def folder_at(path: str | PathLike[str], content: Content = "model") -> Path:
    if not isinstance(path, str | PathLike):
        raise HopsageError(f"A {content}'s path must be text or a Path, not {path!r}.")
    return Path(path).expanduser()


@contextmanager
def writing(folder: Path, content: Content = "model") -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise Unwritable(
            f"Cannot save a {content} in {folder}: {error.strerror or error}. "
            "Choose a folder that you can write to, on a disk with free space."
        ) from error
