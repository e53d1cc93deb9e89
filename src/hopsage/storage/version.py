"""One immutable version of a model: a JSON manifest, and a numbered file for each array and table."""

import json
import zlib
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.storage import files

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
MANIFEST_CHECKSUM = "manifest.crc32"


class Damaged(HopsageError):
    fault: str


@dataclass(frozen=True)
class Manifest:
    """What can be known about a saved model without opening its arrays and tables."""

    version: str
    format_version: int
    size: int
    """Bytes on disk."""
    state: State
    """The saved state, with None in place of each array and table."""
    files: list[dict[str, Any]]
    """Each file's name, size, crc32, and place: the keys that lead to it in the state."""


def write(version: Path, state: State) -> None:
    entries: list[dict[str, Any]] = []

    def to_json(value: Any, place: list[str | int]) -> Any:
        if isinstance(value, np.ndarray | pa.Table):
            path = version / f"{len(entries)}.{'npy' if isinstance(value, np.ndarray) else 'arrow'}"
            files.write(path, value)
            entry = {"name": path.name, "size": path.stat().st_size, "crc32": files.checksum(path), "place": place}
            entries.append(entry)
            return None
        if isinstance(value, dict):
            if not all(isinstance(key, str) for key in value):
                raise TypeError(f"JSON would turn the keys at {place} into text")
            return {key: to_json(item, [*place, key]) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [to_json(item, [*place, index]) for index, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    version.mkdir()
    text = json.dumps({"format_version": FORMAT_VERSION, "state": to_json(state, []), "files": entries}, indent=1)
    for name, content in (MANIFEST, text), (MANIFEST_CHECKSUM, str(zlib.crc32(text.encode()))):
        with files.durable(version / name) as file:
            file.write(content.encode())
    files.sync_folder(version)


def read_manifest(version: Path) -> Manifest:
    path = member(version, MANIFEST)
    text = path.read_bytes()
    try:
        content = json.loads(text)
        # Before the checksum, which a later format may keep in another way.
        if content["format_version"] > FORMAT_VERSION:
            raise HopsageError(
                f"{path} is in model format {content['format_version']}, which is newer than this hopsage reads "
                f"({FORMAT_VERSION}). Upgrade hopsage, from the source that you installed it from."
            )
        checksum = member(version, MANIFEST_CHECKSUM).read_bytes()
        if checksum != str(zlib.crc32(text)).encode():
            raise damaged(path, f"does not match {MANIFEST_CHECKSUM}")
        size = len(text) + len(checksum) + sum(entry["size"] for entry in content["files"])
        return Manifest(version.name, content["format_version"], size, content["state"], content["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, "is not a whole manifest") from error


def read(version: Path, *, trusted: bool = False) -> State:
    """Open a version. Every byte is checked first, because the kernels that read these arrays check no bounds.

    It is `trusted` if another process of the same job has done that.
    """
    manifest = read_manifest(version)
    for entry in manifest.files:
        path = member(version, entry["name"])
        if (size := path.stat().st_size) != entry["size"]:
            raise damaged(path, f"has {size:,} bytes in place of {entry['size']:,}")
        if not trusted and files.checksum(path) != entry["crc32"]:
            raise damaged(path, "has changed since it was saved")
        try:
            *parents, key = entry["place"]
            reduce(getitem, parents, manifest.state)[key] = files.read(path)
        except (ValueError, LookupError, TypeError) as error:
            raise damaged(path, "is not what the manifest describes") from error
    return manifest.state


def member(folder: Path, name: str) -> Path:
    """The path of a plain file that lies in `folder` itself, whatever a manifest or a link may say."""
    path = folder / name
    if path.parent != folder or path.is_symlink():
        raise damaged(path, "points outside its folder")
    if not path.is_file():
        raise damaged(path, "is missing")
    return path


def damaged(path: Path, fault: str) -> Damaged:
    error = Damaged(f"The model is damaged: {path} {fault}. Restore it from a copy, or train it again.")
    error.fault = f"{path} {fault}"
    return error
