"""How far into a model folder's history a reader or a writer has come."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hopsage.storage.current import number_of
from hopsage.storage.version import MANIFEST_CHECKSUM, member


@dataclass(frozen=True)
class Position:
    version: Path
    checksum: bytes
    """The manifest's, since a folder that is made anew counts its versions from 1 again."""
    logged: int = 0
    """Bytes of the version's log."""

    @classmethod
    def start_of(cls, version: Path) -> Self:
        """Before the first line of its log."""
        return cls(version.resolve(), member(version, MANIFEST_CHECKSUM).read_bytes())

    @property
    def folder(self) -> Path:
        return self.version.parent

    @property
    def number(self) -> int:
        return number_of(self.version.name)

    @property
    def log(self) -> Path:
        return self.version.with_suffix(".log")
