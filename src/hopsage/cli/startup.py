"""A short command spends most of its time on imports. These spare it what it has no use for."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@contextmanager
def without_collection() -> Iterator[None]:
    """For making objects that last as long as the process. The collector skips them, in the block and ever after."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def without_package(name: str) -> Iterator[None]:
    """For a library that imports another only to see whether it is installed. One that is already imported stays."""
    sys.meta_path.insert(0, finder := _Missing(name))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


@dataclass(frozen=True)
class _Missing:
    name: str

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == self.name:
            raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)
