"""Image paths are a stranger's text. The server opens a file that a row names only by way of `file_inside`."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath

from hopsage.errors import HopsageError


def file_inside(images: Path | None, cell: str) -> Path | None:
    """The real place of a file, once links are followed, if that is within the image folder."""
    with suppress(OSError, ValueError, RuntimeError):  # too long, a null byte, a loop of links
        if images and (path := (images / PureWindowsPath(cell.strip()).as_posix()).resolve()).is_relative_to(images):
            return path if path.is_file() else None
    return None


def required_file(images: Path | None, cell: str) -> Path:
    """The refusal is the same whether or not there is such a file outside."""
    if images is None:
        raise HopsageError("This model embeds images, and the server has no image folder. Start it with --images.")
    if (path := file_inside(images, cell)) is None:
        raise HopsageError(f"There is no file {cell[:200]!r} in the server's image folder.")
    return path
